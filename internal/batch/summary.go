package batch

import (
	"slices"

	"github.com/metaharness/metaharness/protocol"
)

// A VariantSummary is one row of the table.
type VariantSummary struct {
	Variant  string         `json:"variant"`
	Runs     int            `json:"runs"`
	Counts   map[Status]int `json:"counts"`    // has every status
	PassRate *PassRate      `json:"pass_rate"` // nil when no run was judged

	CostUSD  float64 `json:"cost_usd"` // in all, failed attempts included
	Unpriced int     `json:"unpriced"` // runs with a record and no reported cost
	// MeanCostUSD and MedianSeconds are those of a judged run.
	MeanCostUSD   *float64 `json:"mean_cost_usd"`
	MedianSeconds *float64 `json:"median_seconds"`
	Seconds       float64  `json:"seconds"` // in all

	Denials int                      `json:"denials"`
	Floors  map[protocol.Verdict]int `json:"floors"`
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
	for i, name := range names {
		rows[i] = summarize(name, byVariant[name])
	}
	return rows
}

func summarize(variant string, results []*Result) VariantSummary {
	row := VariantSummary{Variant: variant, Runs: len(results), Counts: map[Status]int{}, Floors: map[protocol.Verdict]int{}}
	for _, status := range Statuses() {
		row.Counts[status] = 0
	}
	var costs, times []float64
	for _, r := range results {
		row.Counts[r.Status]++
		row.Seconds += r.Seconds
		row.Denials += r.Denials
		if r.Floor != nil {
			row.Floors[*r.Floor]++
		}
		if r.CostUSD != nil {
			row.CostUSD += *r.CostUSD
		} else if r.Record != "" {
			row.Unpriced++
		}
		if r.Status.Judged() {
			if times = append(times, r.Seconds); r.CostUSD != nil {
				costs = append(costs, *r.CostUSD)
			}
		}
	}
	row.PassRate = passRate(results)
	if len(costs) > 0 {
		row.MeanCostUSD = new(mean(costs))
	}
	if n := len(times); n > 0 {
		slices.Sort(times)
		row.MedianSeconds = new((times[(n-1)/2] + times[n/2]) / 2)
	}
	return row
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
