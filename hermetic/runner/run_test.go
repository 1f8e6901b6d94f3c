package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func asking(t testing.TB, script string) runner.Options {
	t.Helper()
	options := fake(t, script)
	options.Decisions = protocol.DecideByAsking
	return options
}

func heldCall(event protocol.Event) (id string, ok bool) {
	if call, ok := event.Payload.(*protocol.ToolRequested); ok && call.DecisionRequired {
		return call.CallID, true
	}
	return "", false
}

func (o outcome) wantDeniedByAdapter(t *testing.T) {
	t.Helper()
	if got := only[*protocol.ToolDecided](t, o); got.Decision.Kind != protocol.Denied || got.DecidedBy != protocol.ByAdapter {
		t.Errorf("the held call got %+v, want the adapter's denial", got)
	}
}

func TestLeavingEventsEndsTheRun(t *testing.T) {
	t.Parallel()
	run := start(t, asking(t, fakeOpening+shellCall("t1").denied()+fakeStopped))
	for event := range run.Events() {
		if _, ok := heldCall(event); ok {
			break
		}
	}
	o := recorded(t, run.Wait())
	o.want(t, protocol.ExitUnfinished, protocol.Killed, "stopped reading")
	o.wantDeniedByAdapter(t)
}

func TestWaitWithoutEvents(t *testing.T) {
	t.Parallel()
	// More text than a run keeps for its reader.
	run := start(t, fake(t, fakeOpening+"repeat 30\n"+fakeText(strings.Repeat("x", 100_000))+"end\n"+fakeEnding))
	o := recorded(t, run.Wait())
	o.wantCompleted(t)
	if got := len(payloads[*protocol.Text](o.events)); got != 30 {
		t.Errorf("the record has %d texts, want 30", got)
	}
	if again := run.Wait(); again.RunID != o.RunID {
		t.Errorf("a second Wait gives %+v", again)
	}
}

func TestCancelEndsTheRun(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	run, err := runner.Start(ctx, claude.Adapter{}, asking(t, fakeOpening+shellCall("t1").denied()+fakeStopped))
	testkit.Must(t, err)
	for event := range run.Events() {
		if _, ok := heldCall(event); ok {
			cancel(errors.New("shutting down"))
		}
	}
	o := recorded(t, run.Wait())
	o.want(t, protocol.ExitUnfinished, protocol.Killed, "shutting down")
	o.wantDeniedByAdapter(t)
	if _, err := os.Stat(*only[*protocol.SessionStarted](t, o).Cwd); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the scratch folder is still there: %v", err)
	}
}

func TestDecideRefusals(t *testing.T) {
	t.Parallel()
	run := start(t, asking(t, fakeOpening+shellCall("t1").allowed()+fileCall("t2", "Write", "a").denied()+fakeEnding))
	sent := 0
	decide := func(id string, decision protocol.Decision, want protocol.RefusalCode) {
		t.Helper()
		sent++
		err := run.Decide(id, decision)
		if refusal, ok := errors.AsType[*protocol.Refusal](err); (err == nil) != (want == "") || err != nil && (!ok || refusal.Code != want) {
			t.Errorf("Decide(%q, %+v) = %v, want %q", id, decision, err, want)
		}
	}
	o := watch(t, run, func(event protocol.Event) {
		switch id, _ := heldCall(event); id {
		case "t1":
			decide("other", protocol.Allow(), protocol.UnknownCall)
			decide("other", protocol.Deny(" "), protocol.Malformed)
			decide("", protocol.Allow(), protocol.Malformed)
			decide(id, protocol.Decision{}, protocol.Malformed)
			decide(id, protocol.Replace([]byte(`[]`)), protocol.Malformed)
			decide(id, protocol.Allow(), "")
			decide(id, protocol.Deny("on second thought"), protocol.TooLate)
		case "t2":
			decide(id, protocol.Replace([]byte(`{"file_path":".git/config"}`)), protocol.Shadowed)
		}
	})
	o.wantCompleted(t)
	if got := len(payloads[*protocol.CommandResult](o.events)); got != sent {
		t.Errorf("%d commands got %d results", sent, got)
	}
	decide("t1", protocol.Allow(), protocol.TooLate)
}

func TestClosedInputDeniesHeldAndLaterCalls(t *testing.T) {
	t.Parallel()
	run := start(t, asking(t, fakeOpening+shellCall("t1").denied()+fileCall("t2", "Read", "a").denied()+fakeEnding))
	o := watch(t, run, func(event protocol.Event) {
		if id, _ := heldCall(event); id == "t1" {
			run.CloseInput()
		}
	})
	o.wantCompleted(t)
	if census := only[*protocol.SessionEnded](t, o).Census; census.Denied != 2 || census.ByDecider[protocol.ByAdapter] != 2 {
		t.Errorf("the census is %+v, want two denials by the adapter", census)
	}
}

// The runs share a home and their call ids, and are answered from goroutines of
// their own.
func TestConcurrentRuns(t *testing.T) {
	t.Parallel()
	const runs, calls = 8, 10
	environ := fake(t, "").Environ
	var all sync.WaitGroup
	for n := range runs {
		all.Go(func() {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				steps, decision, allowed := shellCall("t$N").allowed(), protocol.Allow(), calls
				if n%2 == 1 {
					steps, decision, allowed = shellCall("t$N").denied(), protocol.Deny("no"), 0
				}
				options := asking(t, fmt.Sprintf("%srepeat %d\n%send\n%s", fakeOpening, calls, steps, fakeEnding))
				options.Environ = environ
				run := start(t, options)
				var answers sync.WaitGroup
				o := watch(t, run, func(event protocol.Event) {
					if id, ok := heldCall(event); ok {
						answers.Go(func() {
							if err := run.Decide(id, decision); err != nil {
								t.Error(err)
							}
						})
					}
				})
				answers.Wait()
				o.wantCompleted(t)
				if census := only[*protocol.SessionEnded](t, recorded(t, o.Result)).Census; census.Allowed != allowed || census.Denied != calls-allowed {
					t.Errorf("the census is %+v, want %d of %d allowed", census, allowed, calls)
				}
			})
		})
	}
	all.Wait()
}
