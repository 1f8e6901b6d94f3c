package runner

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/protocol"
)

// A fork is the place where a live model takes over from the tape, and what changes there. It is zero for a plain rerun.
type fork struct {
	forkCall   string
	callNumber int
	exchange   *tape.Exchange

	message string
	frame   *protocol.Frame
	policy  *forkedPolicy
}

func (req *request) readFork() (err error) {
	t := req.taped
	if req.ForkAt == "" {
		return nil
	}
	if t.forkCall, t.callNumber, err = t.course.Find(req.ForkAt); err != nil {
		return fmt.Errorf("%w: %w", advice.Flag("fork-at"), err)
	}
	if t.exchange = t.tape.Of(t.forkCall); t.exchange == nil || t.exchange.Answer == nil {
		return fmt.Errorf("%w: the tape ends before the answer that made the call %s; name an earlier one", advice.Flag("fork-at"), t.forkCall)
	}
	if req.ForkPolicy != nil {
		t.policy = &forkedPolicy{before: req.Policy, after: req.ForkPolicy}
		req.Policy = t.policy
	}
	if req.ForkFrameFile == "" {
		return nil
	}
	if t.frame, err = req.readFrame("fork-frame", req.ForkFrameFile); err != nil {
		return err
	}
	if schema := t.frame.Handoff.Schema; schema != nil && !loosejson.Same(schema, t.plan.OutputSchema) {
		return fmt.Errorf("%w: its handoff asks for another structured answer than the taped run's; take that out, and seal it again", advice.Flag("fork-frame"))
	}
	return nil
}

func (f *fork) messages() (texts []string) {
	if f.frame != nil {
		texts = append(texts, f.frame.Text())
	}
	if f.message != "" {
		texts = append(texts, f.message)
	}
	return texts
}

// messagesToRepeat leaves out those after a fork, which were replies to what no longer happens.
func (t *tapedRun) messagesToRepeat() []drift.Message {
	return slices.DeleteFunc(slices.Clone(t.course.Messages), func(m drift.Message) bool { return t.exchange != nil && m.Calls >= t.callNumber })
}

// deniedBeforeFork keeps a wider frame from changing the files that the fork starts with. The record can only narrow.
func (r *Run) deniedBeforeFork(call adapter.Call) (reason string) {
	if r.req.ForkAt == "" {
		return ""
	}
	_, request := call.Requested(protocol.SeamHook)
	return r.taping.watcher.Denial(request, call.ParentCallID)
}

func (r *Run) takeFork() {
	t := r.req.taped
	r.taping.watcher.Fork(func(callID string) bool { return t.tape.EndedBy(t.exchange, callID) })
	r.say(&protocol.Warning{Code: "FORKED", Message: fmt.Sprintf(
		"the tape has played up to the answer that made call %d (%s); a live model is asked from here on", t.callNumber, t.forkCall)})
	if t.policy != nil {
		t.policy.forked.Store(true)
	}
	if t.frame != nil {
		r.enterForksFrame(t.frame)
	}
	if t.message != "" {
		r.say(&protocol.Injection{Text: t.message, Origin: "fork"})
	}
}

func (r *Run) enterForksFrame(frame *protocol.Frame) {
	was := r.inStep
	if r.req.Decisions == protocol.DecideByObserve {
		r.req.Decisions = protocol.DecideByFrame
	}
	r.frames[frame.Digest] = frame
	r.enterStep(&frame.Digest)
	if was != nil {
		r.taping.replacedFrame = was.Digest // which the session goes on naming with each turn
	}
	r.say(&protocol.Injection{Text: frame.Text(), Origin: "frame"})
}

func hasForksMessage(manifest *record.Manifest) bool {
	if !slices.ContainsFunc(manifest.Files, func(file record.Entry) bool { return file.Name == record.Tape }) {
		return false
	}
	events, _ := manifest.Read(record.Events) // a resumed run needs nothing else of them
	return bytes.Contains(events, []byte(`"origin":"fork"`))
}

func (req *request) warnOfForksMessage(plan *adapter.LaunchPlan) {
	if req.earlier != nil && req.earlier.lacksMessages {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "FORK_MESSAGE_LOST", Message: "the earlier run's model was given a message " +
			"by way of the tape, which the vendor's saved conversation lacks; say it again if it still holds"})
	}
}

// A forkedPolicy is one policy up to the fork, which may be nil, and another from there.
type forkedPolicy struct {
	before, after Policy
	forked        atomic.Bool
}

func (p *forkedPolicy) Judge(call adapter.Call, site Site) protocol.Findings {
	switch {
	case p.forked.Load():
		return p.after.Judge(call, site)
	case p.before != nil:
		return p.before.Judge(call, site)
	}
	return nil
}

func (p *forkedPolicy) Files() []string { return slices.Concat(filesOf(p.before), filesOf(p.after)) }

func (p *forkedPolicy) Warnings(dir string) (messages []string) {
	for _, warning := range slices.Concat(policyWarnings(p.before, dir), policyWarnings(p.after, dir)) {
		messages = append(messages, warning.Message)
	}
	return messages
}
