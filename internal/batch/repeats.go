package batch

// A PassK says how a variant fares when a task is tried K times. Each rate is a mean over tasks.
type PassK struct {
	K       int     `json:"k"`
	Any     float64 `json:"pass_at_k"`  // at least one of the tries passes
	All     float64 `json:"pass_hat_k"` // all of them do
	Tasks   int     `json:"tasks"`      // that have K judged runs or more
	LeftOut int     `json:"left_out"`   // runs that were not judged, or are of another task
}

// passKs gives the figures for 2, 5, 10, 20, 50 and so on tries, and last for the most that any task had.
func passKs(tasks byTask, runs, most int) (all []PassK) {
	add := func(k int) {
		if figures := passK(tasks, runs, k); figures.Tasks > 0 {
			all = append(all, figures)
		}
	}
	for scale := 1; scale < most; scale *= 10 {
		for _, k := range []int{2 * scale, 5 * scale, 10 * scale} {
			if k < most {
				add(k)
			}
		}
	}
	if most > 1 {
		add(most)
	}
	return all
}

func passK(tasks byTask, runs, k int) PassK {
	var anyPass, allPass []float64
	for _, task := range tasks.names() {
		judged, passed := len(tasks[task]), tasks.passed(task)
		if judged >= k {
			runs -= judged
			anyPass = append(anyPass, 1-allAmong(judged-passed, judged, k))
			allPass = append(allPass, allAmong(passed, judged, k))
		}
	}
	return PassK{K: k, Any: mean(anyPass), All: mean(allPass), Tasks: len(anyPass), LeftOut: runs}
}

// allAmong is the chance that k runs, drawn from n with none put back, are all among a given few.
func allAmong(few, n, k int) float64 {
	if few < k {
		return 0
	}
	chance := 1.0
	for drawn := range k {
		chance *= float64(few-drawn) / float64(n-drawn)
	}
	return chance
}
