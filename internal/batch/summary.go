package batch

import (
	"maps"
	"slices"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// A Summary has every figure that the table, the JSON and the report show of a batch.
type Summary struct {
	Going         bool             `json:"going"` // a batch is still at work in one of the folders
	Total         Tally            `json:"total"`
	Tasks         int              `json:"tasks"`
	Variants      []VariantSummary `json:"variants"`
	Differences   []Difference     `json:"differences"`
	Disagreements []Disagreement   `json:"disagreements"`
	Tags          []TagSummary     `json:"tags"`

	Layout Layout `json:"-"`
}

// A Layout says which of the optional columns and sections have something to say.
type Layout struct {
	States []State `json:"states"`
	Scores bool    `json:"scores"` // some score is not just 1 for a pass and 0 for a failure
	Tags   bool    `json:"tags"`   // some tag sets runs apart
}

// A Tally counts and adds up some runs.
type Tally struct {
	Runs    int            `json:"runs"`
	Counts  map[Status]int `json:"counts"` // has every status
	States  map[State]int  `json:"states"` // has those that occur
	Judged  int            `json:"judged"`
	LeftOut int            `json:"left_out"` // of every rate and mean

	Flagged          int `json:"flagged"`
	PassedUnfinished int `json:"passed_unfinished"`

	Reruns   int `json:"reruns,omitzero"`
	Diverged int `json:"diverged,omitzero"` // of those

	CostUSD       float64 `json:"cost_usd"` // in all, failed attempts included
	Unpriced      int     `json:"unpriced"` // runs that may have cost more than they say
	SupersededUSD float64 `json:"superseded_usd"`
	Seconds       float64 `json:"seconds"` // in all

	Denials int                      `json:"denials"`
	Floors  map[protocol.Verdict]int `json:"floors"`
}

// A VariantSummary is one row of the table.
type VariantSummary struct {
	Variant string `json:"variant"`
	Tally

	// These are nil when no run was judged.
	PassRate  *PassRate `json:"pass_rate"`
	MeanScore *Estimate `json:"mean_score"`

	// MeanCostUSD and MedianSeconds are those of a run that was carried out: a judged or an ungraded one.
	MeanCostUSD   *float64 `json:"mean_cost_usd"`
	MedianSeconds *float64 `json:"median_seconds"`
	CarriedOut    int      `json:"carried_out"`
	Priced        int      `json:"priced"` // those of them that make MeanCostUSD

	Repeats []PassK `json:"repeats"`

	tasks   byTask
	leftOut map[string]int // by task
}

// A TagSummary is how a variant did on the tasks that have a tag.
type TagSummary struct {
	Tag       string    `json:"tag"`
	Variant   string    `json:"variant"`
	Runs      int       `json:"runs"`
	PassRate  *PassRate `json:"pass_rate"`
	MeanScore *Estimate `json:"mean_score"`
}

// NewSummary works out the figures.
func NewSummary(results []Result) Summary {
	s := Summary{Variants: Summarize(results), Total: newTally()}
	var tasks []string
	seen := map[string]bool{}
	for i, r := range results {
		s.Total.add(&results[i])
		s.Going = s.Going || r.Live
		s.Layout.Scores = s.Layout.Scores || r.hasOwnScore()
		if !seen[r.Task] {
			seen[r.Task] = true
			tasks = append(tasks, r.Task)
		}
	}
	s.Tasks = len(tasks)
	s.Differences = differences(s.Variants)
	s.Disagreements = disagreements(tasks, s.Variants)
	s.Tags, s.Layout.Tags = summarizeTags(results, s.Variants)
	s.Layout.States = slices.DeleteFunc(States(), func(state State) bool {
		return !Status(state).Judged() && s.Total.States[state] == 0
	})
	return s
}

// Summarize gives a row for each variant, in the order in which they first appear.
func Summarize(results []Result) []VariantSummary {
	var names []string
	byVariant := map[string][]*Result{}
	for i, r := range results {
		if byVariant[r.Variant] == nil {
			names = append(names, r.Variant)
		}
		byVariant[r.Variant] = append(byVariant[r.Variant], &results[i])
	}
	rows := make([]VariantSummary, len(names))
	mostRepeats := 0
	for i, name := range names {
		rows[i] = summarize(name, byVariant[name])
		for _, runs := range rows[i].tasks {
			mostRepeats = max(mostRepeats, len(runs))
		}
	}
	for i, row := range rows {
		rows[i].Repeats = passKs(row.tasks, row.Runs, mostRepeats)
	}
	return rows
}

func summarize(variant string, results []*Result) VariantSummary {
	row := VariantSummary{Variant: variant, Tally: newTally(), tasks: judgedByTask(results), leftOut: map[string]int{}}
	var costs, times []float64
	for _, r := range results {
		row.add(r)
		if !r.Status.Judged() {
			row.leftOut[r.Task]++
		}
		if !r.Status.carriedOut() {
			continue
		}
		times = append(times, r.Seconds)
		if r.CostUSD != nil {
			costs = append(costs, *r.CostUSD)
		}
	}
	row.PassRate = passRate(results)
	row.MeanScore = estimate(row.tasks.means(Result.Points))
	row.CarriedOut, row.Priced = len(times), len(costs)
	if len(costs) > 0 {
		row.MeanCostUSD = new(mean(costs))
	}
	if n := len(times); n > 0 {
		slices.Sort(times)
		row.MedianSeconds = new((times[(n-1)/2] + times[n/2]) / 2)
	}
	return row
}

func newTally() Tally {
	t := Tally{Counts: map[Status]int{}, States: map[State]int{}, Floors: map[protocol.Verdict]int{}}
	for _, status := range Statuses() {
		t.Counts[status] = 0
	}
	return t
}

func (t *Tally) add(r *Result) {
	t.Runs++
	t.Counts[r.Status]++
	t.States[r.State()]++
	if r.Status.Judged() {
		t.Judged++
	} else {
		t.LeftOut++
	}
	if r.flagged() {
		t.Flagged++
	}
	if r.PassedUnfinished() {
		t.PassedUnfinished++
	}
	if r.Rerun != nil {
		t.Reruns++
	}
	if r.Diverged() {
		t.Diverged++
	}
	if r.unpriced() {
		t.Unpriced++
	}
	if r.Floor != nil {
		t.Floors[*r.Floor]++
	}
	t.CostUSD += optional.Value(r.CostUSD)
	t.SupersededUSD += r.SupersededUSD
	t.Seconds += r.Seconds
	t.Denials += r.Denials
}

// summarizeTags also reports whether some tag is not on every run.
func summarizeTags(results []Result, variants []VariantSummary) (rows []TagSummary, telling bool) {
	tagged := map[string]map[string][]*Result{}
	for i, r := range results {
		for _, tag := range slices.Compact(slices.Sorted(slices.Values(r.Tags))) {
			if tagged[tag] == nil {
				tagged[tag] = map[string][]*Result{}
			}
			tagged[tag][r.Variant] = append(tagged[tag][r.Variant], &results[i])
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(tagged)) {
		for _, variant := range variants {
			runs := tagged[tag][variant.Variant]
			telling = telling || len(runs) < variant.Runs
			if len(runs) > 0 {
				score := estimate(judgedByTask(runs).means(Result.Points))
				rows = append(rows, TagSummary{tag, variant.Variant, len(runs), passRate(runs), score})
			}
		}
	}
	return rows, telling
}
