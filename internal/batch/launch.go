package batch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors"
)

// A launch is one `metaharness run` of a job. Of a repeated flag, the last counts.
type launch struct {
	*job
	args   []string
	prompt string // goes on stdin: it may be too long for an argument, and others can read those
}

// launch has the flags of the keys that takes accepts. empty is a folder with nothing in it.
func (j *job) launch(empty string, takes func(key string) bool) launch {
	s := j.settings()
	l := launch{job: j, args: []string{"run", cmp.Or(s.text("kind"), vendors.All[0].Kind()), "--output=jsonl"}}
	if !s.has("hermetic") {
		l.add("hermetic", "on")
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch values := s[key].values; {
		case !s[key].isFlag || describes(key) || !takes(key):
		case key == "prompt":
			l.prompt = s.text(key)
			l.add("prompt-file", "-")
		case key == "ref":
			l.add(key, j.commit.ID) // the branch may move while the batch goes on
		case key == "offer" && len(values) == 0:
			l.add(key, "")
		default:
			l.add(key, values...)
		}
	}
	if s.wouldWorkInSuite() {
		l.add("workspace", empty)
	}
	if s.has("check") && !s.has("grade") {
		l.add("grade", string(runner.GradeFiles))
	}
	if s.has("setup") || s.has("check") {
		l.add("task-env", "METAHARNESS_TASK="+j.task.name, "METAHARNESS_VARIANT="+j.variant.name, "METAHARNESS_SUITE="+j.suite.dir)
		if j.suite.format == firstSuiteFormat && s.confined() && !s.has("task-allow-host") {
			l.add("task-allow-host", "*") // that format promised its commands the network
		}
	}
	return l
}

func (l *launch) add(flag string, values ...string) {
	for _, value := range values {
		l.args = append(l.args, "--"+flag+"="+value)
	}
}

// withoutAgent keeps the scripted model, whose files may be the workspace.
func withoutAgent(key string) bool { return isOfTask(key) || key == "model-script" || key == "timeout" }

func (j *job) agentLaunch(empty string, g grant) launch {
	if j.trial != nil {
		l := j.launch(empty, withoutAgent)
		l.add("solution", j.trial.command)
		return l
	}
	l := j.launch(empty, func(string) bool { return true })
	if g.Rationed {
		l.add("max-budget-usd", strconv.FormatFloat(g.USD, 'f', -1, 64))
	}
	return l
}

func (j *job) regradeLaunch(empty, record string) launch {
	l := j.launch(empty, withoutAgent)
	l.add("regrade", record)
	return l
}

// command runs in the suite's folder.
func (l launch) command(ctx context.Context, program string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(program, child.Self()), l.args...)
	cmd.Args[0], cmd.Dir, cmd.Stdin = "metaharness", l.suite.dir, strings.NewReader(l.prompt)
	cmd.SysProcAttr = child.TiedGroup(syscall.SIGTERM)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // it then seals its record
	return cmd
}

// into keeps the record and the stderr in dir. Its error matters only if the record does not say how the run ended.
func (l launch) into(ctx context.Context, program, dir string) error {
	log, err := lockRunLog(ctx, dir)
	if err != nil {
		return err
	}
	defer log.Close()
	l.add("retain-dir", filepath.Join(dir, recordName))
	cmd := l.command(ctx, program)
	// Through a pipe, whose closing ends the run where there is no parent-death signal.
	cmd.Stdout, cmd.Stderr = io.Discard, log
	if err := child.Run(cmd); err != nil {
		failure := &child.Failure{Err: err, Said: text.Inert(strings.TrimSpace(tailOf(log.Name(), 2<<10)))}
		return fmt.Errorf("the run ended with no record: %w", failure)
	}
	return nil
}

// tailOf returns the end of a file, or nothing if it can't be read.
func tailOf(path string, size int64) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-size, io.SeekEnd) // a shorter file stays at its start
	tail, _ := io.ReadAll(io.LimitReader(f, size))
	return string(tail)
}
