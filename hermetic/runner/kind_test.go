package runner_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func TestAllowKind(t *testing.T) {
	t.Parallel()
	first, waiting, other := shellCall("first"), shellCall("waiting"), fileCall("other", "Write", "file")
	run := start(t, asking(t, fakeOpening+first.atHook()+waiting.atHook()+other.atHook()+
		first.told("(absent)")+waiting.told("(absent)")+other.told("deny")+shellCall("later").allowed()+fakeEnding))
	var asked []string
	o := watch(t, run, func(event protocol.Event) {
		id, held := heldCall(event)
		if held {
			asked = append(asked, id)
		}
		if id != "other" {
			return
		}
		if refusal, _ := errors.AsType[*protocol.Refusal](run.AllowKind("absent")); refusal == nil || refusal.Code != protocol.UnknownCall {
			t.Errorf("for a call that is not held: %v", refusal)
		}
		testkit.Must(t, run.AllowKind("first"))
		testkit.Must(t, run.Decide("other", protocol.Deny("no")))
	})
	o.wantCompleted(t)
	var unasked []string
	for _, decided := range payloads[*protocol.ToolDecided](o.events) {
		if decided.By == runner.RuleKind && decided.DecidedBy == protocol.ByEmbedder {
			unasked = append(unasked, decided.CallID)
		}
	}
	if !slices.Equal(asked, []string{"first", "waiting", "other"}) || !slices.Equal(unasked, []string{"waiting", "later"}) {
		t.Errorf("%v were held, and %v allowed as of the kind", asked, unasked)
	}
	decidedAt := slices.IndexFunc(o.events, func(event protocol.Event) bool {
		decided, ok := event.Payload.(*protocol.ToolDecided)
		return ok && decided.CallID == "waiting"
	})
	if results := payloads[*protocol.CommandResult](o.events[:decidedAt]); len(results) != 1 {
		t.Errorf("%d results came before the waiting call's decision, want only the refusal", len(results))
	}
}

func TestReadFileMasksSecrets(t *testing.T) {
	t.Parallel()
	file := tempDir(t) + "/file"
	testkit.Must(t, os.WriteFile(file, []byte("key="+fakeKey), 0o600))
	run := start(t, asking(t, fakeOpening+shellCall("t1").denied()+fakeEnding))
	watch(t, run, func(event protocol.Event) {
		if id, held := heldCall(event); held {
			if content, err := run.ReadFile(file); string(content) != "key=[masked]" {
				t.Errorf("got %q, %v", content, err)
			}
			testkit.Must(t, run.Decide(id, protocol.Deny("no")))
		}
	}).wantCompleted(t)
	if content, err := run.ReadFile(file); err == nil {
		t.Errorf("after the run, got %q", content)
	}
}
