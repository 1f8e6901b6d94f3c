// Reread loads files through the public packages, as an embedder would, and
// prints as JSON all that it got. It is built against the release and against
// this tree.
//
//	reread event|command|frame|plan|script FILE…
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/protocol"
)

func main() {
	format := os.Args[1]
	for _, file := range os.Args[2:] {
		data := must(os.ReadFile(file))
		switch format {
		case "event":
			for line := range bytes.Lines(data) {
				show(must(decode[protocol.Event](line)))
			}
		case "command":
			for line := range bytes.Lines(data) {
				show(must(protocol.ParseCommand(line)))
			}
		case "frame":
			show(must(protocol.LoadFrame(data)))
		case "plan":
			show(must(decode[adapter.LaunchPlan](data)))
		case "script":
			show(must(model.Parse(data)))
		default:
			log.Fatalf("unknown format %q", format)
		}
	}
}

func decode[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

func show(value any) {
	must(os.Stdout.Write(append(must(json.Marshal(value)), '\n')))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
