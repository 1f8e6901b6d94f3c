package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// DefaultCommandTimeout bounds a task's setup, and its check.
const DefaultCommandTimeout = 10 * time.Minute

const taskFormat = "metaharness.task/1"

// A Task is what comes before and after the agent. Its commands run under `sh -e` in
// the agent's world. Like those of [Options], each field is the flag of that name.
type Task struct {
	// Harbor is the folder of a task in that format, which brings the prompt, the image and the check.
	Harbor string `json:"harbor,omitzero"`

	Ref          string        `json:"ref,omitzero"` // take Workspace at this commit
	Setup        string        `json:"setup,omitzero"`
	SetupTimeout time.Duration `json:"setup_timeout,omitzero"`
	// Solution runs in the agent's place, so the run needs no prompt, credential or vendor.
	Solution string `json:"solution,omitzero"`

	Check        string        `json:"check,omitzero"`
	CheckTimeout time.Duration `json:"check_timeout,omitzero"`
	Grade        Grading       `json:"grade,omitzero"`
	Hidden       string        `json:"hidden,omitzero"` // a folder
	Restore      []string      `json:"restore,omitzero"`
	JUnit        string        `json:"junit,omitzero"`
	MustPass     []string      `json:"must_pass,omitzero"`
	PassAt       float64       `json:"pass_at,omitzero"` // zero: 1

	// TaskEnv and TaskAllowHosts are for those commands, and not for the agent.
	TaskEnv        []string `json:"task_env,omitzero"`
	TaskAllowHosts []string `json:"task_allow_hosts,omitzero"`
}

// A Grading says how much of what the agent did reaches the check.
type Grading string

// The default is the first, or for a run that works in place the last that it can have.
const (
	GradePatch Grading = "patch" // the world as the setup left it, and the patch
	GradeFiles Grading = "files" // every file that the agent left, and none of its processes
	GradeWorld Grading = "world" // its processes too
)

// A storedTask is in the record of a run that has one.
type storedTask struct {
	Format   string `json:"format"`
	Task     `json:",inline"`
	Regrades string `json:"regrades,omitzero"` // the id of the run whose work this one grades
}

// durationsAsText stores a limit as it is typed.
var durationsAsText = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(limit time.Duration) ([]byte, error) { return json.Marshal(limit.String()) })),
	json.WithUnmarshalers(json.UnmarshalFunc(func(quoted []byte, limit *time.Duration) (err error) {
		*limit, err = time.ParseDuration(strings.Trim(string(quoted), `"`))
		return err
	})),
)

func (t *Task) given() bool { return t.Harbor+t.Ref+t.Setup+t.Solution+t.Check != "" }

// agentless reports whether the run starts no vendor.
func (o *Options) agentless() bool { return o.Solution != "" || o.Regrade != "" }

func (o *Options) taskRules(inPlace bool) []rule {
	grades := o.Hidden+o.JUnit+string(o.Grade) != "" || len(o.Restore)+len(o.MustPass) > 0 || o.PassAt != 0
	return []rule{
		{o.Ref != "" && o.Workspace == "", "ref", "%w needs --workspace, which names the repository"},
		{o.Setup != "" && inPlace, "setup", "%w prepares a scratch copy, and this run works in place; add --workspace DIR"},
		{o.Solution != "" && inPlace, "solution", "%w works on a scratch copy, and this run works in place; add --workspace DIR"},
		{o.Check+o.Harbor == "" && grades, "check", "--hidden, --restore, --grade, --junit, --must-pass and --pass-at are for a check; add %w CMD"},
		{o.Check+o.Harbor == "" && o.agentless(), "check", "--solution and --regrade are for a check; add %w CMD"},
		{o.Solution != "" && o.Regrade+o.Resume != "", "solution", "%w starts afresh; leave out --regrade and --resume"},
		{o.Regrade != "" && o.Resume != "", "regrade", "%w runs no agent, and --resume does; give one of them"},
		{o.Regrade != "" && o.Grade == GradeWorld, "regrade", "%w can't grade in the agent's own world, which is gone; run the agent again, or give another --grade"},
		{len(o.MustPass) > 0 && o.JUnit == "", "must-pass", "%w needs --junit, which names the check's report"},
		{o.Grade == GradePatch && inPlace, "grade", "%w patch needs a patch, and this run works in place; add --workspace DIR"},
		{o.Grade == GradeWorld && inPlace && (o.Hidden != "" || len(o.Restore) > 0), "grade", "%w world would write the hidden files into your own folder; add --workspace DIR"},
		{math.IsNaN(o.PassAt) || math.IsInf(o.PassAt, 0), "pass-at", "%w must be a number, such as 0.8"},
		{min(o.SetupTimeout, o.CheckTimeout) < 0, "check-timeout", "%w and --setup-timeout must be positive, such as 90s or 10m"},
		{len(o.TaskAllowHosts) > 0 && !o.confined(), "task-allow-host", "%w opens a part of a sandbox, and without one nothing is closed; add --sandbox"},
		{slices.ContainsFunc(o.TaskEnv, func(entry string) bool { return strings.Index(entry, "=") < 1 }), "task-env", "%w takes NAME=VALUE"},
	}
}

