package batch

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
)

// mostRehearsals keeps a large suite from waiting. A bad flag beyond them is an error of its own run.
const mostRehearsals = 24

// rehearse has `run --dry-run` look at each different set of flags, so that a
// bad one, or a missing credential or binary, stops the batch before it starts.
func rehearse(ctx context.Context, runs []*run, o Options) error {
	var jobs []*job
	seen := map[string]bool{}
	for _, r := range runs {
		if r.step.Action != RunAgent || r.trial != nil || len(jobs) == mostRehearsals {
			continue
		}
		if shape := r.settings().shape(); !seen[shape] {
			seen[shape], jobs = true, append(jobs, r.job)
		}
	}
	empty, err := os.MkdirTemp("", "metaharness-empty-")
	if err != nil {
		return err
	}
	defer os.Remove(empty)

	refusals := make([]advice.Refusal, len(jobs))
	inParallel(len(jobs), func(i int) { refusals[i] = jobs[i].rehearse(ctx, empty, o) })
	for i, j := range jobs {
		if refusal := refusals[i]; refusal.Message != "" {
			at := j.task.place
			if blamed, ok := j.settings()[string(refusal.Flag)]; ok {
				at = blamed.place
			}
			return cmp.Or(ctx.Err(), at.errorf("the task %q can't run as %q: %s", j.task.name, j.variant.name, refusal.Message))
		}
	}
	return nil
}

// rehearse returns the zero refusal for a job that can run.
func (j *job) rehearse(ctx context.Context, empty string, o Options) (refusal advice.Refusal) {
	l := j.agentLaunch(empty, grant{o.MaxBudgetUSD, o.MaxBudgetUSD > 0 && !j.settings().has("max-budget-usd")})
	l.add("dry-run", "true")
	stdout, err := child.Output(l.command(ctx, o.Program))
	if err != nil && (json.Unmarshal(stdout, &refusal) != nil || refusal.Message == "") {
		refusal.Message = err.Error()
	}
	return refusal
}

// freeKeys have a value of their own in most tasks, which hardly bears on whether a run is refused.
var freeKeys = strings.Fields("prompt ref setup check junit must-pass restore image workdir env task-env rerun")

func (s settings) shape() string {
	words := []string{s.text("kind")}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch {
		case !s[key].isFlag || describes(key):
		case s[key].isPath || slices.Contains(freeKeys, key):
			words = append(words, key)
		default:
			words = append(words, key+"="+s.text(key))
		}
	}
	return strings.Join(words, "\x00")
}
