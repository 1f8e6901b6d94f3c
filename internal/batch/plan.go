package batch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// A job is a task under a variant, with everything that it names looked up.
type job struct {
	suite         *Suite
	task, variant *entry
	trial         *trial           // nil unless the suite is being validated
	rerun         *rerun           // nil unless it repeats a taped run
	commit        workspace.Commit // zero without a ref
	digest        string           // of all that defines it
	agentDigest   string           // of all but its grading
}

// pair names the job's task and variant, for any repeat.
func (j *job) pair() Key { return Key{Task: j.task.name, Variant: j.variant.name} }

// written gives a variant the last word, since it is what the runs compare.
func (j *job) written() settings { return merge(j.suite.defaults, j.task.settings, j.variant.settings) }

// settings adds the defaults of the suite's format, and of the task's benchmark.
func (j *job) settings() settings {
	s := j.written()
	if j.task.instance != nil {
		j.task.instance.complete(s, j.task.place)
	}
	if j.rerun != nil {
		s = merge(s, j.rerun.settings)
	}
	if j.suite.format != firstSuiteFormat && s.has("check") && !s.has("grade") && !s.has("cwd") {
		s["grade"] = flagAt(s["check"].place, string(runner.GradePatch))
	}
	return s
}

// A run is one repeat of a job.
type run struct {
	*job
	repeat int

	folder        string // within the batch's
	step          Step
	supersededUSD float64
}

func (r *run) key() Key {
	if r.trial != nil {
		return Key{r.task.name, r.trial.name, r.repeat}
	}
	return Key{r.task.name, r.variant.name, r.repeat}
}

// ownFolder is new for a changed task, and the old one again if the change is undone.
func (r *run) ownFolder() string {
	key := r.key()
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", key.Task, key.Variant, r.digest))
	return fmt.Sprintf("%s%x", key.folderStem(), sum[:6])
}

func (k Key) folderStem() string {
	return filepath.Join(runsName, slug(k.Variant), fmt.Sprintf("%s-%d-", slug(k.Task), k.Repeat))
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

// labelled gives a result what it has of the suite.
func (r *run) labelled(result Result) Result {
	s := r.settings()
	result.Format, result.Key, result.Digest, result.SupersededUSD = ResultFormat, r.key(), r.digest, r.supersededUSD
	result.Tags = s["tags"].values
	if s.has("metadata") {
		result.Metadata = jsontext.Value(s.text("metadata"))
	}
	return result
}

// jobs lists every task under every variant.
func (s *Suite) jobs() (jobs []*job) {
	if s.reruns != nil {
		return s.reruns
	}
	for _, task := range s.tasks {
		for _, variant := range s.variants {
			jobs = append(jobs, &job{suite: s, task: task, variant: variant})
		}
	}
	return jobs
}

// plan lists a shard's runs of some jobs. All variants of a task come together, and
// repeats last, so that a batch which is cut short still compares like with like.
func plan(ctx context.Context, jobs []*job, o Options) ([]*run, error) {
	var runs []*run
	var needed []*job
	for _, j := range jobs {
		if err := j.validate(); err != nil {
			return nil, err
		}
		before := len(runs)
		for _, repeat := range j.repeats(o.Repeat) {
			if r := (&run{job: j, repeat: repeat}); o.Shard.has(r.key()) {
				runs = append(runs, r)
			}
		}
		if len(runs) > before && j.task.obstacle == nil {
			needed = append(needed, j)
		}
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return a.repeat - b.repeat })

	found := newInputs(o.Out)
	found.findCommits(ctx, needed)
	for _, j := range needed {
		if err := j.resolve(ctx, found); err != nil {
			return nil, err
		}
	}
	return runs, found.checkHidden(ctx)
}

func (j *job) validate() error {
	switch s, written := j.settings(), j.written(); {
	case j.task.obstacle != nil, s.has("rerun"):
	case j.task.instance != nil && written.has("prompt-file"):
		return s["prompt-file"].errorf("an instance's prompt is its problem; to frame that, write a prompt with %s in it", statementMark)
	case j.task.instance != nil && written.has("prompt") && !strings.Contains(written.text("prompt"), statementMark):
		return s["prompt"].errorf("this prompt would hide the problem of %q; put %s in it", j.task.name, statementMark)
	case !s.has("harbor") && s.has("prompt") == s.has("prompt-file"):
		return j.task.errorf("the task %q needs either a prompt or a prompt-file", j.task.name)
	case s.has("ref") && !s.has("workspace"):
		return s["ref"].errorf("ref needs a workspace, which names the repository")
	case s.has("hidden") && !s.has("check"):
		return s["hidden"].errorf("hidden files are for a check, and the task %q has none", j.task.name)
	case s.has("setup") && s.has("cwd"):
		return s["setup"].errorf("setup prepares a new copy of a workspace, which cwd rules out; drop one")
	}
	return nil
}

// resolve digests what defines a job. No absolute path goes in that the suite
// did not write, so that a batch can go on in another place.
func (j *job) resolve(ctx context.Context, found inputs) error {
	s, whole, agents := j.settings(), sha256.New(), sha256.New()
	for _, key := range slices.Sorted(maps.Keys(s)) {
		digest := io.MultiWriter(whole, agents)
		if describes(key) || onlyWatches(key) {
			continue
		} else if s.onlyGrades(key) {
			digest = whole
		}
		if key == "harbor" {
			if err := found.digestHarbor(s[key], whole, agents); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(digest, "%s %q\n", key, s[key].values)
		for _, value := range s[key].values {
			if !s[key].isPath || key == "model-script" && value == "demo" {
				continue
			}
			content, err := found.lookUp(ctx, j, s, key, value)
			if err != nil {
				return err
			}
			fmt.Fprintln(digest, content)
		}
	}
	j.digest, j.agentDigest = fmt.Sprintf("%x", whole.Sum(nil)), fmt.Sprintf("%x", agents.Sum(nil))
	return nil
}
