// Package gate is the one place where a call is decided. A run, the hook, the MCP
// proxy and exec each turn their input into a [Call] and hand it over. The gate
// asks the policy, turns its findings into a decision, waits for a person's
// approval where that is needed, and writes the journal.
//
// Most callers need two steps: [Gate.Judge] and [Gate.Pass]. One that can't block
// while a person thinks takes the steps of Pass itself.
//
// When the gate is not enforcing, no fault of its own stops a call.
package gate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Policy finds what a call would do, and gives each finding a verdict.
type Policy interface {
	Examine(Call, adapter.Site) protocol.Findings
}

// Options say whose calls a gate decides, and how.
type Options struct {
	Surface journal.Surface
	Run     string // the id of the run or session, if the calls have one
	Site    adapter.Site

	Policy          Policy // nil finds nothing
	Resource        string // comes before each call's own
	Enforce         bool
	ApprovalTimeout time.Duration
	Approvers       approval.Approvers
	Console         approval.Console // nil is unavailable

	// Environ is the operator's, which says where the journal is.
	Environ []string
	// Secrets are kept out of the journal and of requests for approval.
	Secrets []string
	// NoJournal keeps the calls out of the journal.
	NoJournal bool
	// SyncLater leaves most entries for a last [Gate.Commit] to put on disk. It
	// is for a caller that has a record of its own.
	SyncLater bool

	// Tell speaks to the operator.
	Tell func(message string)
	// RefusalsAreTold says that the operator reads the refusals too, so these
	// don't repeat why an entry could not be written.
	RefusalsAreTold bool
	// Unrecorded hears of the first entry that could not be written. If it is
	// nil, the operator is told.
	Unrecorded func(cause error)
}

// A Gate is safe for concurrent use.
type Gate struct {
	Options

	opening   sync.Mutex
	journal   *journal.Journal // nil until it could be opened
	firstLoss sync.Once
}

// Open never fails. If the journal can't be opened, that shows in each call's fate.
func Open(options Options) *Gate {
	g := &Gate{Options: options}
	if g.Unrecorded == nil {
		g.Unrecorded = func(cause error) { g.Tell(fmt.Sprintf("not recorded: %v", cause)) }
	}
	return g
}

// openJournal tries again at each call, so that a surface which lives long goes on
// once the cause is mended. Under NoJournal there is neither a journal nor an error.
func (g *Gate) openJournal() (*journal.Journal, error) {
	g.opening.Lock()
	defer g.opening.Unlock()
	if g.journal != nil || g.NoJournal {
		return g.journal, nil
	}
	opened, err := journal.Open(g.Environ, g.Secrets...)
	if err != nil {
		return nil, err
	}
	opened.Observing = !g.Enforce
	g.journal = opened
	return opened, nil
}

// JournalError says why the journal can't be opened.
func (g *Gate) JournalError() error {
	_, err := g.openJournal()
	return err
}

// CheckJournal reports a journal that can't be opened, without waiting for an entry to fail.
func (g *Gate) CheckJournal() { g.ReportLoss(g.JournalError()) }

// Prepare does the slow part of the first entry ahead of time.
func (g *Gate) Prepare() {
	if opened, _ := g.openJournal(); opened != nil { // the first entry reports a failure
		opened.Prepare()
	}
}

// Close closes the journal.
func (g *Gate) Close() {
	g.opening.Lock()
	defer g.opening.Unlock()
	if g.journal != nil {
		g.journal.Close()
	}
}

// Pass records a ruling, after the wait for an approval that it may ask
// for. It returns why the call must not go on, if it must not.
func (g *Gate) Pass(ctx context.Context, ruling Ruling) (refusal string) {
	if ruling.Decision == journal.Ask {
		ruling.AskApproval()
		if refusal := g.Request(ruling); refusal != "" {
			return refusal
		}
		ruling = g.Settle(ruling, g.Wait(ctx, ruling, func(string) {}))
	}
	return g.Record(ruling)
}

// Record journals a decision. It returns why the call must not go on, if it must not.
func (g *Gate) Record(ruling Ruling) (refusal string) {
	// A decision that comes while an approval is still awaited ends that wait.
	if ruling.AwaitsApproval() {
		ruling.Approval = &journal.Receipt{ID: ruling.Approval.ID, State: journal.Cancelled}
	}
	usesApproval := ruling.Approval != nil && ruling.Decision != journal.Deny
	err := g.write(ruling.Entry, usesApproval || !g.SyncLater)
	switch {
	case ruling.Decision == journal.Deny:
		return ruling.Refusal()
	case err != nil && (g.Enforce || usesApproval):
		return g.unrecorded(err)
	}
	return ""
}

func (g *Gate) unrecorded(cause error) string {
	if g.RefusalsAreTold {
		return BlockedLead + "the call could not be recorded, so it was not run."
	}
	return fmt.Sprintf("%sthe call could not be recorded, so it was not run: %v.", BlockedLead, cause)
}

// Note journals an entry that no call waits for.
func (g *Gate) Note(entry journal.Entry) {
	_ = g.write(entry, false) // it has been reported
}

// Commit journals an entry, and puts it on disk with all before it. Telling the
// operator of a failure is left to the caller.
func (g *Gate) Commit(entry journal.Entry) error { return g.add(entry, true) }

// write reports the first failure, and returns each.
func (g *Gate) write(entry journal.Entry, sync bool) error {
	err := g.add(entry, sync)
	g.ReportLoss(err)
	return err
}

func (g *Gate) add(entry journal.Entry, sync bool) error {
	entry.Surface, entry.Run = g.Surface, g.Run
	opened, err := g.openJournal()
	switch {
	case opened == nil:
		return err
	case sync:
		return opened.Commit(entry)
	}
	return opened.Append(entry)
}

// ReportLoss tells of the first entry that could not be written, and of no other.
func (g *Gate) ReportLoss(cause error) {
	if cause != nil {
		g.firstLoss.Do(func() { g.Unrecorded(cause) })
	}
}
