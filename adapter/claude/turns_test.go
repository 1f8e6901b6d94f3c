package claude_test

import (
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

var inSession = adapter.Spec{Session: true}

func testFrame(t *testing.T) *protocol.Frame {
	t.Helper()
	frame, err := protocol.SealFrame([]byte(`{"workflow":{"id":"w","version":"1"},"node":{"id":"mend"},"step":{"workflow":"w","state":"mend","index":2,"attempt":1}}`))
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

// steered has a steer on its way into a running call, and returns its uuid.
func (d driver) steered() string {
	d.t.Helper()
	d.allowed("t1", "Bash", ls)
	uuid := d.sent(d.command("s", &protocol.Steer{Text: "left"}, ">user"), 0).UUID
	d.feed(lifecycle(uuid, "queued"), "")
	d.feed(toolResult("t1", "", false), "tool.result")
	return uuid
}

func TestOnePromptEndsAtItsResult(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(successLine, "turn.ended done")
	d.command("c", &protocol.Interrupt{}, "c:TOO_LATE")
	d.want(d.Close(), "session.ended")
}

func TestMessagesTakeATurnEach(t *testing.T) {
	d := running(t, inSession)
	d.command("c1", &protocol.MessageInject{Text: "/clear @a.txt"}, "c1:next_turn")
	d.command("c2", &protocol.MessageInject{Text: "third"}, "c2:next_turn")
	d.want(d.Finish(), "")
	second := d.sent(d.feed(successLine, "turn.ended >user"), 0)
	// The vendor acts on / and @ in the last block alone.
	if blocks := second.Message.Content; len(blocks) != 2 || blocks[0].Text != "/clear @a.txt" {
		t.Errorf("the message is %q", blocks)
	}
	d.match(d.feed(initLine, "turn.started injection:embedder").Events[0], `{"turn":2}`)
	if third := d.sent(d.feed(successLine, "turn.ended >user"), 0); third.UUID == second.UUID {
		t.Error("two messages have one uuid, and the vendor would skip the second")
	}
	d.feed(initLine, "turn.started injection:embedder")
	d.feed(successLine, "turn.ended done")
	d.want(d.Close(), "session.ended")
}

func TestASteerJoinsTheRunningTurn(t *testing.T) {
	d := running(t, inSession)
	d.feed(lifecycle(d.steered(), "started"), "injection:embedder s:this_turn")
	d.feed(successLine, "turn.ended")
	if d.Busy() {
		t.Error("the vendor is thought to owe another result")
	}
}

func TestASteerWaitsForACall(t *testing.T) {
	d := running(t, inSession)
	d.command("s", &protocol.Steer{Text: "left"}, "")
	uuid := d.sent(d.feed(hook("t1", "Bash", ls), ">user held:t1"), 0).UUID
	d.feed(lifecycle(uuid, "started"), "injection:embedder s:this_turn")
}

func TestASteerWithNoCallToJoinStartsTheNextTurn(t *testing.T) {
	d := running(t, inSession)
	d.command("s", &protocol.Steer{Text: "left"}, "")
	d.feed(successLine, "turn.ended >user")
	d.feed(initLine, "turn.started injection:embedder s:next_turn")
}

func TestASteerThatTheVendorDropsIsSentAgain(t *testing.T) {
	d := running(t, inSession)
	uuid := d.steered()
	d.feed(successLine, "turn.ended")
	d.feed(lifecycle(uuid, "cancelled"), ">user")
	d.feed(initLine, "turn.started injection:embedder s:next_turn")
}

func TestASteerThatNeverLandsIsRefused(t *testing.T) {
	d := running(t, inSession)
	d.steered()
	d.feed(successLine, "turn.ended")
	d.want(d.Close(), "s:TOO_LATE session.ended")
	if ending := d.Evidence().Ending; ending != nil {
		t.Errorf("with a message unanswered, the run ended as %+v", ending)
	}
}

func TestAFrameComesIntoForceWithItsText(t *testing.T) {
	d, frame := running(t, inSession), testFrame(t)
	d.command("f", &protocol.FrameSet{Frame: frame}, "f:next_turn")
	d.feed(successLine, "turn.ended")
	step := d.command("c", &protocol.MessageInject{Text: "go on"}, "c:next_turn >user")
	if got := d.sent(step, 0).Message.Content[0].Text; got != frame.Text() {
		t.Errorf("the message begins with %q", got)
	}
	digest := `{"frame_digest":"` + frame.Digest + `"}`
	d.match(d.feed(initLine, "turn.started injection:frame injection:embedder").Events[0], digest)
	d.feed(successLine, "turn.ended")
	d.command("c", &protocol.MessageInject{Text: "again"}, "c:next_turn >user")
	d.match(d.feed(initLine, "turn.started injection:embedder").Events[0], digest)
}

// The steer was sent before the frame was set, so it could not carry its text.
func TestALateSteerOpensATurnWithAFramePending(t *testing.T) {
	d, frame := running(t, inSession), testFrame(t)
	uuid := d.steered()
	d.command("f", &protocol.FrameSet{Frame: frame}, "f:next_turn")
	d.want(d.Finish(), "")
	d.feed(successLine, "turn.ended")
	d.feed(lifecycle(uuid, "started"), "")
	step := d.feed(initLine, "turn.started injection:frame injection:embedder s:next_turn")
	d.match(step.Events[0], `{"turn":2,"frame_digest":"`+frame.Digest+`"}`)
	for _, call := range []struct{ id, context string }{{"t2", frame.Text()}, {"t3", ""}} {
		d.feed(hook(call.id, "Bash", ls), "held:"+call.id)
		if got := d.sent(d.Decide(call.id, protocol.Deny("no")), 0).Response.Response.Hook.AdditionalContext; got != call.context {
			t.Errorf("with %s the model is told %q, want %q", call.id, got, call.context)
		}
	}
	d.feed(successLine, "turn.ended done")
}

func TestAnInterruptStopsOneTurn(t *testing.T) {
	d := running(t, inSession)
	d.allowed("t1", "Bash", ls)
	d.command("c1", &protocol.Interrupt{}, "c1:this_turn >interrupt")
	d.command("c2", &protocol.Interrupt{}, "c2:this_turn")
	d.feed(canUseTool("t1", "Bash", ls), ">ask-t1:deny")
	if d.feed(hook("t2", "Bash", ls), "held:t2").Held[0].Objection == "" {
		t.Error("a call after the interrupt could be allowed")
	}
	d.feed(abortedLine, "turn.ended")
	if ending := d.Evidence().Ending; ending == nil || ending.Reason != protocol.SteerHalt {
		t.Errorf("the turn ended as %+v", ending)
	}
	d.command("c3", &protocol.Interrupt{}, "c3:TOO_LATE")

	d.command("c4", &protocol.MessageInject{Text: "go on"}, "c4:next_turn >user")
	d.feed(initLine, "turn.started injection:embedder")
	d.allowed("t3", "Bash", ls)
	d.feed(canUseTool("t3", "Bash", ls), ">ask-t3:allow")
}

func TestAnEarlyInterruptWaitsForItsTurn(t *testing.T) {
	d := prompted(t, inSession)
	d.command("c", &protocol.Interrupt{}, "c:this_turn")
	d.feed(initLine, "session.started turn.started >interrupt")
}

func TestNoCallPassesAfterStop(t *testing.T) {
	d := running(t, inSession)
	d.allowed("t1", "Bash", ls)
	d.command("c", &protocol.MessageInject{Text: "never sent"}, "c:next_turn")
	if !d.sent(d.want(d.Stop(), ">interrupt done"), 0).Request.CancelQueued {
		t.Error("the vendor would still run what it has queued")
	}
	d.feed(canUseTool("t1", "Bash", ls), ">ask-t1:deny")
	if d.feed(hook("t2", "Bash", ls), "held:t2").Held[0].Objection == "" {
		t.Error("a call after the stop could be allowed")
	}
	d.feed(abortedLine, "turn.ended")
}
