// Package makefile finds the recipes that GNU make would run. It runs nothing, and
// puts a [foreign.Hole] where it can't tell what a variable or a function gives.
package makefile

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Limits, beside what the host allows.
const (
	maxDepth       = 64      // of prerequisites, includes and expansions
	maxValue       = 1 << 18 // bytes of one expansion
	maxPatternUses = 8       // a pattern rule does much the same to every file
)

// A Host is what make would find around it. Names are relative to its folder.
type Host interface {
	ReadFile(name string) (string, bool)
	Modified(name string) (time.Time, bool)
	Getenv(name string) (string, bool)
	// Shell is given each command of a recipe, with variables as NAME=value.
	Shell(script string, exported []string)
	// Output is given the command of a $(shell …), and returns what it would print.
	Output(script string) string
	// Spend accounts for work, and reports whether it may go on.
	Spend(steps, bytes int) bool
}

// A Run is one command line of make.
type Run struct {
	Dir      string
	Files    []string // by -f
	Operands []string // goals and assignments
	Always   bool     // -B
	Dry      bool     // -n, -q or -t
}

// A maker follows one run.
type maker struct {
	Run
	host  Host
	depth int

	variables map[string]variable
	exported  map[string]bool
	exportAll bool
	partial   bool // some text was not read, so a variable that seems unset may be set

	targets   map[string]*target
	patterns  []*rule
	firstGoal string
	remade    map[string]bool
}

type target struct {
	prerequisites, orderOnly []string
	rules                    []*rule
	assignments              []assignment
	phony                    bool
}

type rule struct {
	pattern       string // of a pattern rule's target, or a static one's
	prerequisites []string
	recipe        []string
	uses          int
}

// Follow gives the host every command that the run would start.
func (r Run) Follow(host Host) {
	m := &maker{
		Run: r, host: host, exported: map[string]bool{}, targets: map[string]*target{}, remade: map[string]bool{},
		variables: map[string]variable{"MAKE": {text: "make"}, "CURDIR": {text: r.Dir, expanded: true}},
	}
	var goals []string
	for _, operand := range r.Operands {
		if a, ok := parseAssignment(operand); ok {
			a.overrides = true
			m.assign(a)
		} else {
			goals = append(goals, operand)
		}
	}
	m.variables["MAKECMDGOALS"] = variable{text: strings.Join(goals, " "), expanded: true}
	for _, name := range r.Files {
		m.include(name)
	}
	if len(r.Files) == 0 && !slices.ContainsFunc([]string{"GNUmakefile", "makefile", "Makefile"}, m.include) {
		return
	}
	for _, name := range m.target(".PHONY").prerequisites {
		m.target(name).phony = true
	}
	if _, chosen := m.variables[".DEFAULT_GOAL"]; chosen {
		m.firstGoal = strings.TrimSpace(m.value(".DEFAULT_GOAL"))
	}
	if len(goals) == 0 {
		goals = []string{m.firstGoal}
	}
	for _, goal := range goals {
		m.update(goal)
	}
}

// descend reports whether there is room for another level, which ascend ends.
func (m *maker) descend() bool {
	if m.depth >= maxDepth || !m.host.Spend(1, 0) {
		return false
	}
	m.depth++
	return true
}

func (m *maker) ascend() { m.depth-- }

func (m *maker) target(name string) *target {
	name = strings.TrimPrefix(name, "./")
	if m.targets[name] == nil {
		m.targets[name] = &target{}
	}
	return m.targets[name]
}

