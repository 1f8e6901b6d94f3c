// Package toolchain finds the compilers, interpreters and downloaded dependencies that
// the operator builds with, for a run that has a scratch home and may have a sandbox.
//
// Tools look for their files under HOME, so the scratch home gets links to the operator's.
// A sandbox must also show where those links and PATH lead. Only named parts are
// brought, never a tool's whole folder, since that is where it keeps its credentials.
package toolchain

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// Options describe the operator and the run.
type Options struct {
	Getenv func(string) string
	// Declared are the run's own variables, as NAME=VALUE. Those that choose a tool count.
	Declared []string
	// Project is the operator's folder that the agent works in, or on a copy of. It is resolved, or empty.
	Project string
	// Private are folders from which nothing is brought.
	Private []string
	// Given are the folders that the operator has opened in a sandbox.
	Given   []string
	Sandbox bool
	// NoDownloads leaves out the dependencies that the operator has downloaded.
	NoDownloads bool
}

// A View is what a sandbox must show of the machine, all of it read-only.
type View struct {
	Paths []string          // resolved
	Links map[string]string // the links on the way to them, with their targets
	// Covered lie within Paths and may hold a credential, so they must appear empty.
	Covered []string
}

// Tools are those that were found.
type Tools struct {
	View

	o       Options
	home    string
	markers map[string][]string // the project's files that say how it is built, by name
	files   map[string]homeFile // by their paths in the scratch home
	env     map[string]string
	inputs  []string // the operator's files that reach the run
	advice  []string

	trustsProject bool // mise does
}

// Find only reads.
func Find(o Options) *Tools {
	o.Getenv = withDeclared(o.Getenv, o.Declared)
	t := &Tools{o: o, markers: markersIn(o.Project), env: map[string]string{}, files: map[string]homeFile{}}
	t.Links = map[string]string{}
	t.home, _ = realpath.Resolve(o.Getenv("HOME")) // without one, nothing is found in it
	t.carryVariables()
	for _, m := range managers {
		t.addManager(m)
	}
	if !o.NoDownloads {
		t.addCaches()
	} else if len(t.markers) > 0 {
		t.advise("--hermetic strict leaves out the dependencies that you have downloaded; " +
			"if the build can't fetch its own, use --hermetic on")
	}
	t.addPath()
	t.addProjectInterpreters()
	t.adviseOnSettings()
	return t
}

// selectors choose among installed versions, or say where one is.
var selectors = strings.Fields(`RUSTUP_TOOLCHAIN PYENV_VERSION RBENV_VERSION GOENV_VERSION NODENV_VERSION JENV_VERSION
	JAVA_HOME GOROOT DOTNET_ROOT ASDF_DIR GEM_HOME GEM_PATH VIRTUAL_ENV CONDA_PREFIX
	NIX_LD NIX_LD_LIBRARY_PATH LOCALE_ARCHIVE`)

func withDeclared(getenv func(string) string, declared []string) func(string) string {
	chosen := map[string]string{}
	for _, entry := range declared {
		if name, value, _ := strings.Cut(entry, "="); name == "PATH" || slices.Contains(selectors, name) {
			chosen[name] = value
		}
	}
	return func(name string) string { return cmp.Or(chosen[name], getenv(name)) }
}

func (t *Tools) carryVariables() {
	for _, name := range selectors {
		value := t.o.Getenv(name)
		if value == "" {
			continue
		}
		t.env[name] = value
		for _, dir := range filepath.SplitList(value) {
			t.addInstallation(dir)
		}
	}
}

// Furnish gives a launch its variables. What the operator declared with --env stays as it is.
func (t *Tools) Furnish(plan *adapter.LaunchPlan) {
	home, workdir := plan.Scratch.Home, plan.Workdir.Path
	env := map[string]adapter.Var{}
	for name, value := range t.env {
		env[name] = adapter.Var{Name: name, Value: value}
	}
	if t.trustsProject {
		env[miseTrust] = adapter.Var{Name: miseTrust, Value: workdir}
	}
	for _, declared := range plan.Env {
		env[declared.Name] = declared
	}
	plan.Env = adapter.SortedEnv(env)
	if t.has("java") || t.env["JAVA_HOME"] != "" {
		// Java takes its home from /etc/passwd, and would find the operator's settings there.
		AddJavaOptions(plan, "-Duser.home="+home, "-Daether.offline.protocols=file")
	}
	plan.Hermetic.AmbientInputs = append(plan.Hermetic.AmbientInputs, t.ambientInputs()...)
	for _, message := range t.advice {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "TOOLS_LEFT_OUT", Message: text.Line(message, 2000)})
	}
}

func (t *Tools) ambientInputs() []string {
	inputs := slices.Sorted(slices.Values(t.inputs))
	return slices.Compact(inputs)
}

func (t *Tools) advise(format string, args ...any) {
	t.advice = append(t.advice, fmt.Sprintf(format, args...))
}

func (t *Tools) has(program string) bool {
	_, err := child.LookPath(program, t.o.Getenv("PATH"), "")
	return err == nil
}

// folder is where a tool keeps its files: where its variable says, or else at a path in the home.
func (t *Tools) folder(variable, inHome string) string {
	if dir := t.o.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	for usual, moved := range map[string]string{
		".local/share/": "XDG_DATA_HOME", ".local/state/": "XDG_STATE_HOME",
		".config/": "XDG_CONFIG_HOME", ".cache/": "XDG_CACHE_HOME",
	} {
		if rest, ok := strings.CutPrefix(inHome, usual); ok && filepath.IsAbs(t.o.Getenv(moved)) {
			return filepath.Join(t.o.Getenv(moved), rest)
		}
	}
	return filepath.Join(cmp.Or(t.o.Getenv("HOME"), "/nonexistent"), inHome)
}

// glob lists the matches in a folder, by their paths within it.
func glob(dir, pattern string) []string {
	matches, _ := doublestar.Glob(os.DirFS(dir), pattern) // the patterns are well formed
	return matches
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
