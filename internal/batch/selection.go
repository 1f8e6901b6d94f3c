package batch

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
)

// A Selection is part of a suite. Each list has names or globs, and an empty one takes all.
type Selection struct{ Tasks, Variants, Tags []string }

// choose refuses a name that fits nothing, which is most likely a typo.
func (s Selection) choose(jobs []*job) (chosen []*job, err error) {
	tasks, variants, tags := newChoice("task", s.Tasks), newChoice("variant", s.Variants), newChoice("tag", s.Tags)
	for _, j := range jobs {
		taken := []bool{tasks.takes(j.task.name), variants.takes(j.variant.name), tags.takes(j.settings()["tags"].values...)}
		if !slices.Contains(taken, false) {
			chosen = append(chosen, j)
		}
	}
	if err := cmp.Or(tasks.unused(), variants.unused(), tags.unused()); err != nil {
		return nil, err
	}
	if chosen == nil {
		return nil, errors.New("no run fits --task, --variant and --tag together; leave one out")
	}
	return chosen, nil
}

type choice struct {
	flag     string
	patterns []string
	used     map[string]bool
}

func newChoice(flag string, patterns []string) choice {
	return choice{flag, patterns, map[string]bool{}}
}

func (c choice) takes(names ...string) bool {
	taken := len(c.patterns) == 0
	for _, pattern := range c.patterns {
		for _, name := range names {
			if fits, _ := path.Match(pattern, name); fits || pattern == name { // a bad glob is a plain name
				c.used[pattern], taken = true, true
			}
		}
	}
	return taken
}

func (c choice) unused() error {
	for _, pattern := range c.patterns {
		if !c.used[pattern] {
			return fmt.Errorf("--%s %q: the suite has no such %[1]s; correct it, or leave it out", c.flag, pattern)
		}
	}
	return nil
}

// unchosenResults are the lines of an earlier start that a selection must not drop. One that is
// lost comes back from its attempts when its run is next selected.
func unchosenResults(out string, suite *Suite, chosen []*job) []Result {
	unchosen := map[Key]bool{}
	for _, j := range suite.jobs() {
		unchosen[j.pair()] = true
	}
	for _, j := range chosen {
		delete(unchosen, j.pair())
	}
	var kept latest
	if len(unchosen) > 0 {
		_ = readLines(out, func(r Result) error {
			if unchosen[Key{Task: r.Task, Variant: r.Variant}] {
				kept.put(r, func(Result) bool { return true })
			}
			return nil
		})
	}
	return kept.results
}
