// Package gate is the decision that exec, the hook and the proxy share: the
// policy's verdict, a person's approval where it asks for one, and the journal.
// When it is not enforcing, no fault of its own stops a call.
package gate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// Options are the flags that the surfaces share.
type Options struct {
	PolicyFile      string
	Resource        string
	Enforce         bool
	ApprovalTimeout time.Duration

	Environ []string
	// Tell speaks to the operator.
	Tell func(message string)
}

// A Gate is safe for concurrent use.
type Gate struct {
	Options
	Policy *policy.Policy

	journal   *journal.Journal
	noJournal error
	warned    sync.Once
}

// Open loads the policy that holds in dirs. A policy or journal that fails
// shows in each call's fate.
func Open(options Options, dirs ...string) *Gate {
	g := &Gate{Options: options}
	var err error
	if g.Policy, err = policy.Find(g.PolicyFile, g.Environ, dirs...); err != nil {
		if g.Policy = policy.Broken(err); !g.Enforce {
			g.Tell(fmt.Sprintf("%v; going on with the defaults, since nothing is enforced", err))
		}
	}
	g.Policy.Resource = g.Resource
	g.journal, g.noJournal = journal.Open(g.Environ)
	return g
}

// Close closes the journal.
func (g *Gate) Close() {
	if g.noJournal == nil {
		g.journal.Close()
	}
}

// Rule completes a call's entry with the policy's decision, which is Ask when it
// needs an approval.
func (g *Gate) Rule(call journal.Entry, findings protocol.Findings) journal.Entry {
	call = call.Judged(findings, g.Enforce)
	call.Kind, call.Decision, call.DecidedBy, call.By = journal.Decided, journal.Allow, protocol.ByPolicy, findings.Deciding().Codes()
	if g.Resource != "" {
		call.Resource = g.Resource
	}
	switch {
	case !g.Enforce:
		call.DecidedBy = protocol.ByObserve
	case call.Verdict == protocol.VerdictRequireApproval:
		call.Decision = journal.Ask
	case call.Verdict.Stops():
		call.Decision = journal.Deny
	}
	return call
}

// Blocked tells a model or a person why a call was denied.
func Blocked(findings protocol.Findings) string {
	return "Blocked by metaharness: " + findings.Deciding().Explain()
}

// Commit puts entries on disk.
func (g *Gate) Commit(entries ...journal.Entry) error {
	if g.noJournal != nil {
		return g.noJournal
	}
	return g.journal.Commit(entries...)
}

// Note writes entries that no call waits for, and tells the operator once if it can't.
func (g *Gate) Note(entries ...journal.Entry) {
	err := g.noJournal
	if err == nil {
		err = g.journal.Append(entries...)
	}
	g.tellOnce(err)
}

func (g *Gate) tellOnce(err error) {
	if err != nil {
		g.warned.Do(func() { g.Tell(fmt.Sprintf("not recorded: %v", err)) })
	}
}

// Record commits a decision, and returns why the call must not go on, if it must not.
func (g *Gate) Record(decided journal.Entry) (refusal string) {
	err := g.Commit(decided)
	if err != nil && decided.Decision != journal.Deny && (g.Enforce || decided.Approval != nil) {
		return fmt.Sprintf("Blocked by metaharness: the call could not be recorded, so it was not run: %v.", err)
	}
	if g.tellOnce(err); decided.Decision == journal.Deny {
		return Blocked(decided.Findings)
	}
	return ""
}

// Pass is Record, after the wait for `metaharness approve` that the ruling asks for.
func (g *Gate) Pass(ctx context.Context, ruled journal.Entry) (refusal string) {
	if ruled.Decision != journal.Ask {
		return g.Record(ruled)
	}
	id, err := g.Request(ruled)
	if err != nil {
		return err.Error()
	}
	return g.Settle(ruled, id, g.Hold(ctx, ruled, id))
}

// Request records that an approval is asked for. The error is a refusal.
func (g *Gate) Request(ruled journal.Entry) (id string, err error) {
	id = approval.NewID()
	ruled.Kind, ruled.Decision, ruled.DecidedBy = journal.Approval, "", ""
	ruled.Approval = &journal.Receipt{ID: id, State: journal.Requested}
	if refusal := g.Record(ruled); refusal != "" {
		return "", refusalError(refusal)
	}
	return id, nil
}

type refusalError string

func (r refusalError) Error() string { return string(r) }

// Hold waits for `metaharness approve` to answer a request.
func (g *Gate) Hold(ctx context.Context, ruled journal.Entry, id string) approval.Answer {
	return g.HoldAnnounced(ctx, ruled, id, func() {})
}

// HoldAnnounced is Hold, and calls announce once the request can be answered.
func (g *Gate) HoldAnnounced(ctx context.Context, ruled journal.Entry, id string, announce func()) approval.Answer {
	ticket, err := approval.Open(g.journal.State, approval.Request{
		ID: id, Expires: time.Now().Add(g.ApprovalTimeout), Surface: ruled.Surface, Run: ruled.Run, Asked: ruled.Asked, Findings: ruled.Findings,
	})
	if err != nil {
		g.Tell(err.Error())
		return approval.Answer{State: journal.Cancelled}
	}
	g.Tell(fmt.Sprintf("%s\nWaiting %s for approval. In another terminal: metaharness approve %s", ruled.Findings.Deciding().Explain(), g.ApprovalTimeout, id))
	announce()
	return ticket.Wait(ctx)
}

// Settle records how an approval ended. A consumed one is on disk when it returns.
func (g *Gate) Settle(ruled journal.Entry, id string, answer approval.Answer) (refusal string) {
	ruled.Approval, ruled.By, ruled.Detail = &journal.Receipt{ID: id, State: answer.State}, answer.By, answer.Reason
	ruled.Decision, ruled.DecidedBy = journal.Deny, protocol.ByAdapter
	switch answer.State {
	case journal.Consumed:
		ruled.Decision, ruled.DecidedBy = journal.Allow, protocol.ByPerson
		return g.Record(ruled)
	case journal.Declined:
		ruled.DecidedBy = protocol.ByPerson
	case journal.Expired:
		ruled.DecidedBy = protocol.ByDeadline
	}
	return g.Record(ruled) + " " + answer.Refusal()
}
