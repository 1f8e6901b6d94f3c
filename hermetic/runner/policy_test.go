package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

type policyFunc func(adapter.Call) protocol.Findings

func (f policyFunc) Judge(call adapter.Call, _ runner.Site) protocol.Findings { return f(call) }

func finds(verdict protocol.PolicyVerdict, code string) protocol.Findings {
	return protocol.Findings{{Code: code, Verdict: verdict}}
}

func withPolicy(t *testing.T, script string, judge policyFunc) runner.Options {
	options := fake(t, script)
	options.Policy, options.Enforce, options.Allow = judge, true, []protocol.Operation{{Op: protocol.Shell}}
	return options
}

func TestAnEmbeddersPolicyCanOnlyNarrow(t *testing.T) {
	t.Parallel()
	write := fileCall("write", "Write", "/elsewhere")
	o := play(t, withPolicy(t, fakeOpening+write.denied()+shellCall("odd").denied()+shellCall("warned").allowed()+fakeEnding, func(call adapter.Call) protocol.Findings {
		return finds(map[string]protocol.PolicyVerdict{"write": protocol.VerdictAllow, "odd": "no verdict", "warned": protocol.VerdictWarn}[call.ID], "OWN")
	}))
	o.wantCompleted(t)
	decided := payloads[*protocol.ToolDecided](o.events)
	if decided[0].DecidedBy != protocol.ByFrame || decided[1].DecidedBy != protocol.ByPolicy || decided[1].By != "OWN" {
		t.Errorf("decided %+v and %+v", decided[0], decided[1])
	}
}

// A file that the call reads can change while it waits.
func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	code := "SHOWN"
	run := start(t, withPolicy(t, fakeOpening+shellCall("c").denied()+fakeEnding, func(adapter.Call) protocol.Findings {
		defer func() { code = "NOT_SHOWN" }()
		return finds(protocol.VerdictRequireApproval, code)
	}))
	watch(t, run, func(event protocol.Event) {
		if call, ok := event.Payload.(*protocol.ToolRequested); ok {
			if err := run.Decide(call.CallID, protocol.Allow()); err == nil || !strings.Contains(err.Error(), "NOT_SHOWN") {
				t.Errorf("the approval gave %v", err)
			}
		}
	}).wantCompleted(t)
}

type consolePolicy struct {
	runner.Policy
	fallsBack bool
}

func (p consolePolicy) Approvers() approval.Approvers {
	return approval.Approvers{AtConsole: true, LocalFallback: p.fallsBack}
}

func TestACallbackStandsInForTheConsoleOnlyIfThePolicySaysSo(t *testing.T) {
	t.Parallel()
	for fallsBack, call := range map[bool]string{true: shellCall("c").allowed(), false: shellCall("c").denied()} {
		options := withPolicy(t, fakeOpening+call+fakeEnding, func(adapter.Call) protocol.Findings {
			return finds(protocol.VerdictRequireApproval, "HELD")
		})
		options.Policy = consolePolicy{options.Policy, fallsBack}
		options.Decide = func(context.Context, protocol.ToolRequested) protocol.Decision { return protocol.Allow() }
		play(t, options).wantCompleted(t)
	}
}

func TestOnlyAnEnforcingRunDependsOnTheJournal(t *testing.T) {
	t.Parallel()
	nothing := func(adapter.Call) protocol.Findings { return nil }
	options := withPolicy(t, fakeOpening+shellCall("c").allowed()+fakeEnding, nothing)
	options.Environ, options.RetainDir = append(options.Environ, "XDG_STATE_HOME="+os.DevNull), filepath.Join(tempDir(t), "record")
	if _, err := runner.Start(t.Context(), claude.Adapter{}, options); err == nil || !strings.Contains(err.Error(), "journal") {
		t.Errorf("enforcing with no journal gave %v", err)
	}
	options.Enforce = false
	o := play(t, options)
	if o.wantCompleted(t); !strings.Contains(string(retained(t, o.RecordDir, "events.jsonl")), "JOURNAL_LOST") {
		t.Error("nothing warned of the lost journal")
	}

	state := tempDir(t)
	options = withPolicy(t, fakeOpening+shellCall("c").denied()+fakeStopped, func(adapter.Call) protocol.Findings {
		testkit.Must(t, os.WriteFile(filepath.Join(state, "metaharness/journal/checkpoint"), []byte("damaged"), 0o600))
		return nil
	})
	options.Environ = append(options.Environ, "XDG_STATE_HOME="+state)
	if o := play(t, options); o.ExitCode != protocol.ExitRefused || only[*protocol.ToolDecided](t, o).Decision.Kind != protocol.Denied {
		t.Errorf("a call that could not be recorded gave %+v", o.Result)
	}
}
