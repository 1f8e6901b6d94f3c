package batch

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// Whole reports whether every run was carried out with its floor intact.
func Whole(results []Result) bool {
	return !slices.ContainsFunc(results, func(r Result) bool { return !r.Status.Judged() })
}

// PrintTable prints a row for each variant, and then why runs were not judged.
func PrintTable(w io.Writer, results []Result) error {
	rows := Summarize(results)
	// A column for what went wrong appears only when something did.
	columns := slices.DeleteFunc(Statuses(), func(s Status) bool {
		return !s.Judged() && !slices.ContainsFunc(rows, func(row VariantSummary) bool { return row.Counts[s] > 0 })
	})
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "variant\tpass rate (95%)\t")
	for _, status := range columns {
		fmt.Fprintf(table, "%s\t", status)
	}
	fmt.Fprintln(table, "cost\ttime/run\tdenials\tfloor")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t", text.Line(row.Variant, 40), row.rateCell())
		for _, status := range columns {
			fmt.Fprintf(table, "%d\t", row.Counts[status])
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", row.costCell(), row.timeCell(), row.Denials, row.floorCell())
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, causes(results))
	return err
}

func (row VariantSummary) rateCell() string {
	if row.PassRate == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%.0f-%.0f)", 100*row.PassRate.Rate, 100*row.PassRate.Low, 100*row.PassRate.High)
}

func (row VariantSummary) costCell() string {
	switch {
	case row.Unpriced == 0:
		return dollars(row.CostUSD)
	case row.CostUSD == 0:
		return "unknown"
	}
	return dollars(row.CostUSD) + "+"
}

func (row VariantSummary) timeCell() string {
	if row.MedianSeconds == nil {
		return "-"
	}
	return time.Duration(*row.MedianSeconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}

func (row VariantSummary) floorCell() string {
	var parts []string
	for _, verdict := range []protocol.Verdict{protocol.OK, protocol.Gap, protocol.Unknown} {
		if count := row.Floors[verdict]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	if parts == nil {
		return "-"
	}
	return strings.Join(parts, ", ")
}

func dollars(usd float64) string {
	if usd > 0 && usd < 1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// causes gives the first run of each status that is left out of the pass rate.
func causes(results []Result) string {
	var lines strings.Builder
	for _, status := range Statuses() {
		i := slices.IndexFunc(results, func(r Result) bool { return r.Status == status })
		if i >= 0 && !status.Judged() {
			fmt.Fprintf(&lines, "first %s: %s\n", status, results[i].describe())
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "\n" + lines.String()
}

func (r Result) describe() string {
	words := fmt.Sprintf("%s (%s)", r.name(), r.Variant)
	if r.Detail != "" {
		words += ": " + r.Detail
	}
	return text.Line(words, 400)
}
