package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// solved returns the options of a task whose agent is its solution, and the folder in which files has run as a script.
func solved(t *testing.T, files string, task runner.Task) (runner.Options, string) {
	t.Helper()
	dir := tempDir(t)
	env := []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git() { command git -c user.name=a -c user.email=a@example.invalid "$@"; }; mkdir project hidden; `+files)
	cmd.Dir, cmd.Env = dir, env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if task.Hidden != "" {
		task.Hidden = filepath.Join(dir, task.Hidden)
	}
	task.TaskEnv = append(task.TaskEnv, "DIR="+dir)
	return runner.Options{Task: task, Hermetic: protocol.HermeticOn, Workspace: filepath.Join(dir, "project"), Environ: env}, dir
}

func (o outcome) wantGrade(t *testing.T, status protocol.GradeStatus, detail string) {
	t.Helper()
	code := map[protocol.GradeStatus]int{protocol.GradeFailed: protocol.ExitCondition, protocol.GradeError: protocol.ExitUnknown}[status]
	if o.Grade == nil || o.Grade.Status != status || o.ExitCode != code || !strings.Contains(o.Grade.Detail, detail) {
		log, _ := os.ReadFile(filepath.Join(o.RecordDir, record.CheckLog))
		t.Errorf("exit %d with %+v, want %s and %q\n%+v\n%s", o.ExitCode, o.Grade, status, detail, o.Detail, log)
	}
}

func TestWhatACheckSays(t *testing.T) {
	testkit.Slow(t)
	const score, cases = " > $METAHARNESS_SCORE", `echo '<testsuite><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>' > out.xml`
	for name, c := range map[string]struct {
		task   runner.Task
		status protocol.GradeStatus
		detail string
	}{
		"exit 0":                   {runner.Task{Check: "true"}, protocol.GradePassed, ""},
		"an early line fails":      {runner.Task{Check: "false\ntrue"}, protocol.GradeFailed, "exited with 1"},
		"too slow":                 {runner.Task{Check: "sleep 600", CheckTimeout: 50 * time.Millisecond}, protocol.GradeFailed, "longer than 50ms"},
		"a typo":                   {runner.Task{Check: "pytset x"}, protocol.GradeError, "pytset"},
		"bad syntax":               {runner.Task{Check: "if true"}, protocol.GradeError, "yntax error"},
		"the agent's missing file": {runner.Task{Check: "./built"}, protocol.GradeFailed, "127"},
		"the agent's own typo":     {runner.Task{Solution: "echo pytset > run.sh", Check: "sh run.sh"}, protocol.GradeFailed, "127"},
		"a score of 0":             {runner.Task{Check: "echo 0" + score}, protocol.GradeFailed, "the score 0 is under 1"},
		"a lower threshold":        {runner.Task{Check: "echo 0.5" + score, PassAt: 0.5}, protocol.GradePassed, ""},
		"a Windows score":          {runner.Task{Check: `printf '\357\273\2771\r\n'` + score}, protocol.GradePassed, ""},
		"a score, and exit 1":      {runner.Task{Check: "echo 1" + score + "; false"}, protocol.GradeFailed, "exited with 1"},
		"no number":                {runner.Task{Check: "echo NaN" + score}, protocol.GradeError, "write a number"},
		"no report":                {runner.Task{Check: "true", JUnit: "out.xml"}, protocol.GradeFailed, "left no report"},
		"a planted report":         {runner.Task{Solution: cases, Check: "true", JUnit: "*.xml"}, protocol.GradeFailed, "left no report"},
		"a test that passed":       {runner.Task{Check: cases, JUnit: "*.xml", MustPass: []string{"a"}}, protocol.GradePassed, ""},
		"tests that did not":       {runner.Task{Check: cases, JUnit: "out.xml", MustPass: []string{"b", "c"}}, protocol.GradeFailed, "not in the report: c; tests that must pass were skipped: b"},
		"a restored glob":          {runner.Task{Setup: "echo old > a.cfg", Solution: "echo new | tee a.cfg b.cfg c", Check: "grep old a.cfg; test ! -e b.cfg; grep new c", Restore: []string{"*.cfg"}}, protocol.GradePassed, "put back before the check: a.cfg"},
		"ignored files":            {runner.Task{Setup: "echo built > .gitignore", Solution: "touch built", Check: "test -f built", Grade: runner.GradeFiles}, protocol.GradePassed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.task.Solution == "" {
				c.task.Solution = ":"
			}
			options, _ := solved(t, "", c.task)
			first := play(t, options)
			first.wantGrade(t, c.status, c.detail)
			play(t, runner.Options{Regrade: first.RecordDir, Environ: options.Environ}).wantGrade(t, c.status, c.detail)
		})
	}
}

func TestAFailedSetupStartsNoAgent(t *testing.T) {
	t.Parallel()
	options := fake(t, "version 2.1.240\n")
	options.Setup, options.Check = "echo no such package >&2; exit 3", "true"
	o := play(t, options)
	o.want(t, protocol.ExitRefused, protocol.Errored, "the setup exited with 3: no such package")
	if o.Grade != nil || string(retained(t, o.RecordDir, record.SetupLog)) != "no such package\n" {
		t.Errorf("the result is %+v", o.Result)
	}
}

func TestAWorkspaceAtARef(t *testing.T) {
	t.Parallel()
	options, dir := solved(t, `cd project; git init -q; mkdir sub; echo one > sub/a; git add .; git commit -qm one; git tag -am v1 v1
		echo two > sub/a; git commit -qam two; git rev-parse HEAD > ../later; touch untracked`, runner.Task{
		Ref: "v1", Check: "test -f right",
		Solution: `grep one sub/a; test ! -e untracked; test -z "$(git status --porcelain)"; ! git cat-file -e $(cat $DIR/later) && touch right`,
	})
	play(t, options).wantGrade(t, protocol.GradePassed, "")
	options.Workspace, options.Setup, options.Solution = filepath.Join(dir, "project/sub"), "cp a b", "grep one b; touch right"
	play(t, options).wantGrade(t, protocol.GradePassed, "")
}

func TestHiddenFilesFollowNoLink(t *testing.T) {
	for _, grading := range []runner.Grading{runner.GradePatch, runner.GradeFiles, runner.GradeWorld} {
		t.Run(string(grading), func(t *testing.T) {
			t.Parallel()
			options, dir := solved(t, `mkdir outside hidden/tests hidden/locked; printf mine > outside/mine; cd hidden
				echo hidden | tee tests/test linked hard folder locked/test pipe`, runner.Task{
				Grade: grading, Hidden: "hidden", Check: `test "$(cat tests/test linked hard folder locked/test pipe | sort -u)" = hidden`,
				Solution: `ln -s $DIR/outside tests; ln -s $DIR/outside/mine linked; ln $DIR/outside/mine hard
					mkdir -p folder/full locked; echo agent > locked/test; chmod 500 locked; mkfifo pipe`,
			})
			options.Environ = append(options.Environ, "TMPDIR="+dir)
			play(t, options).wantGrade(t, protocol.GradePassed, "")
			there, _ := os.ReadDir(filepath.Join(dir, "outside"))
			if mine, _ := os.ReadFile(filepath.Join(dir, "outside/mine")); len(there) != 1 || string(mine) != "mine" {
				t.Errorf("hidden files went through a link: %v", there)
			}
		})
	}
}

func TestTheCheckHasNoCredential(t *testing.T) {
	t.Parallel()
	options, dir := solved(t, "", runner.Task{Setup: `test -n "$REGISTRY" -a -z "$ANTHROPIC_API_KEY"`, Solution: ":", Check: "env > $DIR/env"})
	options.Env = []string{"REGISTRY", "MODE=test"}
	options.Environ = append(options.Environ, "ANTHROPIC_API_KEY=placeholder-secret", "REGISTRY=placeholder-secret", "HTTPS_PROXY=http://user:placeholder-secret@127.0.0.1:1")
	play(t, options).wantGrade(t, protocol.GradePassed, "")
	env, err := os.ReadFile(filepath.Join(dir, "env"))
	testkit.Must(t, err)
	if lines := "\n" + string(env); strings.Contains(lines, "placeholder-secret") || strings.Contains(lines, "\nHOME="+dir+"\n") || !strings.Contains(lines, "\nMODE=test\n") {
		t.Errorf("the check's environment:%s", lines)
	}
}

func TestTheCheckLeavesNoProcessAndABoundedLog(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a subreaper")
	}
	t.Parallel()
	options, dir := solved(t, "", runner.Task{Solution: ":", Check: "setsid sleep 600 & printf $! > $DIR/pid\necho first; head -c 5000000 /dev/zero; echo last > /dev/stderr"})
	o := play(t, options)
	o.wantGrade(t, protocol.GradePassed, "")
	written, _ := os.ReadFile(filepath.Join(dir, "pid"))
	if pid, err := strconv.Atoi(string(written)); err != nil || child.Alive(pid) {
		t.Errorf("the process %q lives", written)
	}
	log := string(retained(t, o.RecordDir, record.CheckLog))
	if !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "last\n") || !strings.Contains(log, "[3951435 bytes left out]") || len(log) > 1<<20+100 {
		t.Errorf("the log has %d bytes", len(log))
	}
}

func TestAProcessOfTheAgentsDoesNotReachTheCheck(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	options, _ := solved(t, "", runner.Task{Solution: `work=$PWD; (while :; do echo 1 > $work/forged; sleep 0.01; done) &`, Check: "sleep 0.2; rm -f forged; sleep 0.2; test -e forged"})
	play(t, options).wantGrade(t, protocol.GradeFailed, "")
	options.Grade = runner.GradeWorld
	options.Check = "rm -f forged; until test -e forged; do sleep 0.01; done"
	play(t, options).wantGrade(t, protocol.GradePassed, "")
}

func TestATaskThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*runner.Options){
		"add --check":             func(o *runner.Options) { o.Check = "" },
		"needs --junit":           func(o *runner.Options) { o.MustPass = []string{"a"} },
		"which the agent is give": func(o *runner.Options) { o.Hidden = o.Workspace },
		"no pattern within":       func(o *runner.Options) { o.Restore = []string{"../a"} },
		"patch, files, world":     func(o *runner.Options) { o.Grade = "all" },
		"works in place":          func(o *runner.Options) { o.Cwd, o.Workspace = o.Workspace, "" },
		"add --sandbox":           func(o *runner.Options) { o.TaskAllowHosts = []string{"example.com"} },
		"is no commit":            func(o *runner.Options) { o.Ref = "main" },
	} {
		options, _ := solved(t, "", runner.Task{Solution: ":", Check: "true"})
		change(&options)
		if _, err := runner.Plan(t.Context(), claude.Adapter{}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
