package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// AskConsole waits for the console's answer to a requested approval, and tells
// announce once approvers can see it. There is no answer if the console was not
// reached and the policy then lets a person at this machine be asked.
func (g *Gate) AskConsole(ctx context.Context, held Ruling, announce func(notice string)) (_ approval.Answer, answered bool) {
	var answer approval.Answer
	err := fmt.Errorf("%w: only the metaharness program can reach it", approval.ErrUnavailable)
	if g.Console != nil {
		answer, err = g.Console.Ask(ctx, g.requestFor(held), g.Approvers.NotOwner, func(link string) {
			announce(fmt.Sprintf("Waiting %s for approval at %s", g.ApprovalTimeout, link))
		})
	}
	if err == nil {
		return answer, true
	}
	fallsBack := errors.Is(err, approval.ErrUnavailable) && g.Approvers.LocalFallback
	return approval.Answer{State: journal.Cancelled, Reason: err.Error()}, !fallsBack
}

// AskedLocally tells the operator why a call is not put to the console.
func AskedLocally(unanswered approval.Answer) string {
	return unanswered.Reason + "; asking at this machine instead"
}
