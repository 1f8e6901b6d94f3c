package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/harbor"
	"github.com/metaharness/metaharness/protocol"
)

// A harborTask is a task in Harbor's format, as a run has it.
type harborTask struct {
	*harbor.Task
	// given are the operator's options. Where they say anything, they have the last word.
	given Options
	at    int // the step

	taken     []string                // the operator's variables that the task names, as NAME=VALUE
	verifiers map[int]container.Found // the images of the separate ones, by step
}

func (t *harborTask) step() harbor.Step { return t.Steps[t.at] }

// ofStep places a name of the record under the step's, if there are steps.
func (t *harborTask) ofStep(folder, name string) string {
	return filepath.Join(folder, t.step().Name, name)
}

func (o *Options) harborRules() []rule {
	ownGrading := o.Check+o.Hidden+o.JUnit != "" || len(o.Restore)+len(o.MustPass) > 0 || o.Grade != "" && o.Grade != GradeWorld
	return []rule{
		{o.Prompt != "", "harbor", "%w brings its own instruction; leave out the prompt, or add to it with --context FILE"},
		{ownGrading, "harbor", "%w brings its own verifier; leave out --check, --hidden, --restore, --junit, --must-pass and --grade"},
		{o.Workspace+o.Cwd+o.Ref != "", "harbor", "%w works on its image's own files; leave out --workspace, --cwd and --ref"},
		{o.Session || o.Resume+o.Regrade != "", "harbor", "%w runs from its first step to its last; leave out --session, --resume and --regrade"},
	}
}

// readHarbor fills in the options that the task has an answer for.
func (req *request) readHarbor() error {
	if req.Harbor == "" {
		return nil
	}
	if err := cmp.Or(firstBroken(req.harborRules()), resolveFolder("harbor", &req.Harbor)); err != nil {
		return err
	}
	task, err := harbor.Load(req.Harbor)
	if err != nil {
		return flagError("harbor", fmt.Errorf("can't be run: %w", err))
	}
	req.harbor = &harborTask{Task: task, given: req.Options}
	if req.harbor.taken, err = task.FillVariables(adapter.Host{Env: req.Environ}.LookupEnv, req.Solution != ""); err != nil {
		return flagError("harbor", fmt.Errorf("can't be run: %w", err))
	}
	if req.Image == "" {
		if req.Image, err = task.Environment.Ref(); err != nil {
			return flagError("harbor", err)
		}
	}
	req.Workdir = cmp.Or(req.Workdir, task.Environment.Workdir)
	req.Memory = cmp.Or(req.Memory, task.Environment.Memory)
	req.CPUs = cmp.Or(req.CPUs, task.Environment.CPUs)
	req.Grade, req.Seeds = GradeWorld, nil
	if !req.hasFrame() && len(req.Allow)+len(req.AllowTools) == 0 {
		req.Decisions = cmp.Or(req.Decisions, protocol.DecideByObserve)
	}
	return req.takeStep(0)
}

// takeStep sets the options that each step has of its own.
func (req *request) takeStep(i int) (err error) {
	task := req.harbor
	task.at = i
	agent := task.step().Agent
	req.Timeout = cmp.Or(task.given.Timeout, agent.Timeout)
	req.User = cmp.Or(task.given.User, agent.User)
	req.AllowHosts = slices.Concat(agent.Hosts, task.given.AllowHosts)
	if req.hosts, err = broker.ParseHosts(req.AllowHosts); err != nil {
		return err
	}
	req.Prompt, err = task.step().Instruction()
	return err
}

// addHarborServers gives the agent the task's MCP servers, beside the operator's.
func (req *request) addHarborServers() error {
	if req.harbor == nil || req.harbor.Environment.Servers == nil {
		return nil
	}
	config := struct {
		Servers map[string]harbor.Server `json:"mcpServers"`
	}{map[string]harbor.Server{}}
	for _, server := range req.harbor.Environment.Servers {
		config.Servers[server.Name] = server
	}
	content, err := json.Marshal(config, json.Deterministic(true))
	req.spec.MCPConfigs = append(req.spec.MCPConfigs, adapter.Document{Path: req.harbor.File(), Content: content})
	return err
}

// tellOfHarbor says what the task takes from the operator, and what of it is not honoured.
func (req *request) tellOfHarbor(plan *adapter.LaunchPlan) {
	if req.harbor == nil {
		return
	}
	var names []string
	for _, entry := range req.harbor.taken {
		name, value, _ := strings.Cut(entry, "=")
		names = append(names, name)
		if adapter.LooksSecret(name, value) {
			plan.Masked = append(plan.Masked, value)
		}
	}
	if names != nil {
		plan.Warnings = append(plan.Warnings, protocol.Warning{
			Code: "TASK_TAKES_VARIABLES", Message: "the task's container is given these of your variables: " + text.List(names),
		})
	}
	if ignored := req.harbor.Ignored; ignored != nil {
		plan.Warnings = append(plan.Warnings, protocol.Warning{
			Code: "TASK_KEYS_IGNORED", Message: "these keys of the task change nothing: " + text.List(ignored),
		})
	}
}
