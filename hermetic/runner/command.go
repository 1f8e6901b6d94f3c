package runner

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/protocol"
)

// command carries out a command and sees that it gets its one result. It
// returns the refusal, if that is known at once.
func (r *Run) command(cmd protocol.Command, malformed error) error {
	if malformed == nil {
		cmd.Payload, malformed = withImages(cmd.Payload)
	}
	refusal := r.check(cmd, malformed)
	if refusal == nil {
		switch payload := cmd.Payload.(type) {
		case *protocol.ToolDecide:
			refusal = r.decide(payload)
		case *protocol.ToolAnswer:
			refusal = r.answerTool(*payload)
		case *protocol.Finish:
			r.apply(r.session.Finish())
		case *protocol.Halt:
			r.stop(adapter.Ending{Reason: protocol.SteerHalt, Detail: withReason("the run was halted", payload.Reason)})
		default:
			return r.steer(cmd)
		}
	}
	return r.sayOutcome(cmd.ID, refusal)
}

func (r *Run) sayOutcome(commandID string, refusal *protocol.Refusal) error {
	if refusal != nil {
		r.say(protocol.Refuse(commandID, refusal.Code, refusal.Reason))
		return refusal
	}
	r.say(protocol.Accept(commandID, protocol.AtOnce))
	return nil
}

func withReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + ": " + reason
}

func refusal(code protocol.RefusalCode, format string, args ...any) *protocol.Refusal {
	return &protocol.Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func (r *Run) check(cmd protocol.Command, malformed error) *protocol.Refusal {
	if malformed != nil {
		return refusal(protocol.Malformed, "%v", malformed)
	}
	name := cmd.Payload.CommandName()
	if support := r.req.capabilities.Commands[name]; support.Refused != "" {
		return refusal(support.Refused, "%s: %s", name, support.Reason)
	}
	if _, isDecision := cmd.Payload.(*protocol.ToolDecide); r.done && !isDecision {
		return refusal(protocol.TooLate, "%s: the run is already ending", name)
	}
	if set, ok := cmd.Payload.(*protocol.FrameSet); ok {
		return r.checkFrame(set.Frame)
	}
	return nil
}

// checkFrame refuses a frame that would promise the model what it can't have.
func (r *Run) checkFrame(frame *protocol.Frame) *protocol.Refusal {
	if r.req.Decisions == protocol.DecideByObserve {
		return refusal(protocol.Shadowed, "--decisions observe allows every call, so the frame would go unenforced")
	}
	for _, operation := range frame.Operations {
		offered := r.req.Offer == nil || slices.Contains(r.req.Offer, operation.Op)
		if operation.Op == protocol.MCPCall {
			offered = slices.Contains(slices.Concat(r.plan.Declared.MCPServers, r.session.Evidence().MCPServers), operation.Server)
			offered = offered || operation.Server == protocol.EmbedderServer && len(r.plan.Tools) > 0
		}
		if !offered {
			return refusal(protocol.Shadowed, "the frame admits %s, which this run does not offer; tools are fixed at the start, by --offer and --mcp-config", operation)
		}
	}
	if schema := frame.Handoff.Schema; schema != nil && !loosejson.Same(schema, r.plan.OutputSchema) {
		return refusal(protocol.Shadowed, "the frame's handoff asks for another structured answer than this run offers; that is fixed at the start, by --output-schema")
	}
	return nil
}

// frameWarnings tell of what an earlier release sealed, and this one would not.
func frameWarnings(frame *protocol.Frame) []protocol.Warning {
	if frame == nil {
		return nil
	}
	if err := frame.CheckItems(); err != nil {
		return []protocol.Warning{{Code: "FRAME_BLANK_ITEM", Message: err.Error() + ", and seal the frame again"}}
	}
	return nil
}

func (r *Run) decide(cmd *protocol.ToolDecide) *protocol.Refusal {
	if r.isForConsole(cmd) {
		return refusal(protocol.Shadowed, "the policy leaves this call to the console's approvers; it still waits for them")
	}
	held := r.takeHeld(cmd.CallID)
	switch {
	case held == nil && r.decided.Has(cmd.CallID):
		return refusal(protocol.TooLate, "the call %s has been decided already; only one with decision_required waits for an answer", cmd.CallID)
	case held == nil:
		return refusal(protocol.UnknownCall, "no call with that id is held; take call_id from a tool.requested event")
	}
	if overruled := r.answer(held, r.byAsked(cmd.Decision, cmd.By), cmd.Decision.Reason); overruled != "" {
		return refusal(protocol.Shadowed, "the call was denied instead: %s", overruled)
	}
	return nil
}

// byAsked is the ruling of whoever answers this run's held calls.
func (r *Run) byAsked(decision protocol.Decision, rule string) ruling {
	if r.req.Attended {
		return ruling{decision, protocol.ByPerson, rule}
	}
	return ruling{decision, protocol.ByEmbedder, rule}
}

// steer hands a command to the session, which knows where it lands.
func (r *Run) steer(cmd protocol.Command) (err error) {
	switch payload := cmd.Payload.(type) {
	case *protocol.Interrupt:
		if !r.req.Session {
			r.stop(adapter.Ending{Reason: protocol.SteerHalt, Detail: withReason("the run was interrupted", payload.Reason)})
			r.say(protocol.Accept(cmd.ID, protocol.AtOnce))
			return nil
		}
		r.denyHeld(interrupted)
		defer r.failInvocations(noLongerWaited, false) // after the interrupt, so that the model is not asked again
	case *protocol.FrameSet:
		r.frames[payload.Frame.Digest] = payload.Frame
		for _, warning := range frameWarnings(payload.Frame) {
			r.say(&warning)
		}
	}
	step := r.session.Command(cmd)
	for _, event := range step.Events {
		if result, ok := event.Payload.(*protocol.CommandResult); ok && result.Outcome.Refused != nil {
			err = result.Outcome.Refused
		}
	}
	r.apply(step)
	return err
}
