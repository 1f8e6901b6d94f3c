package batch

import (
	"math"
	"slices"
)

// A PassRate is the mean over tasks of each one's share of passes, from 0 to 1,
// with its 95% confidence interval.
type PassRate struct {
	Rate    float64 `json:"rate"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Tasks   int     `json:"tasks"`    // that have a judged run
	LeftOut int     `json:"left_out"` // runs that were not judged
	// Uneven says that the tasks differ in their number of judged runs, so that Rate need not be passes over runs.
	Uneven bool `json:"uneven"`
}

// An Estimate is a mean over tasks, with its 95% confidence interval if the tasks give one.
type Estimate struct {
	Mean float64  `json:"mean"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

const z95 = 1.959963984540054

func passRate(results []*Result) *PassRate {
	tasks := judgedByTask(results)
	if len(tasks) == 0 {
		return nil
	}
	judged, most := 0, 0
	for _, runs := range tasks {
		judged += len(runs)
		most = max(most, len(runs))
	}
	shares := tasks.means(Result.outcome)
	rate := &PassRate{Rate: mean(shares), Tasks: len(tasks), LeftOut: len(results) - judged}
	rate.Uneven = judged < most*len(tasks)
	rate.Low, rate.High = wilson(rate.Rate, effectiveSize(shares, judged))
	return rate
}

// estimate gives Student's interval. Values that are all alike get none, since
// its width of zero would claim a certainty that they don't give.
func estimate(values []float64) *Estimate {
	e := &Estimate{Mean: mean(values)}
	if len(values) == 0 || !finite(e.Mean) {
		return nil
	}
	if alike(slices.Min(values), slices.Max(values)) {
		return e
	}
	reach := studentT(len(values)-1) * math.Sqrt(varianceOfMean(values))
	if finite(reach) {
		e.Low, e.High = new(e.Mean-reach), new(e.Mean+reach)
	}
	return e
}

// effectiveSize is the number of independent runs that would tell as much.
// Repeats of a task tend to agree, so it lies between the number of tasks and
// the number of runs, and the spread between the tasks says where.
func effectiveSize(shares []float64, runs int) float64 {
	tasks, rate := float64(len(shares)), mean(shares)
	if tasks < 2 || rate == 0 || rate == 1 {
		return tasks // nothing shows that repeats differ
	}
	size := min(rate*(1-rate)/varianceOfMean(shares), float64(runs))
	// The spread is itself an estimate, and a poor one from few tasks.
	return max(size*math.Pow(z95/studentT(len(shares)-1), 2), tasks)
}

// studentT is the 97.5th percentile, by its series in 1/freedom where that is within 0.0003.
func studentT(freedom int) float64 {
	if few := []float64{12.706205, 4.302653, 3.182446, 2.776445}; freedom <= len(few) {
		return few[freedom-1]
	}
	n := float64(freedom)
	return z95 + (2.37227+(2.82250+(2.55585+1.58953/n)/n)/n)/n
}

func wilson(rate, size float64) (low, high float64) {
	pull := z95 * z95 / size
	centre := (rate + pull/2) / (1 + pull)
	reach := math.Sqrt(pull*rate*(1-rate)+pull*pull/4) / (1 + pull)
	return min(max(centre-reach, 0), rate), max(min(centre+reach, 1), rate)
}

func mean(values []float64) float64 {
	var sum, shares float64
	count := float64(max(len(values), 1))
	for _, value := range values {
		sum += value
		shares += value / count
	}
	if !finite(sum) { // a check may write any number as its score
		return shares
	}
	return sum / count
}

func squaredDeviations(values []float64) (sum float64) {
	centre := mean(values)
	for _, value := range values {
		sum += (value - centre) * (value - centre)
	}
	return sum
}

func varianceOfMean(values []float64) float64 {
	count := float64(len(values))
	return squaredDeviations(values) / (count - 1) / count
}

// alike overlooks what rounding does to a sum.
func alike(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(math.Abs(a), math.Abs(b)) }

func finite(value float64) bool { return !math.IsInf(value, 0) && !math.IsNaN(value) }
