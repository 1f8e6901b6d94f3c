package runner

import (
	"slices"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// AllowKind allows a held call, and for the rest of the run every call of its operations that
// --allow would admit. One that reaches outside the run's folders, or that the policy would
// stop, is still asked about. Its command.result follows the decisions on those that were waiting.
// The error is a [*protocol.Refusal].
func (r *Run) AllowKind(callID string) (err error) {
	err = refusal(protocol.TooLate, "the run is over")
	r.locked(func() {
		at := slices.IndexFunc(r.held, func(h *heldCall) bool { return h.ID == callID })
		var first *heldCall
		if at >= 0 {
			first = r.held[at]
		}
		allow := &protocol.ToolDecide{CallID: callID, Decision: protocol.Allow()}
		cmd := protocol.Command{ID: r.nextCommandID(), Payload: allow}
		refused := r.check(cmd, nil)
		if refused == nil {
			refused = r.decide(allow)
		}
		if refused == nil {
			r.allowKindOf(first)
		}
		err = r.sayOutcome(cmd.ID, refused)
	})
	return err
}

func (r *Run) allowKindOf(first *heldCall) {
	if first.Operation.Op == "" {
		r.kinds.tools = append(r.kinds.tools, first.Name)
	} else {
		r.kinds.operations = append(r.kinds.operations, operationsOf(first.Call)...)
	}
	for _, held := range slices.Clone(r.held) {
		if slices.Contains(r.held, held) && r.isOfAllowedKind(held) {
			r.answer(r.takeHeld(held.ID), r.byAsked(protocol.Allow(), RuleKind), "")
		}
	}
}

func (r *Run) isOfAllowedKind(held *heldCall) bool {
	stopped := slices.ContainsFunc(held.ruled.Findings, func(f protocol.Finding) bool { return f.Verdict.Stops() })
	if !r.kinds.hasAny() || stopped || held.Answer || held.ruled.Decision == journal.Ask {
		return false
	}
	reached, reason := r.bounds.of(held.Call).reach(held.Call)
	return reason == "" && !r.byAdmission(r.kinds, held.Call, reached).denies()
}
