package protocol

import (
	"strings"
	"testing"
)

func TestUnknownFields(t *testing.T) {
	frame := `"command":"frame.set","frame":` + string(sample(t, sampleFrames[0]))
	for members, want := range map[string]string{
		`"command":"halt","reason":"r"`:                                                                    "",
		`"command":"halt","Reason":"r","text":null`:                                                        "Reason text",
		`"command":"steer","text":"t","images":[{"path":"a"},{"path":"b","alt":1}]`:                        "images.1.alt",
		`"command":"steer","text":"t","images":null`:                                                       "",
		`"command":"tool.decide","call_id":"c","decision":{"decision":"replace","input":{"any":1},"id":2}`: "decision.id",
		frame:               "",
		frame + `,"from":1`: "from",
	} {
		line := []byte(`{"format":"` + CommandFormat + `","id":"1",` + members + "}")
		cmd, err := ParseCommand(line)
		if got := strings.Join(cmd.UnknownFields(line), " "); err != nil || got != want {
			t.Errorf("%.80s: got %q and %v, want %q", members, got, err, want)
		}
	}
}
