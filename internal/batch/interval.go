package batch

import (
	"maps"
	"math"
	"slices"
)

// A PassRate is the mean over tasks of each one's share of passes, from 0 to 1,
// with its 95% confidence interval.
type PassRate struct {
	Rate  float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Tasks int     `json:"tasks"` // that have a judged run
}

const z95 = 1.959963984540054

func passRate(results []*Result) *PassRate {
	outcomes := map[string][]float64{}
	runs := 0
	for _, r := range results {
		if !r.Status.Judged() {
			continue
		}
		outcome := 0.0
		if r.Status == Passed {
			outcome = 1
		}
		outcomes[r.Task] = append(outcomes[r.Task], outcome)
		runs++
	}
	if runs == 0 {
		return nil
	}
	var shares []float64
	for _, task := range slices.Sorted(maps.Keys(outcomes)) { // the same sum however shards are merged
		shares = append(shares, mean(outcomes[task]))
	}
	rate := &PassRate{Rate: mean(shares), Tasks: len(shares)}
	rate.Low, rate.High = wilson(rate.Rate, effectiveSize(shares, runs))
	return rate
}

// effectiveSize is the number of independent runs that would tell as much.
// Repeats of a task tend to agree, so it lies between the number of tasks and
// the number of runs, and the spread between the tasks says where.
func effectiveSize(shares []float64, runs int) float64 {
	tasks, rate := float64(len(shares)), mean(shares)
	if tasks < 2 || rate == 0 || rate == 1 {
		return tasks // nothing shows that repeats differ
	}
	var squares float64
	for _, share := range shares {
		squares += (share - rate) * (share - rate)
	}
	variance := squares / (tasks - 1) / tasks
	size := min(rate*(1-rate)/variance, float64(runs))
	// The spread is itself an estimate, and a poor one from few tasks.
	return max(size*math.Pow(z95/studentT(tasks-1), 2), tasks)
}

// studentT is the 97.5th percentile, by its series in 1/freedom.
func studentT(freedom float64) float64 {
	return z95 + (2.37227+(2.82250+(2.55585+1.58953/freedom)/freedom)/freedom)/freedom
}

func wilson(rate, size float64) (low, high float64) {
	pull := z95 * z95 / size
	centre := (rate + pull/2) / (1 + pull)
	reach := math.Sqrt(pull*rate*(1-rate)+pull*pull/4) / (1 + pull)
	return min(max(centre-reach, 0), rate), max(min(centre+reach, 1), rate)
}
