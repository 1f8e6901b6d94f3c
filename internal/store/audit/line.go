package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// Line is an entry for a person, on one inert line.
func Line(e journal.Entry) string {
	return text.Line(fmt.Sprintf("%5d  %s  %-5s  %s", e.Seq, e.At.Local().Format(time.DateTime), e.Surface, gist(e)), 400)
}

func gist(e journal.Entry) string {
	switch e.Kind {
	case journal.Decided:
		return fmt.Sprintf("%-9s %s%s", e.Decision, text.Line(Call(e.Asked), 160), notes(verdictOf(e), deciderOf(e)))
	case journal.Approval:
		if e.Approval != nil {
			return fmt.Sprintf("%-9s %s%s", e.Approval.State, text.Line(Call(e.Asked), 160), notes(verdictOf(e), "approval "+e.Approval.ID, e.Detail))
		}
	case journal.Returned:
		return fmt.Sprintf("%-9s %s%s", outcomeOf(e), cmp.Or(e.Tool, e.Resource), notes(verdictOf(e), e.Detail))
	case journal.Closed:
		return fmt.Sprintf("%-9s run %s%s", outcomeOf(e), e.Run, notes(e.Detail, e.Record))
	case journal.Rotated:
		if e.Rotation != nil {
			return fmt.Sprintf("%-9s %s%s", e.Kind, Rotation(*e.Rotation), notes(lossesOf(*e.Rotation)...))
		}
	case journal.Pruned:
		if e.Pruning != nil {
			return fmt.Sprintf("%-9s %s", e.Kind, Pruning(*e.Pruning))
		}
	}
	return strings.TrimSpace(fmt.Sprintf("%-9s %s %s", e.Kind, e.Event, Call(e.Asked))) + notes(verdictOf(e), e.Detail)
}

// Call is what was asked, whole and not yet inert.
func Call(asked journal.Asked) string {
	what := cmp.Or(asked.Command, shell.Join(asked.Argv), string(asked.Input), strings.Join(asked.Paths, " "))
	return strings.TrimSpace(asked.Tool + " " + what)
}

func notes(all ...string) string {
	joined := text.Clauses(all...)
	if joined == "" {
		return ""
	}
	return "  (" + joined + ")"
}

func verdictOf(e journal.Entry) string {
	if len(e.Findings) == 0 {
		return ""
	}
	words := string(e.Verdict) + " " + e.Findings.Deciding().Codes()
	if e.Verdict.Stops() && e.Enforced != nil && !*e.Enforced {
		words += ", not enforced"
	}
	return words
}

func deciderOf(e journal.Entry) string {
	switch {
	case e.Approval != nil:
		return strings.TrimSuffix(fmt.Sprintf("approval %s %s by %s", e.Approval.ID, e.Approval.State, e.By), " by ")
	case e.Decision == journal.Deny && !e.Verdict.Stops():
		return "by the " + string(e.DecidedBy)
	}
	return ""
}

func outcomeOf(e journal.Entry) string {
	switch o := e.Outcome; {
	case o == nil:
		return "unknown"
	case o.ExitCode != nil:
		return fmt.Sprintf("exit %d", *o.ExitCode)
	case o.Failed:
		return "failed"
	}
	return "done"
}
