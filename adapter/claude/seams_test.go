package claude_test

import (
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

func TestAnAllowPassesTheSecondGateOnce(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(toolUse("t1", "Bash", ls), "")
	d.allowed("t1", "Bash", `{"command":"ls","timeout":1000}`)
	const respelled = `{"timeout":1e3, "command":"\u006cs"}`
	d.feed(canUseTool("t1", "Bash", respelled), ">ask-t1:allow")
	d.feed(canUseTool("t1", "Bash", respelled), "SECOND_GATE >ask-t1:deny")
	d.feed(toolResult("t1", "notes.txt", false), "tool.result")
	d.wantSeams(protocol.OK, "")
}

func TestAPlainAllowIsLeftToThePermissionPrompt(t *testing.T) {
	d := running(t, adapter.Spec{})
	for _, c := range []struct {
		id             string
		decision       protocol.Decision
		atHook, second string
	}{
		{"t3", protocol.Allow(), ">hook-t3:success", ">ask-t3:allow"},
		{"t4", protocol.Replace([]byte(ls)), ">hook-t4:allow", ">ask-t4:allow"},
		{"t5", protocol.Deny("no"), ">hook-t5:deny", "SECOND_GATE >ask-t5:deny"},
		{"t6", protocol.Abstain(), ">hook-t6:deny", "SECOND_GATE >ask-t6:deny"},
	} {
		d.feed(hook(c.id, "Bash", ls), "held:"+c.id)
		d.want(d.Decide(c.id, c.decision), c.atHook)
		d.feed(canUseTool(c.id, "Bash", ls), c.second)
	}
}

func TestTheSecondGateDeniesAChangedCall(t *testing.T) {
	for name, changed := range map[string]string{
		"another command": canUseTool("t1", "Bash", touch),
		"one more field":  canUseTool("t1", "Bash", `{"command":"ls","run_in_background":true}`),
		"a repeated key":  canUseTool("t1", "Bash", `{"command":"touch marker","command":"ls"}`),
		"no input":        canUseTool("t1", "Bash", "null"),
		"another tool":    canUseTool("t1", "Monitor", ls),
	} {
		t.Run(name, func(t *testing.T) {
			d := running(t, adapter.Spec{})
			d.allowed("t1", "Bash", ls)
			d.feed(changed, "INPUT_CHANGED >ask-t1:deny")
			d.feed(canUseTool("t1", "Bash", ls), "SECOND_GATE >ask-t1:deny")
		})
	}
}

func TestAReplacementIsAllThatPasses(t *testing.T) {
	for input, outline := range map[string]string{ls: ">ask-t1:allow", touch: "INPUT_CHANGED >ask-t1:deny"} {
		d := running(t, adapter.Spec{})
		d.feed(hook("t1", "Bash", touch), "held:t1")
		step := d.want(d.Decide("t1", protocol.Replace([]byte(ls))), ">hook-t1:allow")
		if got := d.sent(step, 0).Response.Response.Hook.UpdatedInput; string(got) != ls {
			t.Errorf("the updated input is %s", got)
		}
		d.feed(canUseTool("t1", "Bash", input), outline)
	}
}

func TestOnlyAnAllowOpensTheSecondGate(t *testing.T) {
	d := running(t, adapter.Spec{})
	for id, decision := range map[string]protocol.Decision{"t1": protocol.Deny("no"), "t2": protocol.Abstain(), "t3": {}} {
		d.feed(hook(id, "Bash", ls), "held:"+id)
		d.feed(canUseTool(id, "Bash", ls), "SECOND_GATE >ask-"+id+":deny")
		d.want(d.Decide(id, decision), ">hook-"+id+":deny")
		d.want(d.Decide(id, protocol.Allow()), "")
		d.feed(canUseTool(id, "Bash", ls), "SECOND_GATE >ask-"+id+":deny")
	}
	d.want(d.Decide("unknown", protocol.Allow()), "")
}

func TestASecondCallCannotBorrowAnID(t *testing.T) {
	d := running(t, adapter.Spec{})
	second := swap(t, hook("t1", "Bash", touch), "hook-t1", "again")
	d.feed(hook("t1", "Bash", ls), "held:t1")
	d.feed(second, "DUPLICATE_CALL >again:deny")
	d.want(d.Decide("t1", protocol.Allow()), ">hook-t1:success")
	d.feed(second, "DUPLICATE_CALL >again:deny")
	d.feed(canUseTool("t1", "Bash", ls), ">ask-t1:allow")
}

func TestACancelledHookIsReleasedAndCannotBeAllowed(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(hook("t1", "Bash", ls), "held:t1")
	d.feed(hook("t2", "Bash", ls), "held:t2")
	d.feed(cancelHook("t1"), "released:t1")
	d.feed(cancelHook("t1"), "")
	d.want(d.Decide("t1", protocol.Allow()), "")
	d.feed(canUseTool("t1", "Bash", ls), "SECOND_GATE >ask-t1:deny")
	d.want(d.Decide("t2", protocol.Allow()), ">hook-t2:success")
}

// The vendor takes an error reply to a hook as leave to go on.
func TestAnUnreadableHookIsDenied(t *testing.T) {
	for _, input := range []string{`null`, `"text"`, `{}`, `{"tool_name":"Bash"}`, `{"tool_use_id":"t1"}`, `{"tool_use_id":"t1","tool_name":"Bash","cwd":7}`} {
		d := running(t, adapter.Spec{})
		d.feed(`{"type":"control_request","request_id":"r","request":{"subtype":"hook_callback","input":`+input+`}}`, "opaque >r:deny")
	}
}

func TestAnUnknownControlRequestIsAnswered(t *testing.T) {
	d := running(t, adapter.Spec{})
	for _, request := range []string{`{"subtype":"elicit"}`, `{"subtype":7}`, `[]`} {
		d.feed(`{"type":"control_request","request_id":"r","request":`+request+`}`, "opaque >r:error")
	}
}

func TestACallThatTheHookNeverSaw(t *testing.T) {
	const gap = "tool.requested:none COVERAGE_GAP tool.result abort"
	for _, c := range []struct {
		name, line, outline string
		seams               protocol.Verdict
	}{
		{"ran", toolResult("t1", "notes.txt", false), gap, protocol.Gap},
		{"ran and failed", toolResult("t1", "Exit code 2\nno such file", true), gap, protocol.Gap},
		{"reached the permission prompt", canUseTool("t1", "Bash", ls), "tool.requested:control_request tool.decided COVERAGE_GAP >ask-t1:deny abort", protocol.Gap},
		{"was rejected as malformed", toolResult("t1", "<tool_use_error>InputValidationError</tool_use_error>", true), "tool.requested:none tool.result", protocol.OK},
		{"was rejected by a rule", notRun("t1"), "tool.requested:none tool.result", protocol.OK},
		{"failed in other words", toolResult("t1", "it broke", true), "tool.requested:none COVERAGE_UNKNOWN tool.result", protocol.Unknown},
		{"was never announced either", toolResult("t9", "notes.txt", false), "COVERAGE_GAP opaque abort", protocol.Gap},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := running(t, adapter.Spec{})
			d.feed(toolUse("t1", "Bash", ls), "")
			d.feed(c.line, c.outline)
			d.wantSeams(c.seams, "")
		})
	}
}

