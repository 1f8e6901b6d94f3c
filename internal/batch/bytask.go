package batch

import (
	"maps"
	"slices"
)

// byTask has the judged runs of each task that has any. Every statistic takes
// the task as its unit, since repeats of one task are not independent.
type byTask map[string][]*Result

func judgedByTask(results []*Result) byTask {
	tasks := byTask{}
	for _, r := range results {
		if r.Status.Judged() {
			tasks[r.Task] = append(tasks[r.Task], r)
		}
	}
	for _, runs := range tasks {
		slices.SortStableFunc(runs, func(a, b *Result) int { return a.Repeat - b.Repeat })
	}
	return tasks
}

// names are sorted, as each task's runs are, so that a sum is the same however shards are merged.
func (t byTask) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t byTask) passed(task string) (count int) {
	for _, r := range t[task] {
		if r.Status == Passed {
			count++
		}
	}
	return count
}

func (t byTask) mean(task string, of func(Result) float64) float64 {
	values := make([]float64, len(t[task]))
	for i, r := range t[task] {
		values[i] = of(*r)
	}
	return mean(values)
}

// means has one for each task.
func (t byTask) means(of func(Result) float64) (means []float64) {
	for _, task := range t.names() {
		means = append(means, t.mean(task, of))
	}
	return means
}
