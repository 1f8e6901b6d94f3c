package runner

import (
	"context"
	"fmt"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// openGate keeps a run that has no policy out of the journal. Only one that enforces
// its policy depends on the journal; the run's own record has every decision too.
func (r *Run) openGate() error {
	options := gate.Options{
		Surface: journal.Run, Run: r.plan.Run, Site: newSite(r.req, r.plan),
		Enforce: r.req.Enforce, ApprovalTimeout: r.req.ApprovalTimeout,
		Environ: r.req.Environ, Secrets: r.plan.Secrets(),
		NoJournal: r.req.Policy == nil, SyncLater: true, Unrecorded: r.journalFailed,
	}
	if r.req.Policy != nil {
		options.Policy = gatePolicy{r.req.Policy}
		options.Approvers, options.Console = approversOf(r.req.Policy)
	}
	r.gate = gate.Open(options)
	if r.req.Enforce {
		return r.gate.JournalError()
	}
	return nil
}

func (r *Run) journalFailed(cause error) {
	if r.req.Enforce {
		r.refuse(cause)
		return
	}
	r.say(&protocol.Warning{Code: "JOURNAL_LOST", Message: fmt.Sprintf("some of this run is not in the journal: %v", cause)})
}

// byGate is the gate's denial as the run's.
func byGate(denied gate.Ruling) ruling {
	return ruling{protocol.Deny(denied.Refusal()), denied.DecidedBy, denied.By}
}

// awaitApproval puts a held call to whoever the policy names. It reports whether
// the call can wait.
func (r *Run) awaitApproval(held *heldCall) bool {
	if r.gate.Request(held.ruled) != "" {
		return false
	}
	if r.gate.Approvers.AtConsole {
		return r.awaitConsole(held)
	}
	return r.awaitLocally(held)
}

// awaitLocally lets `metaharness approve` answer a held call too.
func (r *Run) awaitLocally(held *heldCall) bool {
	ticket, err := r.gate.Post(held.ruled)
	if err != nil {
		r.refuse(err)
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	held.withdraw = func() { cancel(); ticket.Close() }
	r.say(&protocol.Warning{Code: "APPROVAL_WAITING", Message: fmt.Sprintf(
		"a %s call waits %s for approval (%s); `metaharness approve %s` answers from another terminal",
		held.Name, r.req.ApprovalTimeout, held.ruled.By, ticket.ID)})
	go func() {
		answer := ticket.Wait(ctx)
		r.whileHeld(held, func() { r.approverAnswered(r.takeHeld(held.ID), answer) })
	}()
	return true
}

func (r *Run) approverAnswered(held *heldCall, answer approval.Answer) {
	if answer.Approved() {
		r.answer(held, ruling{protocol.Allow(), protocol.ByPerson, answer.By}, answer.Reason)
		return
	}
	held.ruled = r.gate.Settle(held.ruled, answer)
	r.resolve(held, byGate(held.ruled))
}

// journalDecision reports whether the call may go on as if its decision were in the journal.
func (r *Run) journalDecision(held *heldCall, verdict ruling) bool {
	entry := held.ruled
	// Where the frame only let a call through to the policy, the policy had the last word.
	if verdict.denies() || verdict.by != protocol.ByFrame && verdict.by != protocol.ByObserve {
		entry.Decision = journal.Decision(verdict.decision.Kind)
		entry.DecidedBy, entry.By = verdict.by, verdict.rule
	}
	return r.gate.Record(entry) == ""
}

func (r *Run) journalResult(result *protocol.ToolResult) {
	if entry, ran := r.running[result.CallID]; ran {
		delete(r.running, result.CallID)
		entry.Outcome = &journal.Outcome{Failed: optional.Value(result.IsError), ExitCode: result.ExitCode}
		r.gate.Note(entry)
	}
}

// closeGate ties the sealed record to the signed journal.
func (r *Run) closeGate(closed *protocol.StreamClosed, manifest string) {
	defer r.gate.Close()
	// stream.closed is in the record already, and verify says if this is missing.
	_ = r.gate.Commit(journal.Entry{
		Kind: journal.Closed, Record: r.record.Dir, Manifest: manifest, Detail: string(closed.Reason),
		Outcome: &journal.Outcome{Failed: closed.ExitCode != protocol.ExitOK, ExitCode: &closed.ExitCode},
	})
}