// readTask looks up what the task names, and settles its defaults.
func (req *request) readTask(ctx context.Context) (err error) {
	if req.taskHosts, err = broker.ParseHosts(slices.Concat(req.AllowHosts, req.TaskAllowHosts)); err != nil {
		return err
	}
	if req.Ref != "" {
		if req.commit, err = workspace.FindCommit(ctx, req.Workspace, req.Ref); err != nil {
			return flagError("ref", err)
		}
		req.Ref = req.commit.ID
	}
	if req.Check == "" {
		return nil
	}
	switch {
	case req.Grade != "":
	case req.Cwd == "":
		req.Grade = GradePatch
	case req.Hidden != "" || len(req.Restore) > 0 || req.Regrade != "":
		req.Grade = GradeFiles
	default:
		req.Grade = GradeWorld
	}
	if req.Grade == GradeWorld && req.foldersFor(req.Check) != nil {
		problem := fmt.Errorf("%w uses a folder of --task-env, which the agent's own world must not have", advice.Flag("check"))
		return advice.With(problem, "bring those files with --hidden, or choose another --grade")
	}
	if err := req.readHidden(ctx); err != nil {
		return err
	}
	return req.planRestore()
}

func (req *request) readHidden(ctx context.Context) error {
	if err := resolveFolder("hidden", &req.Hidden); err != nil || req.Hidden == "" {
		return err
	}
	given := slices.Concat([]string{req.Cwd}, req.AddDirs, req.Mounts, req.PluginDirs)
	if req.Ref == "" || realpath.Within(req.Workspace, req.Hidden) && req.commit.Holds(ctx, req.Hidden) {
		given = append(given, req.Workspace)
	}
	for _, dir := range given {
		if dir != "" && realpath.Within(dir, req.Hidden) {
			return fmt.Errorf("%w: the hidden files are inside %s, which the agent is given; move them out of it", advice.Flag("hidden"), dir)
		}
	}
	return nil
}

func (req *request) planRestore() (err error) {
	var globs []string
	for _, written := range req.Restore {
		glob, ok := grade.Glob(written)
		if !ok {
			return fmt.Errorf("%w %q is no pattern within the workspace; write one such as 'tests/**' or conftest.py", advice.Flag("restore"), written)
		}
		globs = append(globs, glob)
	}
	if req.restorer, err = grade.NewRestorer(req.Hidden, globs); err != nil {
		return flagError("hidden", err)
	}
	req.restorer.SparesInstalls = req.Grade != GradePatch
	return nil
}

// foldersFor lists the folders of --task-env that a confined command names, and so must be shown.
func (req *request) foldersFor(scripts ...string) (folders []string) {
	if req.harbor != nil {
		return nil // all its commands share the agent's container
	}
	for _, entry := range req.TaskEnv {
		name, value, _ := strings.Cut(entry, "=")
		if req.confined() && strings.Contains(strings.Join(scripts, "\n"), name) && strings.HasPrefix(value, "/") && realpath.IsFolder(value) {
			folders = append(folders, value)
		}
	}
	return folders
}

// inheritTask has a run start where an earlier one did. A regrade or a rerun also takes its
// grading, unless it is given a check. It reports whether there was a task.
func (req *request) inheritTask(manifest *record.Manifest) (bool, error) {
	data, err := manifest.Read(record.Task)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var was storedTask
	if err := json.Unmarshal(data, &was, durationsAsText); err != nil || was.Format != taskFormat {
		return false, fmt.Errorf("its %s is not in the format %s; upgrade metaharness", record.Task, taskFormat)
	}
	if was.Harbor != "" && req.Rerun != "" {
		req.Harbor = cmp.Or(req.Harbor, was.Harbor)
		req.PassAt = cmp.Or(req.PassAt, was.PassAt)
	} else if was.Harbor != "" {
		return false, errors.New("it is the run of a Harbor task, whose container is gone; run the task again")
	}
	if req.Setup == "" {
		req.Setup, req.SetupTimeout = was.Setup, cmp.Or(req.SetupTimeout, was.SetupTimeout)
	}
	req.Ref = cmp.Or(req.Ref, was.Ref)
	inherit(&req.TaskEnv, was.TaskEnv)
	inherit(&req.TaskAllowHosts, was.TaskAllowHosts)
	if req.Regrade+req.Rerun != "" && req.Check == "" {
		req.Check, req.Hidden, req.JUnit = was.Check, cmp.Or(req.Hidden, was.Hidden), cmp.Or(req.JUnit, was.JUnit)
		req.Grade, req.PassAt = cmp.Or(req.Grade, was.Grade), cmp.Or(req.PassAt, was.PassAt)
		req.CheckTimeout = cmp.Or(req.CheckTimeout, was.CheckTimeout)
		inherit(&req.Restore, was.Restore)
		inherit(&req.MustPass, was.MustPass)
	}
	return true, nil
}

func inherit(list *[]string, earlier []string) {
	if len(*list) == 0 {
		*list = earlier
	}
}