func TestADeniedCallThatRanIsAGapForGood(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(hook("t1", "Bash", touch), "held:t1")
	d.Decide("t1", protocol.Deny("no"))
	d.feed(toolResult("t1", "", false), "COVERAGE_GAP tool.result abort")
	d.feed(toolUse("t2", "Bash", ls), "")
	d.feed(toolResult("t2", "it broke", true), "tool.requested:none COVERAGE_UNKNOWN tool.result")
	d.wantSeams(protocol.Gap, "t1 ran though it was denied")
}

func TestADenialWordedLikeAnExitCodeIsNoGap(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(hook("t1", "Bash", touch), "held:t1")
	d.Decide("t1", protocol.Deny("Exit code 1"))
	d.match(d.feed(toolResult("t1", "Exit code 1", true), "tool.result").Events[0], `{"exit_code":null}`)
}

func TestACallWithNoResultIsReportedAtTheClose(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(toolUse("t2", "Bash", ls), "")
	d.feed(toolUse("t1", "Bash", ls), "")
	events := d.want(d.Close(), "tool.requested:none tool.requested:none").Events
	d.match(events[0], `{"call_id":"t2","input":`+ls+`}`)
}

func TestASubagentsHookComesBeforeItsMessage(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.allowed("t1", "Agent", `{"prompt":"look"}`)
	d.feed(`{"type":"system","subtype":"task_started","task_id":"a1","tool_use_id":"t1"}`, "injection:task")
	call := d.feed(swap(t, hook("t2", "Bash", ls), `"cwd"`, `"agent_id":"a1","cwd"`), "held:t2").Held[0]
	if call.ParentCallID != "t1" || call.AgentID != "a1" {
		t.Errorf("the call is of the agent %q, under the call %q", call.AgentID, call.ParentCallID)
	}
	d.feed(toolUse("t2", "Bash", ls), "")
	d.want(d.Close(), "")
}
