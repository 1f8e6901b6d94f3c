package batch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

// ValidationFormat tags the JSON of a validation.
const ValidationFormat = "metaharness.validation/1"

// A trial is a command in the agent's place, and what its check must then say.
type trial struct {
	name, command string
	want          Status
	otherwise     string
}

// A Problem is a reason not to trust a task's check.
type Problem struct {
	Task   string `json:"task"`
	Detail string `json:"detail"`
	Record string `json:"record,omitzero"`
}

// A Validation is a batch that tries a suite's checks, with no model.
type Validation struct {
	*Batch
	Tasks    int
	problems []Problem // that need no run
}

// OpenValidation starts afresh in a folder within o.Out.
func OpenValidation(ctx context.Context, suite *Suite, o Options) (*Validation, error) {
	jobs, err := o.choose(suite.jobs())
	if err != nil {
		return nil, err
	}
	v := &Validation{}
	var trials []*job
	worlds := map[*entry][]string{}
	for _, j := range jobs {
		world := j.settings().taskShape()
		if slices.Contains(worlds[j.task], world) {
			continue
		}
		suffix := ""
		if worlds[j.task] != nil {
			suffix = " as " + j.variant.name
		}
		worlds[j.task] = append(worlds[j.task], world)
		trials = append(trials, v.trialsOf(j, suffix)...)
	}
	v.Tasks = len(worlds)
	if o.Out = filepath.Join(o.Out, validationName); Holds(o.Out) && !isLive(o.Out) {
		if err := os.RemoveAll(o.Out); err != nil {
			return nil, err
		}
	}
	v.Batch, err = open(ctx, suite, trials, o)
	return v, err
}

// taskShape is the same under variants that differ only for the agent.
func (s settings) taskShape() string {
	var shape strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if isOfTask(key) || key == "solution" {
			fmt.Fprintf(&shape, "%s %q\n", key, s[key].values)
		}
	}
	return shape.String()
}

func (v *Validation) trialsOf(j *job, suffix string) (jobs []*job) {
	try := func(t trial) {
		t.name += suffix
		jobs = append(jobs, &job{suite: j.suite, task: j.task, variant: j.variant, trial: &t})
	}
	lacks := func(detail string) { v.problems = append(v.problems, Problem{Task: j.task.name, Detail: detail}) }
	switch s := j.settings(); {
	case j.task.obstacle != nil:
		lacks(j.task.obstacle.detail)
		return nil
	case !s.checks():
		lacks("it has no check")
		return nil
	case s.has("cwd"):
		lacks("it works in place, where its solution would stay; give it a workspace")
		return nil
	case s.has("solution"):
		try(trial{"solution", s.text("solution"), Passed, "its check does not pass after the solution"})
	default:
		lacks("it has no solution, so nothing shows that its check can pass")
	}
	try(trial{"nothing", ":", Failed, "its check does not fail after nothing"})
	return jobs
}

// Problems takes what [Batch.Run] returned.
func (v *Validation) Problems(results []Result) []Problem {
	problems := slices.Clone(v.problems)
	for i, r := range results {
		if t := v.runs[i].trial; r.Status != t.want {
			problems = append(problems, Problem{r.Task, fmt.Sprintf("%s (%s)", t.otherwise, text.Clauses(string(r.Status), r.Detail)), r.Record})
		}
	}
	return problems
}

// PrintProblems ends with a line that sums them up.
func PrintProblems(w io.Writer, problems []Problem, tasks int) error {
	named := map[string]bool{}
	for _, p := range problems {
		named[p.Task] = true
		fmt.Fprintln(w, text.Line(p.Task+": "+p.Detail, 1200))
		if p.Record != "" {
			fmt.Fprintln(w, "  its record is", text.Line(p.Record, 1200))
		}
	}
	_, err := fmt.Fprintf(w, "%d of %s valid: the check passes after the solution, and fails after nothing\n", tasks-len(named), counted(tasks, "task"))
	return err
}
