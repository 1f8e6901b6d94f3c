package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/protocol"
)

// The real Claude Code runs against the scripted model, and this program
// decides each of its calls.
func Example() {
	endpoint, record, cleanUp := scriptedModel()
	defer cleanUp()

	run, err := runner.Start(context.Background(), claude.Adapter{}, runner.Options{
		Prompt: "Read the README, then run a command", Install: true, RetainDir: record,
		Hermetic: protocol.HermeticOn, Decisions: protocol.DecideByAsking,
		Credentials: adapter.NoCredential, ModelEndpoint: endpoint,
	})
	if err != nil {
		log.Panic(err)
	}
	for event := range run.Events() {
		if call, ok := event.Payload.(*protocol.ToolRequested); ok && call.DecisionRequired {
			decision := protocol.Allow()
			if slices.Contains(call.Operations, protocol.Shell) {
				decision = protocol.Deny("There is no shell in this run.")
			}
			fmt.Println(call.Name, decision.Kind, run.Decide(call.CallID, decision))
		}
	}
	result := run.Wait()
	fmt.Println("floor", result.Floor.Verdict, "exit", result.ExitCode)
	// Output:
	// Read allow <nil>
	// Bash deny <nil>
	// floor ok exit 0
}

func scriptedModel() (endpoint, record string, cleanUp func()) {
	script, err := model.Load("demo")
	if err != nil {
		log.Panic(err)
	}
	server, err := model.Serve(script, nil)
	if err != nil {
		log.Panic(err)
	}
	if record, err = os.MkdirTemp("", "record"); err != nil {
		log.Panic(err)
	}
	return server.URL, record, func() { _, _ = server.Close(), os.RemoveAll(record) }
}
