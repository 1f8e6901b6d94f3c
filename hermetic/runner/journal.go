package runner

import (
	"fmt"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// openJournal does so for a run that has a policy. Only one that enforces it
// depends on the journal; the run's own record has every decision too.
func (r *Run) openJournal() (err error) {
	if r.req.Policy == nil {
		return nil
	}
	if r.journal, err = journal.Open(r.req.Environ, r.plan.Credential.Secrets...); err != nil && !r.req.Enforce {
		r.plan.Warnings, err = append(r.plan.Warnings, *journalLost(err)), nil
	}
	return err
}

func journalLost(cause error) *protocol.Warning {
	return &protocol.Warning{Code: "JOURNAL_LOST", Message: fmt.Sprintf("this run is not in the journal from here on: %v", cause)}
}

// note reports whether the run may go on as if the entry were in the journal.
func (r *Run) note(entry journal.Entry, durably bool) bool {
	if r.journal == nil {
		return true
	}
	write := r.journal.Append
	if durably {
		write = r.journal.Commit
	}
	entry.Surface, entry.Run = journal.Run, r.plan.Run
	switch err := write(entry); {
	case err != nil && r.req.Enforce:
		r.refuse(err)
		return false
	case err != nil:
		r.journal.Close()
		r.journal = nil
		r.say(journalLost(err))
	}
	return true
}

func (r *Run) entryOf(held *heldCall) journal.Entry {
	return journal.Entry{
		Surface: journal.Run, Run: r.plan.Run, Call: held.ID, Agent: held.AgentID, Parent: held.ParentCallID, Asked: journal.AskedBy(held.Call),
	}.Judged(held.findings, r.req.Enforce)
}

// noteDecision syncs the consumption of an approval before the call goes on.
func (r *Run) noteDecision(held *heldCall, verdict ruling) bool {
	if r.journal == nil {
		return true
	}
	entry := r.entryOf(held)
	entry.Kind, entry.Decision, entry.DecidedBy, entry.By = journal.Decided, journal.Decision(verdict.decision.Kind), verdict.by, verdict.rule
	if held.approvalID == "" {
		return r.note(entry, false)
	}
	entry.Approval = &journal.Receipt{ID: held.approvalID, State: journal.Cancelled}
	switch {
	case verdict.decision.Kind == protocol.Allowed:
		entry.Approval.State = journal.Consumed
	case verdict.by == protocol.ByDeadline:
		entry.Approval.State = journal.Expired
	case verdict.denies() && (verdict.by == protocol.ByPerson || verdict.by == protocol.ByEmbedder):
		entry.Approval.State = journal.Declined
	}
	return r.note(entry, !verdict.denies())
}

func (r *Run) noteResult(event protocol.Event, result *protocol.ToolResult) {
	if tool, ran := r.running[result.CallID]; ran {
		delete(r.running, result.CallID)
		r.note(journal.Entry{
			Kind: journal.Returned, Call: result.CallID, Agent: event.AgentID, Parent: event.ParentCallID, Asked: journal.Asked{Tool: tool},
			Outcome: &journal.Outcome{Failed: result.IsError != nil && *result.IsError, ExitCode: result.ExitCode},
		}, false)
	}
}

// closeJournal ties the sealed record to the signed log.
func (r *Run) closeJournal(closed *protocol.StreamClosed, manifest string) {
	if r.journal == nil {
		return
	}
	defer r.journal.Close()
	// stream.closed is in the record already, and verify says if this is missing.
	_ = r.journal.Commit(journal.Entry{
		Surface: journal.Run, Kind: journal.Closed, Run: r.plan.Run, Record: r.record.Dir, Manifest: manifest, Detail: string(closed.Reason),
		Outcome: &journal.Outcome{Failed: closed.ExitCode != protocol.ExitOK, ExitCode: &closed.ExitCode},
	})
}