// update follows a target after its prerequisites, and reports whether it would be remade.
func (m *maker) update(name string) bool {
	if remade, met := m.remade[name]; met || !m.descend() {
		return remade
	}
	defer m.ascend()
	m.remade[name] = false
	t := m.target(name)
	for _, a := range t.assignments {
		defer m.restorer(a.name)()
		m.assign(a)
	}
	rules, prerequisites := m.rulesFor(name), t.prerequisites
	var stem string
	for _, r := range rules {
		if matched, ok := stemOf(r.pattern, name); ok && m.host.Spend(1, len(prerequisites)) {
			stem = matched
			prerequisites = slices.Concat(m.withStem(r.prerequisites, stem), prerequisites)
		}
	}
	built, exists := m.host.Modified(name)
	stale := !exists || m.Always || m.target(name).phony
	for _, prerequisite := range prerequisites {
		remade := m.update(prerequisite)
		if !stale {
			changed, _ := m.host.Modified(prerequisite)
			stale = remade || changed.After(built)
		}
	}
	for _, prerequisite := range t.orderOnly {
		m.update(prerequisite)
	}
	m.remade[name] = stale
	if stale && len(rules) > 0 {
		all := strings.Join(prerequisites, " ")
		first, _, _ := strings.Cut(all, " ")
		for automatic, text := range map[string]string{"@": name, "*": stem, "<": first, "^": all} {
			m.variables[automatic] = variable{text: text, expanded: true}
		}
		for _, r := range rules {
			m.follow(r)
		}
	}
	return stale
}

// rulesFor gives a target's own rules, or else the first pattern rule that applies.
func (m *maker) rulesFor(name string) []*rule {
	own := slices.DeleteFunc(slices.Clone(m.target(name).rules), func(r *rule) bool { return len(r.recipe) == 0 })
	if len(own) > 0 || m.target(name).phony || !m.host.Spend(len(m.patterns)/16, 0) {
		return own
	}
	missing := func(prerequisite string) bool {
		_, exists := m.host.Modified(prerequisite)
		return !exists && len(m.target(prerequisite).rules) == 0
	}
	for _, r := range m.patterns {
		if stem, ok := stemOf(r.pattern, name); ok && len(r.recipe) > 0 && !slices.ContainsFunc(m.withStem(r.prerequisites, stem), missing) {
			return []*rule{r}
		}
	}
	return nil
}

func (m *maker) follow(r *rule) {
	r.uses++
	if r.pattern != "" && r.uses > maxPatternUses || !m.host.Spend(1+len(r.recipe)/4, 0) {
		return
	}
	var commands []string
	for _, line := range r.recipe {
		if !m.host.Spend(0, len(line)) {
			return
		}
		// A variable may hold several lines, of which each is a command.
		for _, command := range logicalLines(m.expand(line)) {
			script := strings.TrimLeft(command, "@-+ \t")
			forced := strings.Contains(command[:len(command)-len(script)], "+")
			if script != "" && (!m.Dry || forced) {
				commands = append(commands, script)
			}
		}
	}
	if len(m.target(".ONESHELL").rules) > 0 {
		commands = []string{strings.Join(commands, "\n")}
	}
	if len(commands) == 0 {
		return
	}
	exported := m.environment()
	for _, command := range commands {
		if !m.host.Spend(len(exported)/8, 0) {
			return
		}
		m.host.Shell(command, exported)
	}
}

func (m *maker) environment() (exported []string) {
	names := maps.Keys(m.exported)
	if m.exportAll {
		names = maps.Keys(m.variables)
	}
	for _, name := range slices.Sorted(names) {
		exported = append(exported, name+"="+m.value(name))
	}
	return exported
}

func stemOf(pattern, name string) (string, bool) {
	prefix, suffix, isPattern := strings.Cut(pattern, "%")
	rest, starts := strings.CutPrefix(name, prefix)
	stem, ends := strings.CutSuffix(rest, suffix)
	return stem, isPattern && starts && ends
}

func (m *maker) withStem(patterns []string, stem string) []string {
	if !m.host.Spend(0, len(patterns)*(len(stem)+64)) {
		return nil
	}
	names := make([]string, len(patterns))
	for i, pattern := range patterns {
		names[i] = strings.Replace(pattern, "%", stem, 1)
	}
	return names
}
