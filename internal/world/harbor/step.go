package harbor

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

const instructionName = "instruction.md"

// step lays a step's keys over the task's. dir is its folder, which is the task's if it has no name.
func (l *loader) step(own stepTable, dir string, agents Environment) Step {
	s := Step{
		Name: own.Name, InstructionFile: filepath.Join(dir, instructionName), Health: l.health(own.Health),
		Solution:  folderIfThere(filepath.Join(dir, "solution")),
		Artifacts: l.artifacts(slices.Concat(l.Artifacts, own.Artifacts)), MinReward: l.minReward(own.MinReward),
	}
	if own.Name != "" {
		s.Upload = folderIfThere(filepath.Join(dir, "workdir"))
		s.HasSetup = realpath.IsFile(filepath.Join(dir, "workdir", setupScript))
	}
	s.Agent = Phase{
		Timeout: l.seconds("timeout_sec", cmp.Or(own.Agent.Timeout, l.Agent.Timeout), 0),
		User:    cmp.Or(l.word("user", own.Agent.User), l.word("user", l.Agent.User)),
		Hosts:   l.hosts(own.Agent.networkKeys, l.Agent.networkKeys, l.Environment.network()),
	}
	for _, tests := range slices.Compact([]string{l.path("tests"), filepath.Join(dir, "tests")}) {
		if realpath.IsFolder(tests) {
			s.Tests = append(s.Tests, tests)
		}
		if target, err := os.Readlink(filepath.Join(tests, "test.sh")); err == nil && !filepath.IsLocal(target) {
			l.refuse(fmt.Errorf("%s/test.sh is a link out of its folder, which leads nowhere in a container; put the file there", tests))
		}
	}
	l.verifier(&s, own.Verifier, agents)
	if _, err := s.Instruction(); err != nil {
		l.refuse(err)
	}
	hasTest := slices.ContainsFunc(s.Tests, func(dir string) bool { return realpath.IsFile(filepath.Join(dir, "test.sh")) })
	if !hasTest && s.Separate == nil {
		l.refuse(fmt.Errorf("%s has no tests/test.sh; add the verifier", dir))
	}
	return s
}

func (l *loader) verifier(s *Step, own verifierTable, agents Environment) {
	task, network := l.Verifier, l.Environment.network()
	table, mode := own.Environment, own.Mode
	if table == nil && mode != "shared" {
		table, mode = task.Environment, cmp.Or(mode, task.Mode)
	}
	if table != nil && mode == "shared" {
		l.fail("environment_mode", "a shared verifier has no environment of its own; take out one or the other")
	}
	if l.oneOf("environment_mode", mode, "shared", "separate") == "separate" || table != nil {
		s.Separate = l.separate(table, s.Tests, agents)
		network = cmp.Or(table, &l.Environment).network()
	}
	s.Verifier = Phase{
		Timeout: l.seconds("timeout_sec", own.Timeout, defaultTimeout),
		User:    cmp.Or(l.word("user", own.User), l.word("user", task.User)),
		Env:     slices.Concat(l.variables(task.Env), l.variables(own.Env)),
		Hosts:   l.hosts(own.networkKeys, task.networkKeys, network),
	}
	for _, hook := range slices.Concat(task.Collect, own.Collect) {
		l.inMainService(hook.Service)
		if hook.Command == "" {
			l.fail("collect", "each verifier.collect needs a command")
		}
		s.Collect = append(s.Collect, Collect{hook.Command, l.word("user", hook.User), l.seconds("timeout_sec", hook.Timeout, time.Minute)})
	}
}

// separate builds from the tests' Dockerfile. With neither that nor an image of its own, it starts as the agent's did.
func (l *loader) separate(table *environmentTable, tests []string, agents Environment) *Environment {
	dir := l.path("tests")
	for _, candidate := range tests {
		if realpath.IsFile(filepath.Join(candidate, "Dockerfile")) {
			dir = candidate
		}
	}
	e := l.container(*cmp.Or(table, &l.Environment), dir)
	if table == nil {
		e.Image, e.Health = "", nil // those are the agent's
	}
	if e.Image == "" && e.Context == "" {
		e.Image, e.Context = agents.Image, agents.Context
	}
	return &e
}

func (l *loader) inMainService(service string) {
	if service != "" && service != mainService {
		l.refuse(unsupported("several containers (%s, %s)", mainService, service))
	}
}

func (l *loader) artifacts(listed []any) (all []Artifact) {
	for _, item := range listed {
		table, isTable := item.(map[string]any)
		if !isTable {
			table = map[string]any{"source": item}
		}
		a := Artifact{Source: path.Clean(l.word("artifacts", table["source"])), Destination: l.word("destination", table["destination"])}
		patterns, _ := table["exclude"].([]any)
		for _, pattern := range patterns {
			a.Exclude = append(a.Exclude, l.word("exclude", pattern))
		}
		l.inMainService(l.word("service", table["service"]))
		if a.Source == "." || a.Source == "/" {
			l.fail("artifacts", "an artifact needs a source, such as /app/report.txt")
		}
		if a.Destination = cmp.Or(a.Destination, strings.TrimPrefix(a.Source, "/")); !filepath.IsLocal(a.Destination) {
			l.fail("artifacts", "the destination %q leads out of the artifacts; write a relative path", a.Destination)
		}
		all = append(all, a)
	}
	return all
}

// Excludes takes a path within the artifact. As for tar, a pattern may match from any folder on.
func (a Artifact) Excludes(name string) bool {
	for rest, more := name, true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, pattern := range a.Exclude {
			if matches, _ := path.Match(path.Clean(pattern), rest); matches { // a bad pattern matches nothing
				return true
			}
		}
	}
	return false
}

func (l *loader) minReward(given any) map[string]float64 {
	if given == nil {
		return nil
	}
	table, isTable := given.(map[string]any)
	if !isTable {
		table = map[string]any{"": given}
	}
	least := map[string]float64{}
	for name, value := range table {
		least[name] = l.number("min_reward", value)
	}
	return least
}

// canary matches the opening comments that mark a benchmark's text, and are no part of the prompt.
var canary = text.Pattern(`\A(?:\s*(?:<!--[^\n]*(?i:canary())[^\n]*-->|#[^\n]*(?i:canary())[^\n]*)[ \t\r]*(?:\n|\z))+\s*`)

// Instruction is the step's prompt.
func (s Step) Instruction() (string, error) {
	content, err := textfile.Read(s.InstructionFile)
	if err != nil {
		return "", err
	}
	prompt := canary().ReplaceAllString(string(content), "")
	if strings.TrimSpace(prompt) == "" {
		return "", fmt.Errorf("%s is empty; write the task there", s.InstructionFile)
	}
	return prompt, nil
}

// HasSolution reports whether each step has its script.
func (t *Task) HasSolution() bool {
	return !slices.ContainsFunc(t.Steps, func(s Step) bool {
		return s.Solution == "" || !realpath.IsFile(filepath.Join(s.Solution, "solve.sh"))
	})
}
