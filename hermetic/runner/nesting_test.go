package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/hermetic/policy"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

// deepScript is 2 MB, and would overflow the stack of a parser with no bound.
func deepScript() string { return strings.Repeat("if ", 700_000) }

func deepCall() fakeCall {
	return fakeCall{"deep", "Bash", fmt.Sprintf(`{"command":%q}`, deepScript())}
}

func TestAReplayWarnsOfADeepScript(t *testing.T) {
	t.Parallel()
	item := fmt.Sprintf(`{"item":{"type":"commandExecution","id":"deep","status":"completed","command":%q}}`,
		"bash -c '"+deepScript()+"'")
	for a, transcript := range map[adapter.Adapter]string{
		claude.Adapter{}: strings.ReplaceAll(deepCall().announced()+deepCall().ran(), "< ", ""),
		codex.Adapter{}: `{"method":"item/started","params":` + item + "}\n" +
			`{"method":"item/completed","params":` + item + "}\n",
	} {
		var events strings.Builder
		_, err := runner.Replay(a, strings.NewReader(transcript), &events)
		testkit.Must(t, err)
		if got := strings.Count(events.String(), `"code":"INPUT_TOO_LARGE"`); got != 1 {
			t.Errorf("%T: %d warnings", a, got)
		}
	}
}

func TestARunHoldsADeepScript(t *testing.T) {
	t.Parallel()
	defaults, err := policy.Load("")
	testkit.Must(t, err)
	options := fake(t, fakeOpening+deepCall().denied()+fakeEnding)
	options.Policy, options.Enforce, options.Allow = defaults, true, []protocol.Operation{{Op: protocol.Shell}}
	run := start(t, options)
	o := watch(t, run, func(event protocol.Event) {
		if call, ok := event.Payload.(*protocol.ToolRequested); ok {
			testkit.Must(t, run.Decide(call.CallID, protocol.Deny("Nobody can read it.")))
		}
	})
	o.wantCompleted(t)
	call := only[*protocol.ToolRequested](t, o)
	if !call.DecisionRequired || call.Findings.Codes() != "INPUT_TOO_LARGE" {
		t.Errorf("decision required: %t, findings: %s", call.DecisionRequired, call.Findings.Codes())
	}
}
