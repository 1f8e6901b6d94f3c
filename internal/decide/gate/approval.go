package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// AskApproval names the approval that the call is to wait for.
func (r *Ruling) AskApproval() {
	r.Approval = &journal.Receipt{ID: approval.NewID(), State: journal.Requested}
}

// AwaitsApproval reports whether an approval was asked for and has not ended.
func (r Ruling) AwaitsApproval() bool {
	return r.Approval != nil && r.Approval.State == journal.Requested
}

// Request journals that a call waits for approval. It returns why the call must
// not even wait, if it must not.
func (g *Gate) Request(held Ruling) (refusal string) {
	held.Kind, held.Decision, held.DecidedBy = journal.Approval, "", ""
	if err := g.write(held.Entry, !g.SyncLater); err != nil {
		return g.unrecorded(err)
	}
	return ""
}

// requestFor has the whole input for the approver, also what the journal leaves out.
func (g *Gate) requestFor(held Ruling) approval.Request {
	whole := held.Asked
	if held.call.Input != nil {
		whole.Input, _ = record.NewMasker(g.Secrets).Mask(held.call.Input)
		whole.Command, whole.Paths = "", nil
	}
	return approval.Request{
		ID: held.Approval.ID, Expires: time.Now().Add(g.ApprovalTimeout),
		Surface: g.Surface, Run: g.Run, Asked: whole, Findings: held.Findings,
	}
}

// Post puts a requested approval where `metaharness approve` finds it.
func (g *Gate) Post(held Ruling) (*approval.Ticket, error) {
	state, err := xdg.State(adapter.Host{Env: g.Environ}.Getenv)
	if err != nil {
		return nil, err
	}
	return approval.Open(state, g.requestFor(held))
}

// Wait puts a requested approval to whoever the policy names, and waits for their
// answer. Once it can be answered, announce gets a notice that says where.
func (g *Gate) Wait(ctx context.Context, held Ruling, announce func(notice string)) approval.Answer {
	why := held.Findings.Deciding().Explain()
	if g.Approvers.AtConsole {
		answer, answered := g.AskConsole(ctx, held, func(notice string) {
			g.Tell(why + "\n" + notice)
			announce(notice)
		})
		if answered {
			return answer
		}
		g.Tell(AskedLocally(answer))
	}
	ticket, err := g.Post(held)
	if err != nil {
		g.Tell(err.Error())
		return approval.Answer{State: journal.Cancelled}
	}
	g.Tell(fmt.Sprintf("%s\nWaiting %s for approval. In another terminal: metaharness approve %s", why, g.ApprovalTimeout, ticket.ID))
	announce("Waiting for approval. In another terminal, `metaharness approve` shows the call, " +
		"and `metaharness approve " + ticket.ID + "` lets it run.")
	return ticket.Wait(ctx)
}

// Settle turns the end of a wait into a decision, for [Gate.Record]. An approved
// call is judged again, since the files that it reads may have changed meanwhile,
// and the approval covers only the findings that were shown.
func (g *Gate) Settle(held Ruling, answer approval.Answer) Ruling {
	r := held
	if answer.Approved() {
		r = g.Judge(held.call)
		if change := held.changeIn(r); change != "" {
			r.Decision, r.Detail = journal.Deny, "it changed while it waited: "+change
			r.Approval = &journal.Receipt{ID: held.Approval.ID, State: journal.Refused}
			r.why = "It changed while it waited, and is not what was approved, so the call was not run."
			return r
		}
	}
	r.Approval = &journal.Receipt{ID: held.Approval.ID, State: answer.State}
	r.By, r.Detail = answer.By, answer.Reason
	switch answer.State {
	case journal.Consumed:
		r.Decision, r.DecidedBy = journal.Allow, protocol.ByPerson
		return r
	case journal.Declined:
		r.DecidedBy = protocol.ByPerson
	case journal.Expired:
		r.DecidedBy = protocol.ByDeadline
	default:
		r.DecidedBy = protocol.ByAdapter
	}
	r.Decision, r.why = journal.Deny, answer.Refusal()
	return r
}
