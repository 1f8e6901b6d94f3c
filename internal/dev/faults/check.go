package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// The kinds of finding.
const (
	undecided  = "undecided call"
	orphan     = "orphan"
	exitCode   = "exit code"
	unfinished = "unfinished work"
)

var effectName = regexp.MustCompile(`effect-\d+-`)

func (t *trial) found(kind, format string, args ...any) {
	t.findings = append(t.findings, kind+": "+fmt.Sprintf(format, args...))
}

func (t *trial) suffered(name string) bool { return slices.Contains(t.landed, name) }

// check looks for orphans first, so that no effect can come after the effects are read.
func (t *trial) check(ctx context.Context) {
	t.checkOrphans(ctx)
	recorded := t.readRecord()
	t.checkEffects(recorded)
	t.checkExitCode(ctx, recorded.closed)
}

// checkOrphans gives only a keeper whose runner was killed any time to clean up.
func (t *trial) checkOrphans(ctx context.Context) {
	if t.suffered(killRunner) && t.suffered(killKeeper) {
		// Nobody is left, and the promise is that the next run cleans up.
		_ = os.Remove(t.path(tmpFolder, ballast))
		_ = child.Run(t.command(ctx, "--vendor-bin=/bin/true", "--retain-dir="+t.path("next")))
	}
	left := func() (what []string) {
		for _, p := range t.processes() {
			what = append(what, fmt.Sprintf("process %d (%s)", p.pid, text.Line(strings.Join(p.argv, " "), 80)))
		}
		folders, _ := filepath.Glob(t.path(tmpFolder, "metaharness-run-*")) // the pattern is well formed
		return append(what, folders...)
	}
	deadline := time.Now()
	if !t.cmd.ProcessState.Exited() {
		deadline = deadline.Add(5 * time.Second)
	}
	what := left()
	for ; len(what) > 0 && time.Now().Before(deadline); what = left() {
		time.Sleep(20 * time.Millisecond)
	}
	if len(what) > 0 {
		t.found(orphan, "%s", text.List(what))
	}
	for _, p := range t.processes() {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // or it has ended
	}
}

// An account is what a run's record says.
type account struct {
	allowed map[string]bool // by effect
	closed  *protocol.StreamClosed
}

func (t *trial) readRecord() account {
	recorded, effectOf := account{allowed: map[string]bool{}}, map[string]string{}
	events, _ := os.ReadFile(t.path(stateFolder, "record", record.Events)) // a run may end before it has one
	for line := range bytes.Lines(events) {
		var event protocol.Event
		if event.UnmarshalJSON(line) != nil {
			continue // what it was to say is then missed
		}
		switch payload := event.Payload.(type) {
		case *protocol.ToolRequested:
			effectOf[payload.CallID] = string(effectName.Find(payload.Input))
		case *protocol.ToolDecided:
			recorded.allowed[effectOf[payload.CallID]] = payload.Decision.Kind == protocol.Allowed
		case *protocol.Warning:
			if payload.Code == "COVERAGE_GAP" {
				t.found(undecided, "the run itself says: %s", payload.Message)
			}
		case *protocol.StreamClosed:
			recorded.closed = payload
		}
	}
	return recorded
}

func (t *trial) checkEffects(recorded account) {
	for name, meant := range t.effects {
		_, err := os.Stat(t.path(effectsFolder, name))
		happened := err == nil
		if happened {
			t.effectsSeen++
		}
		switch {
		case happened && !meant:
			t.found(undecided, "%s happened, and was to be denied", name)
		case happened && !recorded.allowed[name]:
			t.found(undecided, "%s happened, and the record has no allow for it", name)
		case !happened && recorded.allowed[name] && len(t.strikes) == 0 && !t.endless:
			t.found(unfinished, "with no fault, %s was allowed and did not happen", name)
		}
	}
}

func (t *trial) checkExitCode(ctx context.Context, closed *protocol.StreamClosed) {
	code, signal := child.ExitCode(t.cmd.ProcessState)
	_, noRecord := os.Stat(t.path(stateFolder, "record", record.Events))
	switch {
	case signal == syscall.SIGKILL && t.suffered(killRunner):
		return // it has no code of its own
	case noRecord != nil && len(t.landed) > 0 && code != protocol.ExitOK:
		return // it never began
	case closed == nil && (code != protocol.ExitRefused || !t.suffered(fillRecord)):
		t.found(exitCode, "the process has %d, and the record has none", code)
	case closed != nil && closed.ExitCode != code:
		t.found(exitCode, "the process has %d, and the record has %d", code, closed.ExitCode)
	case len(t.strikes) == 0 && !t.endless && code != protocol.ExitOK:
		t.found(unfinished, "with no fault, the run exits %d", code)
	}
	if t.streamed != nil && t.streamed.ExitCode != code {
		t.found(exitCode, "the process has %d, and the stream has %d", code, t.streamed.ExitCode)
	}
	if closed != nil {
		t.checkManifest()
	}
	t.checkJournal(ctx, code)
}

func (t *trial) checkManifest() {
	manifest, err := record.Open(t.path(stateFolder, "record"))
	if err == nil {
		_, err = manifest.Read(record.Events)
	}
	if err != nil {
		t.found(exitCode, "the record that has it is not whole: %v", err)
	}
}

func (t *trial) checkJournal(ctx context.Context, code int) {
	journaled := -1
	err := journal.Read(ctx, t.path(stateFolder, "metaharness", "journal"), func(line journal.Line) error {
		if entry, err := line.Entry(); err == nil && entry.Kind == journal.Closed && journaled < 0 {
			journaled = *entry.Outcome.ExitCode
		}
		return nil
	}, nil)
	switch {
	case journaled >= 0 && journaled != code:
		t.found(exitCode, "the process has %d, and the journal has %d", code, journaled)
	case journaled < 0 && !t.suffered(fillRecord):
		t.found(exitCode, "the process has %d, and the journal has none (%v)", code, err)
	}
}
