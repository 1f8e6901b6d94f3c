// Package runlist sums up past runs, a line each.
package runlist

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

// A Row is one run. A nil is an unknown.
type Row struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started,omitzero"`
	Kind    string    `json:"kind"`
	Prompt  string    `json:"prompt"` // or a session's first message
	Running bool      `json:"running"`
	// Outcome is how it ended, in a word or two.
	Outcome  string   `json:"outcome"`
	ExitCode *int     `json:"exit_code"`
	CostUSD  *float64 `json:"cost_usd"`
	// CostIsPartial says that a turn has no cost on record, as when it was cut off.
	CostIsPartial bool `json:"cost_is_partial"`
	recorded.Folder
}

// Read sums up the record in dir, whatever its condition.
func Read(dir string) Row {
	row := Row{Running: record.BeingWritten(dir), Folder: recorded.Open(dir)}
	if plan := row.Plan(); plan != nil {
		row.ID, row.Kind, row.Prompt = plan.Run, plan.Adapter, plan.Prompt
	}
	var closed *protocol.StreamClosed
	row.Events(func(event protocol.Event, _ int) {
		row.ID = cmp.Or(row.ID, event.Run)
		switch e := event.Payload.(type) {
		case *protocol.Injection:
			if e.Origin == "embedder" {
				row.Prompt = cmp.Or(row.Prompt, e.Text)
			}
		case *protocol.TurnStarted:
			row.CostIsPartial = true
		case *protocol.TurnEnded:
			row.CostIsPartial = false
			row.CostUSD = optional.SumReported(row.CostUSD, e.CostUSD)
		case *protocol.SessionEnded:
			row.CostUSD = cmp.Or(e.TotalCostUSD, row.CostUSD)
		case *protocol.StreamClosed:
			closed, row.ExitCode = e, &e.ExitCode
		}
	})
	row.Started, row.Outcome = history.StartOf(row.ID), row.outcome(closed)
	return row
}

func (r *Row) outcome(closed *protocol.StreamClosed) string {
	switch {
	case r.Running:
		return "running"
	case r.Condition != recorded.Whole || closed == nil:
		return strings.ReplaceAll(string(r.Condition), "_", " ")
	case closed.ExitCode == protocol.ExitGap:
		return "not isolated"
	case closed.ExitCode == protocol.ExitRefused:
		return "refused"
	case closed.ExitCode == protocol.ExitUnknown:
		return "unknown"
	case closed.Reason == protocol.SteerHalt:
		return "halted"
	case closed.Reason == protocol.Budget:
		return "over a limit"
	case closed.Reason != protocol.Completed:
		return string(closed.Reason)
	case closed.Grade != nil && closed.Grade.Status != protocol.GradePassed:
		return "check " + strings.ReplaceAll(string(closed.Grade.Status), "_", " ")
	case closed.Rerun != nil && closed.Rerun.First != nil:
		return "diverged"
	case closed.ExitCode == protocol.ExitCondition:
		return "had a denial"
	case closed.Grade != nil:
		return "check passed"
	}
	return "completed"
}

func (r *Row) cost() string {
	switch {
	case r.CostUSD == nil:
		return "-"
	case r.CostIsPartial:
		return fmt.Sprintf("$%.4f+", *r.CostUSD)
	}
	return fmt.Sprintf("$%.4f", *r.CostUSD)
}

// Print writes a table, with the times in this machine's zone.
func Print(w io.Writer, rows []Row) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTARTED\tOUTCOME\tCOST\tPROMPT")
	for _, row := range rows {
		prompt := text.Line(strings.Join(strings.Fields(row.Prompt), " "), 50)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", text.Line(row.ID, 40), row.Started.Local().Format("2006-01-02 15:04"),
			text.Line(row.Outcome, 20), row.cost(), cmp.Or(prompt, "-"))
	}
	return table.Flush()
}
