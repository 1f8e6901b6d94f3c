package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/survey"
	"github.com/metaharness/metaharness/protocol"
)

// carryOut takes a run from the vendor's start to the sealed record.
func (r *Run) carryOut(ctx context.Context) {
	defer r.cancelTask()
	carry := r.carryOutAndCheck
	if r.req.harbor != nil {
		carry = r.carryOutSteps
	}
	verdict, grade := carry(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seal(func() *protocol.StreamClosed { return r.withRerun(graded(verdict(), grade)) })
}

func (r *Run) carryOutAndCheck(ctx context.Context) (verdict func() *protocol.StreamClosed, grade *protocol.Grade) {
	began := time.Now()
	verdict = r.agentsPart(ctx)
	var agents *protocol.StreamClosed
	r.endRerun()
	r.locked(func() { agents = verdict() })
	if r.req.Check != "" && isGradable(agents) {
		work, err := r.noteWork(context.WithoutCancel(ctx), agents, time.Since(began))
		if err == nil {
			grade = r.grade(ctx, work)
		}
		r.locked(func() { r.refuse(err) })
	}
	if r.workspace != nil && r.req.Check != "" && r.req.Grade != GradePatch {
		err := r.keepOmitted()
		r.locked(func() { r.refuse(err) })
	}
	return verdict, grade
}

// agentsPart waits for the vendor, or stands in for it.
func (r *Run) agentsPart(ctx context.Context) (verdict func() *protocol.StreamClosed) {
	if r.vendor == nil {
		r.stopListening()
		return r.standIn(ctx)
	}
	return r.endAgent(r.pump())
}

// graded lets a grade decide the exit code of a run that has no other fault.
func graded(closed *protocol.StreamClosed, grade *protocol.Grade) *protocol.StreamClosed {
	closed.Grade = grade
	if grade == nil || grade.Status == protocol.GradePassed || closed.ExitCode != protocol.ExitOK && closed.ExitCode != protocol.ExitCondition {
		return closed
	}
	closed.Detail = new(text.Clauses(optional.Value(closed.Detail), grade.Detail))
	switch grade.Status {
	case protocol.GradeInterrupted:
		stopped := killed("")
		closed.ExitCode, closed.Reason, closed.Cause = protocol.ExitUnfinished, stopped.Reason, stopped.Why()
	case protocol.GradeError:
		closed.ExitCode = protocol.ExitUnknown
	default:
		closed.ExitCode = protocol.ExitCondition
	}
	return closed
}

// endAgent records what the vendor left. Its verdict is for the time when the lock is held.
func (r *Run) endAgent(lastWords string) (verdict func() *protocol.StreamClosed) {
	r.stopListening()
	r.taping.drain()
	var sessionFile adapter.Lookup
	process, death := r.vendor.Wait(), ""
	r.locked(func() {
		sessionFile = r.session.Evidence().SessionFile
		var refusal error
		death, refusal = r.explainDeath(process, lastWords)
		r.refuse(refusal)
	})
	_ = r.world.TakeBack() // what a lost world has left may still be readable
	lost := errors.Join(r.retainSession(sessionFile), r.retainChanges())
	pins := slices.Clone(r.req.pins)
	for i, pin := range pins {
		// Opening a pipe that the agent left in its place would never return.
		if realpath.IsFile(pin.Path) {
			if content, err := textfile.Read(pin.Path); err == nil {
				pins[i].After = digest.Of(content)
			}
		}
	}
	r.awaitReader()

	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.feed.wake()
	for _, timer := range r.timers {
		timer.Stop()
	}
	r.refuse(lost)
	last := r.session.Close().Events
	evidence := r.evidence()
	floor := hermetic.Judge(r.plan, evidence, pins)
	verdict = func() *protocol.StreamClosed {
		closed := conclude(r.refusal, cmp.Or(r.stopped, evidence.Ending), floor, cmp.Or(death, noResult(process, lastWords)))
		if met := r.metCondition(); met != "" && closed.ExitCode == protocol.ExitOK {
			closed.ExitCode, closed.Detail = protocol.ExitCondition, &met
		}
		closed.Events, closed.RunID, closed.Process = r.seq, r.plan.Run, process
		return closed
	}
	// The step is left before session.ended, which the session sends last.
	ended := slices.IndexFunc(last, func(e protocol.Event) bool { _, ok := e.Payload.(*protocol.SessionEnded); return ok })
	for i, event := range last {
		if i != ended {
			r.pass(event)
		}
	}
	r.leaveStep(lastStepOutcome(verdict()))
	if ended >= 0 {
		last[ended].Payload.(*protocol.SessionEnded).Cause = verdict().Cause
		r.pass(last[ended])
	}
	return verdict
}

func (r *Run) stopListening() {
	r.disconnect()
	r.taping.stopListening()
	if r.hooks != nil {
		r.hooks.Close()
	}
}

// seal lets the reader have stream.closed only once the record is on disk, so
// that its exit code is the true one.
func (r *Run) seal(verdict func() *protocol.StreamClosed) {
	entry, recorded := r.write(protocol.Event{Payload: verdict()})
	var manifest string
	var err error
	if !recorded {
		r.record.Abandon()
	} else if manifest, err = r.record.Seal(); err != nil {
		r.loseRecord(err)
		r.events.Retract(len(entry.line)) // its exit code is no longer the true one
	}
	r.closeGate(verdict(), manifest)
	if r.recordLost {
		entry, _ = r.write(protocol.Event{Payload: verdict()})
	}
	r.result.StreamClosed, r.result.RecordDir = *verdict(), r.record.Dir
	if masked, ok := entry.event.Payload.(*protocol.StreamClosed); ok {
		r.result.StreamClosed = *masked
	}
	r.publish(entry)
	r.sealed = true
	r.feed.end()
}

// conclude picks the first exit code that applies. The floor is nil in a replay.
func conclude(refused error, ending *adapter.Ending, floor *protocol.Floor, noResult string) *protocol.StreamClosed {
	code := protocol.ExitOK
	switch {
	case ending == nil:
		code, ending = protocol.ExitUnknown, &adapter.Ending{Reason: protocol.Errored, Detail: noResult}
	case ending.Reason != protocol.Completed:
		code = protocol.ExitUnfinished
	}
	reason, cause, detail := ending.Reason, ending.Why(), ending.Detail
	switch {
	case refused != nil:
		code, reason, cause, detail = protocol.ExitRefused, protocol.Errored, protocol.CauseError, refused.Error()
	case floor == nil:
	case floor.Verdict == protocol.Gap:
		code, detail = protocol.ExitGap, cmp.Or(detail, "the floor has a gap: "+requiredRows(floor, protocol.Gap))
	case floor.Verdict == protocol.Unknown && code == protocol.ExitOK:
		code, detail = protocol.ExitUnknown, "the floor is not known to hold: "+requiredRows(floor, protocol.Unknown)
	}
	closed := &protocol.StreamClosed{Reason: reason, Cause: cause, ExitCode: code, Floor: floor}
	if detail != "" {
		closed.Detail = &detail
	}
	return closed
}

func noResult(process protocol.Process, lastWords string) string {
	how := "was lost with its keeper"
	if process.Code != nil {
		how = fmt.Sprintf("exited with %d", *process.Code)
	} else if process.Signal != nil {
		how = fmt.Sprintf("was killed by signal %d", *process.Signal)
	}
	return withReason("the vendor "+how+" and left no result", text.Line(lastWords, len(lastWords)))
}

func lastStepOutcome(closed *protocol.StreamClosed) protocol.StepOutcome {
	if closed.ExitCode == protocol.ExitOK || closed.ExitCode == protocol.ExitCondition {
		return stepOutcome(true, "")
	}
	outcome := stepOutcome(false, *cmp.Or(closed.Detail, new(string(closed.Reason))))
	if closed.ExitCode == protocol.ExitUnknown {
		outcome.Outcome = "no_verdict"
	}
	return outcome
}

func (r *Run) retainSession(lookup adapter.Lookup) error {
	files := survey.Files(lookup)
	// A link that the agent left in its place would lead out of the sandbox.
	if len(files) == 0 || r.req.confined() && !realpath.Within(r.plan.Scratch.Home, realpath.AbsOrAsIs(files[0])) {
		return nil
	}
	source, err := os.Open(files[0])
	if err != nil {
		return fmt.Errorf("keeping the vendor's session: %w", err)
	}
	defer source.Close()
	name := record.Session
	if r.req.hasSteps() {
		name = r.req.harbor.ofStep("steps", name)
	}
	file, err := r.record.Add(name)
	if err == nil {
		err = r.masker.Copy(file, source, nil)
	}
	if err != nil {
		return fmt.Errorf("keeping the vendor's session: %w", err)
	}
	return nil
}
