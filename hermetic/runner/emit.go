package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// pass sends on an event of the session's, with what only the runner knows.
func (r *Run) pass(event protocol.Event) {
	if r.req.hasSteps() && !r.sessions.join(event.Payload) {
		return
	}
	r.watchForHidden(event.Payload)
	r.watchForBypass(event.Payload)
	r.markRerun(event.Payload)
	switch payload := event.Payload.(type) {
	case *protocol.SessionStarted:
		payload.InputsDigest, payload.Hermetic = &r.req.inputs, &r.plan.Hermetic
		payload.Transcript = &protocol.Transcript{Path: filepath.Join(r.record.Dir, record.Transcript)}
		payload.ImageID = r.req.image.ID
		if r.req.earlier != nil {
			payload.ResumedFrom = &r.req.earlier.id
		}
		defer r.warnAboutTools(payload.OfferedTools)
		defer r.warnAboutLaunch()
	case *protocol.SessionEnded:
		payload.Census = &r.census
	case *protocol.TurnStarted:
		r.backgroundTimer = nil
		r.enterStep(payload.FrameDigest)
		r.enterTaskStep()
		defer r.tellStepsPrompt(payload)
	case *protocol.TurnEnded:
		r.turnEnded = r.session.Evidence().Ending
	case *protocol.ToolDecided:
		r.count(payload)
	case *protocol.ToolResult:
		r.forgetInvocation(payload.CallID)
		r.journalResult(payload)
	}
	r.emit(event)
}

func (r *Run) warnAboutLaunch() {
	for _, warning := range r.plan.Warnings {
		r.say(&warning)
	}
	r.gate.CheckJournal()
	if kept := r.keptWorkspace(); kept != "" {
		r.say(&protocol.Warning{Code: "WORKSPACE_KEPT", Message: "the workspace stays in " + kept + "; remove it when you are done"})
	}
	if r.plan.Hermetic.Mode == protocol.HermeticOff {
		return
	}
	for _, row := range hermetic.Judge(r.plan, r.session.Evidence(), nil).Rows {
		if !row.Gating && row.Verdict == protocol.Gap {
			r.say(&protocol.Warning{Code: "FLOOR_ADVISORY", Message: row.Row + ": " + row.Detail})
		}
	}
}

// warnAboutTools catches a typing error in --allow tool:NAME.
func (r *Run) warnAboutTools(offered []string) {
	for _, name := range r.req.AllowTools {
		if offered != nil && !slices.Contains(offered, name) {
			r.say(&protocol.Warning{Code: "TOOL_NOT_OFFERED", Message: fmt.Sprintf(
				"--allow tool:%s names none of this run's tools, which are %s; --stock offers more", name, text.List(offered))})
		}
	}
}

// enterStep puts a frame's operations in force with the turn that has its text.
func (r *Run) enterStep(digest *string) {
	if digest == nil || r.inStep != nil && r.inStep.Digest == *digest || *digest == r.taping.replacedFrame {
		return
	}
	outcome := protocol.StepOutcome{Outcome: "no_verdict", Reason: "its last turn left no result"}
	if ended := r.turnEnded; ended != nil {
		outcome = stepOutcome(ended.Reason == protocol.Completed, ended.Detail)
	}
	r.leaveStep(outcome)
	r.inStep = r.frames[*digest]
	r.admits = admission{operations: r.inStep.Operations, given: true}
	r.say(&protocol.StepEntered{Step: r.inStep.Step, FrameDigest: *digest})
}

func (r *Run) leaveStep(outcome protocol.StepOutcome) {
	if r.inStep != nil {
		r.say(&protocol.StepLeft{Step: r.inStep.Step, Outcome: outcome})
	}
	r.inStep = nil
}

func stepOutcome(completed bool, reason string) protocol.StepOutcome {
	if completed {
		return protocol.StepOutcome{Outcome: "completed"}
	}
	return protocol.StepOutcome{Outcome: "failed", Reason: reason}
}

func (r *Run) say(payload protocol.EventPayload) { r.emit(protocol.Event{Payload: payload}) }

// emit records an event and hands it to the reader, who gets it even when the
// record is lost.
func (r *Run) emit(event protocol.Event) {
	entry, _ := r.write(event)
	r.publish(entry)
}

// write puts the next event in the record, and reports whether it is there.
func (r *Run) write(event protocol.Event) (entry, bool) {
	event.Seq, event.Run = r.seq+1, r.plan.Run
	line, err := event.AppendJSON(make([]byte, 0, 512))
	if masked, changed := r.masker.Mask(line); err == nil && changed {
		line, err = masked, event.UnmarshalJSON(masked)
	}
	if err != nil {
		r.refuse(fmt.Errorf("writing a %s event: %w", event.Payload.EventName(), err))
		return entry{}, false
	}
	line = append(line, '\n')
	if !r.recordLost {
		if _, err := r.events.Write(line); err != nil {
			r.loseRecord(err)
		}
	}
	return entry{event, line}, !r.recordLost
}

func (r *Run) publish(e entry) {
	if e.line != nil {
		r.seq++
		r.feed.put(e)
		r.showTape(e.event)
	}
}
