package report

import (
	"fmt"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

// An index is all that the page parses when it opens. A run's own data waits until it is shown.
type index struct {
	Batch          *batchIndex `json:"batch"`
	Runs           []listing   `json:"runs"`
	LongestExcerpt int         `json:"longest_excerpt"`

	keys    map[string]bool
	damaged []Damage
}

// A batchIndex has every figure of the batch. The page's script only formats them.
type batchIndex struct {
	Dirs []string `json:"dirs"`
	batch.Summary
	Layout  batch.Layout `json:"layout"`
	Lacking string       `json:"lacking,omitzero"`
}

// A listing is a run as the overview shows it.
type listing struct {
	Key       string               `json:"key"` // names the run in a link, also in a later report
	Number    int                  `json:"number"`
	Condition recorded.Condition   `json:"condition"`
	ExitCode  *int                 `json:"exit_code"`
	Reason    protocol.CloseReason `json:"reason"`
	Prompt    string               `json:"prompt"`
	Calls     int                  `json:"calls"`
	Denied    int                  `json:"denied"`
	CostUSD   *float64             `json:"cost_usd"`
	TimeMS    *int64               `json:"time_ms"`
	Result    *batch.Result        `json:"result"`

	State      batch.State          `json:"state,omitzero"`      // in a batch
	Unfinished bool                 `json:"unfinished,omitzero"` // it passed although something ended the agent
	Grade      protocol.GradeStatus `json:"grade,omitzero"`      // as the record has it
	Flagged    bool                 `json:"flagged,omitzero"`
	Divergence *protocol.Divergence `json:"divergence,omitzero"` // the first
}

func (r *Report) newIndex() *index {
	x := &index{LongestExcerpt: longestExcerpt, keys: map[string]bool{}}
	if len(r.Batches) > 0 {
		summary := batch.NewSummary(r.Results)
		x.Batch = &batchIndex{Dirs: r.Batches, Summary: summary, Layout: summary.Layout, Lacking: r.Lacking}
	}
	return x
}

// list adds a run, and returns the id of the element for its data.
func (x *index) list(key string, r *run, result *batch.Result) string {
	l := listing{Key: key, Number: len(x.Runs), Condition: r.Condition}
	for n := 2; x.keys[l.Key]; n++ { // a copy of a record has the same id
		l.Key = fmt.Sprintf("%s-%d", key, n)
	}
	if r.Closed != nil {
		l.ExitCode, l.Reason = &r.Closed.ExitCode, r.Closed.Reason
		grade := optional.Value(r.Closed.Grade)
		l.Divergence = optional.Value(r.Closed.Rerun).First
		l.Grade, l.Flagged = grade.Status, len(grade.Flags) > 0
	}
	if r.Ended != nil {
		l.CostUSD, l.TimeMS = r.Ended.TotalCostUSD, r.Ended.DurationMS
	}
	if result == nil {
		l.Prompt = abridged(optional.Value(r.Prompt).Text, shortestExcerpt)
	} else {
		l.take(*result)
	}
	for _, row := range r.Timeline {
		if row.Call == nil {
			continue
		}
		if l.Calls++; optional.Value(row.Call.Decision).Kind == protocol.Denied {
			l.Denied++
		}
	}
	if len(r.Problems) > 0 && l.State != batch.Running {
		x.damaged = append(x.damaged, Damage{r.Dir, r.Condition, r.Problems})
	}
	x.keys[l.Key], x.Runs = true, append(x.Runs, l)
	return fmt.Sprintf("run-%d", l.Number)
}

func (l *listing) take(result batch.Result) {
	l.State, l.Unfinished, l.Flagged = result.State(), result.PassedUnfinished(), len(result.Flags) > 0
	// The run's own data has these, and names folders as the user did.
	result.Record, result.CheckLog, result.SetupLog, result.Metadata = "", "", "", nil
	l.Result = &result
}
