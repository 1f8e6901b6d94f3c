// Package harbor reads a task in Harbor's format: a folder with a task.toml. It runs nothing.
package harbor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// The places in a container that a task's scripts name.
const (
	TestsDir     = "/tests"
	TestScript   = TestsDir + "/test.sh"
	SolutionDir  = "/solution"
	AgentLogs    = "/logs/agent"
	VerifierLogs = "/logs/verifier"
	ArtifactsDir = "/logs/artifacts"
)

// The commands that run a task's scripts. Bash runs one that has no #! line itself.
const (
	TestCommand     = "exec bash -c " + TestScript
	SolutionCommand = "exec bash -c " + SolutionDir + "/solve.sh"
	SetupCommand    = "exec bash ./" + setupScript
)

const (
	settingsName = "task.toml"
	setupScript  = "setup.sh"
)

// A Task has its old keys and its defaults resolved. Its paths are absolute.
type Task struct {
	Dir      string
	Tags     []string
	Metadata jsontext.Value // an object, or nil

	Environment Environment
	// Steps has one with no name, for a task that lists none.
	Steps []Step
	// FinalOnly scores the last step that ran, and not the mean.
	FinalOnly   bool
	SolutionEnv Variables

	// Ignored are the keys that change nothing here, each with the reason.
	Ignored []string
}

// An Environment describes a container.
type Environment struct {
	Image        string // a prebuilt one
	Context      string // a folder with a Dockerfile
	Upload       string // a folder for the working directory
	BuildTimeout time.Duration

	Workdir, Memory, CPUs string
	Env                   Variables
	Servers               []Server
	Health                *Health
}

// A Step is one instruction, and its verifier.
type Step struct {
	Name            string
	InstructionFile string
	Upload          string // a folder for the working directory
	HasSetup        bool   // in that folder
	Health          *Health
	Solution        string // a folder, if there is one

	Agent, Verifier Phase
	Tests           []string     // folders, each laid over the last
	Separate        *Environment // the verifier's own, if it has one
	Collect         []Collect
	Artifacts       []Artifact
	MinReward       map[string]float64 // by name; the empty name is the step's score
}

// A Phase is the agent's part of a step, or the verifier's.
type Phase struct {
	Timeout time.Duration // zero: none
	User    string        // empty: the image's
	Env     Variables
	Hosts   []string // as --allow-host takes them
}

// A Collect is a command that runs in the agent's container before its artifacts are taken.
type Collect struct {
	Command, User string
	Timeout       time.Duration
}

// An Artifact is a file or a folder of the agent's container.
type Artifact struct {
	Source, Destination string
	Exclude             []string
}

// A Health is a check that must pass before an agent starts. It is tried as Docker tries one.
type Health struct {
	Command                                       string
	Interval, Timeout, StartPeriod, StartInterval time.Duration
	Retries                                       int
}

// A Server is an MCP server, as an MCP configuration has it.
type Server struct {
	Name    string   `json:"-"`
	Type    string   `json:"type"`
	URL     string   `json:"url,omitzero"`
	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitempty"`
}

// An UnsupportedError is for a sound task that needs what we lack.
type UnsupportedError struct{ Needs string }

func (e *UnsupportedError) Error() string { return "it needs " + e.Needs }

func unsupported(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}

// File is the path of its settings.
func (t *Task) File() string { return filepath.Join(t.Dir, settingsName) }

// HasSteps is false for a task with one instruction.
func (t *Task) HasSteps() bool { return t.Steps[0].Name != "" }

// IsTask reports whether a folder is one.
func IsTask(dir string) bool { return realpath.Exists(filepath.Join(dir, settingsName)) }

// maxDepth covers a downloaded dataset, which has its tasks below a name and a digest.
const maxDepth = 4

// Find lists the tasks in a folder, or the folder itself if it is one. A folder
// that has an instruction and lacks its settings is listed too, so that it gets its error.
func Find(dir string) ([]string, error) {
	tasks, err := find(dir, maxDepth)
	if err == nil && tasks == nil {
		err = fmt.Errorf("%s holds no %s; name a Harbor task's folder, or a folder of them", dir, settingsName)
	}
	return tasks, err
}

func find(dir string, depth int) (tasks []string, err error) {
	if IsTask(dir) {
		return []string{dir}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, textfile.Explain(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		isFolder := entry.IsDir() || entry.Type() == fs.ModeSymlink && realpath.IsFolder(path)
		if depth == 0 || !isFolder || strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
			continue
		}
		found, err := find(path, depth-1)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, found...)
	}
	if tasks == nil && realpath.Exists(filepath.Join(dir, instructionName)) {
		return []string{dir}, nil
	}
	return tasks, nil
}

// PartOf says whether a path within a task is of its "tests", of its "solution", or of neither.
func PartOf(name string) string {
	parts := strings.Split(filepath.ToSlash(name), "/")
	if len(parts) > 2 && parts[0] == "steps" {
		parts = parts[2:]
	}
	if parts[0] == "tests" || parts[0] == "solution" {
		return parts[0]
	}
	return ""
}
