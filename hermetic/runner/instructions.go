package runner

import (
	"cmp"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/survey"
)

// findWanted gives a session the files that it asks for.
func (r *Run) findWanted(wanted []adapter.Lookup) {
	session, ok := r.session.(adapter.CuriousSession)
	if !ok {
		return
	}
	dirs := append([]string{r.plan.Workdir.Path}, r.plan.Declared.InstructionDirs...)
	for len(wanted) > 0 {
		wanted = session.Found(survey.Within(r.bounds.files, dirs, wanted))
	}
}

// traceInstructions notes where each instruction file leads as it is loaded, since the agent may change a link later.
func (r *Run) traceInstructions() {
	if !r.plan.Stock {
		return
	}
	for _, file := range r.session.Evidence().Instructions {
		if _, traced := r.instructions[file]; traced {
			continue
		}
		if r.instructions == nil {
			r.instructions = map[string]string{}
		}
		r.instructions[file] = cmp.Or(r.bounds.resolved(file), file)
	}
}

// realInstructions names the files by their real paths.
func (r *Run) realInstructions(loaded []string) (files []string) {
	for _, file := range loaded {
		files = append(files, cmp.Or(r.instructions[file], file))
	}
	slices.Sort(files)
	return slices.Compact(files)
}
