package runner

import (
	"context"
	"slices"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// approversOf asks a policy who answers its held calls, and for the way to them.
func approversOf(policy Policy) (who approval.Approvers, console approval.Console) {
	if forked, ok := policy.(*forkedPolicy); ok {
		before, first := approversOf(forked.before)
		after, second := approversOf(forked.after)
		if first == nil {
			first = second
		}
		return stricter(before, after), first
	}
	if named, ok := policy.(interface{ Approvers() approval.Approvers }); ok {
		who = named.Approvers()
	}
	console, _ = policy.(approval.Console)
	return who, console
}

// stricter holds on both sides of a fork, since a run has one gate.
func stricter(a, b approval.Approvers) approval.Approvers {
	switch {
	case !a.AtConsole:
		return b
	case !b.AtConsole:
		return a
	}
	return approval.Approvers{AtConsole: true, NotOwner: a.NotOwner || b.NotOwner, LocalFallback: a.LocalFallback && b.LocalFallback}
}

// awaitConsole puts a held call to the team. Until that fails, nobody here can allow it.
// It reports whether the call can wait.
func (r *Run) awaitConsole(held *heldCall) bool {
	// It fails at once for a Go program, whose [Options.Decide] is asked next and must not come too early.
	if r.gate.Console == nil && r.gate.Approvers.LocalFallback {
		unanswered, _ := r.gate.AskConsole(context.Background(), held.ruled, nil)
		return r.fallBack(held, unanswered)
	}
	ctx, cancel := context.WithCancel(context.Background())
	held.withdraw, held.atConsole = cancel, true
	go func(asked gate.Ruling) {
		answer, answered := r.gate.AskConsole(ctx, asked, func(notice string) {
			r.whileHeld(held, func() {
				r.say(&protocol.Warning{Code: "APPROVAL_WAITING", Message: "a " + held.Name + " call is held (" + asked.By + "). " + notice})
			})
		})
		r.whileHeld(held, func() {
			if answered {
				r.approverAnswered(r.takeHeld(held.ID), answer)
				return
			}
			if !r.fallBack(held, answer) && slices.Contains(r.held, held) {
				r.approverAnswered(r.takeHeld(held.ID), approval.Answer{State: journal.Cancelled})
			}
		})
	}(held.ruled)
	return true
}

func (r *Run) fallBack(held *heldCall, unanswered approval.Answer) bool {
	r.say(&protocol.Warning{Code: "CONSOLE_UNAVAILABLE", Message: gate.AskedLocally(unanswered)})
	held.atConsole = false
	return r.awaitLocally(held)
}

// isForConsole reports whether a decision would allow a call that only the console may.
func (r *Run) isForConsole(cmd *protocol.ToolDecide) bool {
	waits := func(held *heldCall) bool { return held.ID == cmd.CallID && held.atConsole }
	return cmd.Decision.Kind == protocol.Allowed && slices.ContainsFunc(r.held, waits)
}
