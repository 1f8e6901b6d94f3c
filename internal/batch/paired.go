package batch

import (
	"math"
	"slices"
)

// A Difference is a variant less its baseline, task by task, on the tasks that were judged under both.
type Difference struct {
	Variant  string `json:"variant"`
	Baseline string `json:"baseline"`
	Tasks    int    `json:"tasks"`
	LeftOut  int    `json:"left_out"` // runs of the two that were not judged, or are of another task
	// Better and Worse count the tasks on which the variant has the greater share of passes, and the lesser.
	Better int `json:"better"`
	Worse  int `json:"worse"`

	PassRate Estimate  `json:"pass_rate"`
	Score    *Estimate `json:"score"`
	Clear    bool      `json:"clear"` // the interval of PassRate does not hold 0
}

// differences sets each variant against each earlier one with which it has a task in common.
func differences(variants []VariantSummary) (all []Difference) {
	for i, baseline := range variants {
		for _, variant := range variants[i+1:] {
			if d := difference(variant, baseline); d.Tasks > 0 {
				all = append(all, d)
			}
		}
	}
	return all
}

func difference(variant, baseline VariantSummary) Difference {
	d := Difference{Variant: variant.Variant, Baseline: baseline.Variant, LeftOut: variant.Runs + baseline.Runs}
	ours, theirs := variant.tasks, baseline.tasks
	var rates, scores []float64
	for _, task := range ours.names() {
		if theirs[task] == nil {
			continue
		}
		gain := ours.mean(task, Result.outcome) - theirs.mean(task, Result.outcome)
		if gain > 0 {
			d.Better++
		} else if gain < 0 {
			d.Worse++
		}
		rates = append(rates, gain)
		scores = append(scores, ours.mean(task, Result.Points)-theirs.mean(task, Result.Points))
		d.LeftOut -= len(ours[task]) + len(theirs[task])
	}
	d.Tasks, d.PassRate, d.Score = len(rates), rateDifference(rates), estimate(scores)
	d.Clear = *d.PassRate.Low > 0 || *d.PassRate.High < 0
	return d
}

// rateDifference takes its interval as if each side had won one more task outright. Without
// those two, a few tasks that happen to agree would make the difference look certain.
// With one run of each task, this is Bonett and Price's interval for paired proportions.
func rateDifference(gains []float64) Estimate {
	padded := append(slices.Clone(gains), -1, 1)
	centre := mean(padded)
	reach := z95 * math.Sqrt(squaredDeviations(padded)) / float64(len(padded))
	return Estimate{Mean: mean(gains), Low: new(max(centre-reach, -1)), High: new(min(centre+reach, 1))}
}

// A Disagreement is a task on which variants differ in their share of passes, or in their mean score.
type Disagreement struct {
	Task     string     `json:"task"`
	Variants []Standing `json:"variants"` // that have a judged run of it
}

// A Standing is how a variant did on one task.
type Standing struct {
	Variant string  `json:"variant"`
	Passed  int     `json:"passed"`
	Judged  int     `json:"judged"`
	LeftOut int     `json:"left_out"`
	Score   float64 `json:"score"`
}

func disagreements(tasks []string, variants []VariantSummary) (all []Disagreement) {
	for _, task := range tasks {
		var standings []Standing
		for _, v := range variants {
			if judged := len(v.tasks[task]); judged > 0 {
				score := v.tasks.mean(task, Result.Points)
				standings = append(standings, Standing{v.Variant, v.tasks.passed(task), judged, v.leftOut[task], score})
			}
		}
		if slices.ContainsFunc(standings, func(s Standing) bool { return s.differs(standings[0]) }) {
			all = append(all, Disagreement{task, standings})
		}
	}
	return all
}

func (s Standing) differs(other Standing) bool {
	return s.Passed*other.Judged != other.Passed*s.Judged || !alike(s.Score, other.Score)
}
