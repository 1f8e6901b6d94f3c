package protocol_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/metaharness/metaharness/protocol"
)

// A program that reads a run's stdout takes each line for an event, and may answer with a command.
func Example() {
	line := `{"format":"metaharness.event/1","seq":4,"run":"r1","event":"tool.requested",` +
		`"call_id":"c1","name":"Bash","operations":["shell"],"decision_required":true}`
	var event protocol.Event
	if err := json.Unmarshal([]byte(line), &event); err != nil {
		log.Panic(err)
	}
	call := event.Payload.(*protocol.ToolRequested)
	fmt.Println(call.Name, call.Operations)

	answer := &protocol.ToolDecide{CallID: call.CallID, Decision: protocol.Deny("No shell today.")}
	if err := json.NewEncoder(os.Stdout).Encode(protocol.Command{ID: "1", Payload: answer}); err != nil {
		log.Panic(err)
	}
	// Output:
	// Bash [shell]
	// {"format":"metaharness.command/1","id":"1","command":"tool.decide","call_id":"c1","decision":{"decision":"deny","reason":"No shell today."}}
}
