package batch

import (
	"fmt"
	"io"

	"github.com/metaharness/metaharness/internal/base/text"
)

// StepsFormat tags the JSON of a dry run.
const StepsFormat = "metaharness.steps/1"

// PrintSteps prints a line for each run, and then the counts.
func PrintSteps(w io.Writer, steps []Step) error {
	counts := map[Action]int{}
	for _, step := range steps {
		counts[step.Action]++
	}
	table := layOut(steps, []column[Step]{
		{"action", true, func(s Step) string { return string(s.Action) }},
		{"task", true, func(s Step) string { return s.name() }},
		{"variant", true, func(s Step) string { return s.Variant }},
		{"why", true, func(s Step) string { return s.Why }},
	})
	sums := fmt.Sprintf("%d to run, %d to regrade, %d to keep", counts[RunAgent], counts[Regrade], counts[Keep])
	if counts[Skip] > 0 {
		sums += fmt.Sprintf(", %d to skip", counts[Skip])
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", table, sums)
	return err
}

func notices(steps []Step) (lines []string) {
	tell := func(what string, is func(Step) bool) {
		var those []Step
		for _, step := range steps {
			if is(step) {
				those = append(those, step)
			}
		}
		if those != nil {
			first := Result{Key: those[0].Key, Detail: those[0].Why}
			lines = append(lines, fmt.Sprintf("%s %s; the first is %s", counted(len(those), "run"), what, first.describe()))
		}
	}
	skipped := map[string]bool{}
	for _, step := range steps {
		if step.Action == Skip && !skipped[step.Task] {
			skipped[step.Task] = true
			lines = append(lines, text.Line(fmt.Sprintf("%s is skipped: %s", step.Task, step.Why), 1200))
		}
	}
	tell("will be graded from the record, with no agent", func(s Step) bool { return s.Action == Regrade })
	tell("can't be regraded, and the agent is paid for again", func(s Step) bool { return s.paysAgain })
	tell("can't be regraded, and will be kept", func(s Step) bool { return s.staysGraded })
	return lines
}
