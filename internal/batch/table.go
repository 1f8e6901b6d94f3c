package batch

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// With more variants than this, each is set only against the first.
const mostVariantsPaired = 4

// PrintTable prints a row for each variant, then the comparisons that say
// something, and last the runs that a reader should look at.
func PrintTable(w io.Writer, results []Result) error {
	s := NewSummary(results)
	parts := []string{s.variantsTable(), s.repeatsTable(), s.differencesTable(), s.tagsTable(), s.notes(results)}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

// A column is left out unless it is shown.
type column[Row any] struct {
	title string
	shown bool
	cell  func(Row) string
}

func layOut[Row any](rows []Row, columns []column[Row]) string {
	columns = slices.DeleteFunc(columns, func(c column[Row]) bool { return !c.shown })
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(cell func(column[Row]) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = text.Line(cell(c), 200)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line(func(c column[Row]) string { return c.title })
	for _, row := range rows {
		line(func(c column[Row]) string { return c.cell(row) })
	}
	_ = table.Flush() // a Builder takes everything
	return out.String()
}

func (s Summary) variantsTable() string {
	type row = VariantSummary
	columns := []column[row]{
		{"variant", true, func(r row) string { return r.Variant }},
		{"pass rate (95%)", true, func(r row) string { return rateCell(r.PassRate, r.Runs) }},
		{"mean score (95%)", s.Layout.Scores, func(r row) string { return scoreCell(r.MeanScore, "%.4g") }},
	}
	for _, state := range s.Layout.States {
		columns = append(columns, column[row]{string(state), true, func(r row) string { return r.countCell(state) }})
	}
	return layOut(s.Variants, append(columns, []column[row]{
		{"flagged", s.Total.Flagged > 0, func(r row) string { return strconv.Itoa(r.Flagged) }},
		{"diverged", s.Total.Reruns > 0, func(r row) string { return fmt.Sprintf("%d of %d", r.Diverged, r.Reruns) }},
		{"cost", true, row.costCell},
		{"superseded", s.Total.SupersededUSD > 0, func(r row) string { return dollars(r.SupersededUSD) }},
		{"time/run", true, row.timeCell},
		{"denials", true, func(r row) string { return strconv.Itoa(r.Denials) }},
		{"floor", true, row.floorCell},
	}...))
}

func (s Summary) repeatsTable() string {
	type row struct {
		variant string
		PassK
	}
	var rows []row
	for _, v := range s.Variants {
		for _, figures := range v.Repeats {
			rows = append(rows, row{v.Variant, figures})
		}
	}
	if len(rows) == 0 {
		return ""
	}
	return layOut(rows, []column[row]{
		{"variant", true, func(r row) string { return r.variant }},
		{"k", true, func(r row) string { return strconv.Itoa(r.K) }},
		{"pass@k", true, func(r row) string { return percent(r.Any) }},
		{"pass^k", true, func(r row) string { return percent(r.All) }},
		{"tasks", true, func(r row) string { return strconv.Itoa(r.Tasks) + leftOut(r.LeftOut) }},
	})
}

func (s Summary) differencesTable() string {
	type row = Difference
	rows := slices.DeleteFunc(slices.Clone(s.Differences), func(r row) bool {
		return len(s.Variants) > mostVariantsPaired && r.Baseline != s.Variants[0].Variant
	})
	var more string
	if others := len(s.Differences) - len(rows); others > 0 {
		more = fmt.Sprintf("--json and the report have %s more\n", counted(others, "pair"))
	}
	if len(rows) == 0 {
		return more
	}
	return layOut(rows, []column[row]{
		{"variant", true, func(r row) string { return r.Variant }},
		{"against", true, func(r row) string { return r.Baseline }},
		{"pass rate difference (95%)", true, row.rateCell},
		{"score difference (95%)", s.Layout.Scores, func(r row) string { return scoreCell(r.Score, "%+.4g") }},
		{"tasks", true, func(r row) string { return strconv.Itoa(r.Tasks) }},
		{"better", true, func(r row) string { return strconv.Itoa(r.Better) }},
		{"worse", true, func(r row) string { return strconv.Itoa(r.Worse) }},
	}) + more
}

func (s Summary) tagsTable() string {
	if !s.Layout.Tags {
		return ""
	}
	type row = TagSummary
	return layOut(s.Tags, []column[row]{
		{"tag", true, func(r row) string { return r.Tag }},
		{"variant", len(s.Variants) > 1, func(r row) string { return r.Variant }},
		{"pass rate (95%)", true, func(r row) string { return rateCell(r.PassRate, r.Runs) }},
		{"mean score (95%)", s.Layout.Scores, func(r row) string { return scoreCell(r.MeanScore, "%.4g") }},
		{"tasks", true, func(r row) string { return strconv.Itoa(optional.Value(r.PassRate).Tasks) }},
	})
}

func rateCell(rate *PassRate, runs int) string {
	if rate == nil {
		return "-" + leftOut(runs)
	}
	return fmt.Sprintf("%s (%.0f-%.0f)%s", percent(rate.Rate), 100*rate.Low, 100*rate.High, leftOut(rate.LeftOut))
}

func (d Difference) rateCell() string {
	rate := d.PassRate
	points := fmt.Sprintf("%+.1f points (%+.1f to %+.1f)", 100*rate.Mean, 100**rate.Low, 100**rate.High)
	return points + leftOut(d.LeftOut)
}

func scoreCell(score *Estimate, format string) string {
	switch {
	case score == nil:
		return "-"
	case score.Low == nil:
		return fmt.Sprintf(format, score.Mean)
	}
	return fmt.Sprintf(format+" ("+format+" to "+format+")", score.Mean, *score.Low, *score.High)
}

func (t Tally) countCell(state State) string {
	if state == State(Passed) && t.PassedUnfinished > 0 {
		return fmt.Sprintf("%d (%d unfinished)", t.States[state], t.PassedUnfinished)
	}
	return strconv.Itoa(t.States[state])
}

func (t Tally) costCell() string {
	switch {
	case t.Unpriced == 0:
		return dollars(t.CostUSD)
	case t.CostUSD == 0:
		return "unknown"
	}
	return dollars(t.CostUSD) + "+"
}

func (row VariantSummary) timeCell() string {
	if row.MedianSeconds == nil {
		return "-"
	}
	return time.Duration(*row.MedianSeconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}

func (t Tally) floorCell() string {
	var parts []string
	for _, verdict := range []protocol.Verdict{protocol.OK, protocol.Gap, protocol.Unknown} {
		if count := t.Floors[verdict]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	if parts == nil {
		return "-"
	}
	return strings.Join(parts, ", ")
}

// notes qualify the figures, and give the first run of each kind that they leave out or that is in doubt.
func (s Summary) notes(results []Result) string {
	var lines strings.Builder
	if s.Going {
		lines.WriteString("the batch is still going, so these figures will change\n")
	}
	if slices.ContainsFunc(s.Variants, func(v VariantSummary) bool { return optional.Value(v.PassRate).Uneven }) {
		lines.WriteString("tasks have unequal numbers of judged runs; each task counts once, by its share of passes\n")
	}
	first := func(kind string, is func(Result) bool) {
		if i := slices.IndexFunc(results, is); i >= 0 {
			fmt.Fprintf(&lines, "first %s: %s\n", kind, results[i].describe())
		}
	}
	for _, state := range s.Layout.States {
		if !Status(state).carriedOut() && state != Running && state != Waiting {
			first(string(state), func(r Result) bool { return r.State() == state })
		}
	}
	first("unfinished pass", Result.PassedUnfinished)
	first("flagged", Result.flagged)
	if i := slices.IndexFunc(results, Result.Diverged); i >= 0 {
		r := results[i]
		fmt.Fprintln(&lines, text.Line(fmt.Sprintf("first diverged: %s (%s): %s", r.name(), r.Variant, r.Rerun.First.Detail), 600))
	}
	return lines.String()
}
