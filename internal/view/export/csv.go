package export

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/export/atif"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

// longestCell is in characters. Spelled out, they still fit the 32,767 that Excel's cells hold.
const longestCell = 4000

// A cell is empty for what nobody reported.
type cell struct{ column, content string }

type row struct {
	cells  []cell
	scores map[string]float64
}

// writeRows puts the named scores last, so that the other columns are the same in every file.
func (e *exporter) writeRows(w io.Writer) error {
	var rows []row
	named := map[string]float64{}
	for _, t := range e.trials {
		e.read(&t, nil)
		if t.isDamaged() || t.folder.Condition == recorded.CutOff {
			e.note(&t, t.damage())
		}
		rows = append(rows, row{t.cells(), t.Scores})
		maps.Copy(named, t.Scores)
	}
	e.outcome.Runs = len(rows)
	names := slices.Sorted(maps.Keys(named))

	var header []string
	for _, c := range (&trial{run: &conversation.Run{}}).cells() {
		header = append(header, c.column)
	}
	for _, name := range names {
		header = append(header, words("score."+name))
	}
	table := [][]string{header}
	for _, r := range rows {
		var line []string
		for _, c := range r.cells {
			line = append(line, c.content)
		}
		for _, name := range names {
			score, has := r.scores[name]
			line = append(line, when(has, decimal(score)))
		}
		table = append(table, line)
	}
	return csv.NewWriter(w).WriteAll(table)
}

func (t *trial) cells() []cell {
	run := t.run
	read := run.ID != ""
	tokens, counted := run.Tokens(), run.Reported != nil
	start, _ := run.Span()
	var flags []string
	for _, flag := range t.Flags {
		flags = append(flags, flag.Code)
	}
	return []cell{
		{"run", words(run.ID)},
		{"task", words(t.Task)},
		{"variant", words(t.Variant)},
		{"repeat", when(t.inBatch, whole(t.Repeat))},
		{"status", words(t.Status)},
		{"score", when(t.Status.Judged(), decimal(t.Points()))},
		{"detail", words(t.Detail)},
		{"flags", words(strings.Join(flags, " "))},
		{"tags", words(strings.Join(t.Tags, " "))},
		{"cause", words(t.Cause)},
		{"exit_code", ifKnown(t.ExitCode, whole)},
		{"floor", ifKnown(t.Floor, words)},
		{"vendor", words(run.Vendor())},
		{"vendor_version", words(run.Version())},
		{"model", words(run.Model())},
		{"started", when(read, atif.Timestamp(start))},
		{"seconds", when(t.Seconds > 0, strconv.FormatFloat(t.Seconds, 'f', 3, 64))},
		{"cost_usd", ifKnown(t.CostUSD, decimal)},
		{"input_tokens", when(counted, whole(tokens.Input))},
		{"cache_read_tokens", when(counted, whole(tokens.CacheRead))},
		{"cache_write_tokens", when(counted, whole(tokens.CacheWrite))},
		{"output_tokens", when(counted, whole(tokens.Output))},
		{"requests", when(read, whole(run.Requests))},
		{"calls", when(read, whole(run.Calls))},
		{"denials", when(read, whole(run.Denials))},
		{"attempts", when(t.inBatch, whole(t.Attempts))},
		{"answer", words(run.Answer)},
		{"condition", words(t.folder.Condition)},
		{"record", words(t.Record)},
	}
}

// formulaStart also looks after a semicolon, where a spreadsheet in much of Europe begins a new cell.
var formulaStart = text.Pattern(`(^|;)([\s\pZ\p{Cf}"]*[-=+@＝＋－＠])`)

// words makes text one line that no spreadsheet computes, by the apostrophe that marks a cell as text.
func words[S ~string](s S) string {
	return formulaStart().ReplaceAllString(text.Line(string(s), longestCell), "$1'$2")
}

func whole[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
func decimal(x float64) string        { return strconv.FormatFloat(x, 'f', -1, 64) }

func when(known bool, content string) string {
	if known {
		return content
	}
	return ""
}

func ifKnown[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}
