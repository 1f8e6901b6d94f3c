package batch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/world/workspace"
)

// A job is a task under a variant, with everything that it names looked up.
type job struct {
	suite         *Suite
	task, variant *entry
	commit        workspace.Commit // zero without a ref
	digest        string
}

// A variant has the last word, since it is what the runs compare.
func (j *job) settings() settings {
	return merge(j.suite.defaults, j.task.settings, j.variant.settings)
}

// A run is one repeat of a job.
type run struct {
	*job
	repeat int
}

func (r run) key() Key { return Key{r.task.name, r.variant.name, r.repeat} }

// folder is new for a changed task, and the old one again if the change is undone.
func (r run) folder() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", r.task.name, r.variant.name, r.digest))
	return filepath.Join(runsName, slug(r.variant.name), fmt.Sprintf("%s-%d-%x", slug(r.task.name), r.repeat, sum[:6]))
}

func slug(name string) string {
	safe := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	return safe[:min(len(safe), 60)]
}

// A planner remembers what many tasks share.
type planner struct {
	*Suite
	out      string
	commits  map[[2]string]workspace.Commit // by workspace and ref
	contents map[string]string              // digests, by path
	hidden   map[string]setting             // by path
	visible  map[sight]bool                 // the folders that agents are given
}

// plan lists a shard's runs. All variants of a task come together, and repeats
// last, so that a batch which is cut short still compares like with like.
func (s *Suite) plan(ctx context.Context, o Options) ([]run, error) {
	p := planner{s, o.Out, map[[2]string]workspace.Commit{}, map[string]string{}, map[string]setting{}, map[sight]bool{}}
	var runs []run
	for _, task := range s.tasks {
		for _, variant := range s.variants {
			j := &job{suite: s, task: task, variant: variant}
			before := len(runs)
			for repeat := range o.Repeat {
				if r := (run{j, repeat + 1}); o.Shard.has(r.key()) {
					runs = append(runs, r)
				}
			}
			err := j.validate()
			if err == nil && len(runs) > before {
				err = p.resolve(ctx, j)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return a.repeat - b.repeat })
	return runs, p.checkHidden(ctx)
}

func (j *job) validate() error {
	switch s := j.settings(); {
	case s.has("prompt") == s.has("prompt-file"):
		return j.task.errorf("the task %q needs either a prompt or a prompt-file", j.task.name)
	case s.has("ref") && !s.has("workspace"):
		return s["ref"].errorf("ref needs a workspace, which names the repository")
	case s.has("hidden") && !s.has("check"):
		return s["hidden"].errorf("hidden files are for a check, and the task %q has none", j.task.name)
	case s.has("setup") && (s.has("cwd") || s.has("resume")):
		return s["setup"].errorf("setup prepares a new copy of a workspace, which cwd and resume rule out; drop one")
	}
	return nil
}

// resolve digests what defines a job. No absolute path goes in that the suite
// did not write, so that a batch can go on in another place.
func (p planner) resolve(ctx context.Context, j *job) error {
	s, digest := j.settings(), sha256.New()
	for _, key := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(digest, "%s %q\n", key, s[key].values)
		for _, value := range s[key].values {
			if !s[key].isPath || key == "model-script" && value == "demo" {
				continue
			}
			content, err := p.lookUp(ctx, j, s, key, value)
			if err != nil {
				return err
			}
			fmt.Fprintln(digest, content)
		}
	}
	j.digest = fmt.Sprintf("%x", digest.Sum(nil))
	return nil
}
