package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/protocol"
)

// A desk is a newcomer's folder.
type desk struct {
	*testing.T
	program, dir string
	env          []string
}

// desk puts the named folders before the newcomer's own PATH.
func (n newcomer) desk(t *testing.T, path ...string) desk {
	t.Helper()
	d := desk{T: t, program: n.program, dir: t.TempDir()}
	home := t.TempDir()
	env, err := n.env(home)
	testkit.Must(d, err)
	d.env = slices.Concat(env, []string{"PATH=" + strings.Join(append(path, filepath.Join(home, ".bin")), ":")})
	return d
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) write(name, content string) {
	d.Helper()
	testkit.Must(d, os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	testkit.Must(d, os.WriteFile(d.path(name), []byte(content), 0o755))
}

func (d desk) read(name string) string {
	content, _ := os.ReadFile(d.path(name))
	return string(content)
}

// agent writes a scripted model that runs one shell command.
func (d desk) agent(name, command string) {
	quoted, err := json.Marshal(command)
	testkit.Must(d, err)
	d.write(name, fmt.Sprintf("- call: {op: shell, command: %s}\n- text: Done.\n", quoted))
}

// exits returns what the program printed, on stdout and on stderr.
func (d desk) exits(want int, argv ...string) (stdout, stderr string) {
	d.Helper()
	ctx, cancel := context.WithTimeout(d.Context(), 3*testkit.Patience)
	defer cancel()
	var said strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, d.env, &said
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != want {
		d.Fatalf("%q: %v, want exit %d\n%s\n%s\n%s", argv[1:], err, want, lastLine(string(out)), &said, d.logs())
	}
	return string(out), said.String()
}

func (d desk) logs() string {
	var all strings.Builder
	_ = filepath.WalkDir(d.dir, func(path string, entry os.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); strings.HasSuffix(path, ".log") && len(content) > 0 {
			fmt.Fprintf(&all, "%s:\n%.2000s\n", path[len(d.dir):], content)
		}
		return nil
	})
	return all.String()
}

func lastLine(lines string) string {
	lines = strings.TrimSpace(lines)
	return lines[strings.LastIndex(lines, "\n")+1:]
}

// run keeps its record under a name, and verifies it.
func (d desk) run(want int, record string, flags ...string) *protocol.StreamClosed {
	d.Helper()
	stdout, _ := d.exits(want, slices.Concat([]string{d.program, "run", "claude", "--retain-dir=" + record}, flags)...)
	var event protocol.Event
	testkit.Must(d, event.UnmarshalJSON([]byte(lastLine(stdout))))
	d.exits(0, d.program, "verify", record)
	return event.Payload.(*protocol.StreamClosed)
}

func (d desk) holds(whole string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(whole, part) {
			d.Errorf("%q is not in:\n%s", part, whole)
		}
	}
}

// A taskWorld is a desk whose runs have a small project, in one kind of world.
type taskWorld struct {
	desk
	flags []string
}

func (w taskWorld) run(want int, record string, flags ...string) *protocol.StreamClosed {
	w.Helper()
	return w.desk.run(want, record, slices.Concat(w.flags, flags)...)
}

func (w taskWorld) withAgent(command string) []string {
	w.agent("agent.yaml", command)
	return []string{"-p=go", "--allow=shell", "--model-script=agent.yaml"}
}

// aServer answers each line that is written to a pipe in the home, for as long as it lives.
const (
	aServer    = `mkfifo ~/ask ~/answer; setsid sh -c 'while read x < ~/ask; do echo "$x-served" > ~/answer; done' > /dev/null 2>&1 &`
	askServer  = `timeout 20 sh -c 'echo hello > ~/ask; cat ~/answer' | grep hello-served`
	placeOfAll = `echo $PWD $HOME`
)

func TestATaskInEveryWorld(t *testing.T) {
	t.Parallel()
	user := newEvaluator(t)
	podman := vendortest.Podman(t)
	vendortest.Tool(t, "bwrap")
	err := podman.Import(t.Context(), rig.Image{
		Name: "localhost/task", Programs: []string{"mkfifo", "timeout"}, LibrariesOf: []string{user.pin},
		Config: []string{"WORKDIR /app", "USER " + rig.Agent}, Files: map[string]string{"/app/code": "broken\n"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for kind, flags := range map[string][]string{
		"host": {"--hermetic", "--workspace=project"}, "sandbox": {"--sandbox", "--workspace=project"},
		"container": {"--image=localhost/task", "--engine=podman", "--workspace=project"}, "image": {"--image=localhost/task", "--engine=podman"},
	} {
		for name, check := range map[string]func(taskWorld){
			"patch": gradesThePatch, "world": gradesTheWorld, "setup's server": keepsTheSetupsServer, "confined": confinesTheCommands,
		} {
			if kind == "host" && name == "confined" || kind == "container" && name != "patch" {
				continue
			}
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				w := taskWorld{user.desk(t, podman.Bin, "/usr/bin"), flags}
				w.write("project/code", "broken\n")
				check(w)
			})
		}
	}
}

func gradesThePatch(w taskWorld) {
	w.write("hidden/tests/run.sh", "grep fixed code")
	const setup = `echo ignored > .gitignore; mkdir -p ~/.cache; ` + placeOfAll + ` > ~/.cache/place`
	const samePlace = `test "$(` + placeOfAll + `)" = "$(cat ~/.cache/place)"`
	agent := w.withAgent(samePlace + ` && test ! -e tests && echo fixed > code; mkdir tests; touch tests/planted ignored ~/left`)
	closed := w.run(0, "first", append(agent, "--setup="+setup, "--hidden=hidden", "--check="+samePlace+`
		sh tests/run.sh; test ! -e tests/planted; test ! -e ignored; test ! -e ~/left
		echo '{"speed": 0.5, "style": 1}' > $METAHARNESS_SCORE; echo kept > $METAHARNESS_ARTIFACTS/note`, "--pass-at=0.7")...)
	if g := closed.Grade; *g.Score != 0.75 || g.Scores["speed"] != 0.5 || w.read("first/artifacts/note") != "kept\n" || w.read("project/code") != "broken\n" {
		w.Errorf("the grade is %+v", g)
	}
	if patch := w.read("first/changes.patch"); !strings.Contains(patch, "+fixed") || strings.Contains(patch, ".gitignore") {
		w.Errorf("the patch is not the agent's alone:\n%s", patch)
	}
	// The record is enough for another grade.
	again := w.desk.run(protocol.ExitCondition, "again", "--regrade=first", "--check="+samePlace+"; grep fixed code; exit 7")
	if *again.Grade.CheckExitCode != 7 || w.read("again/transcript.jsonl") != "" {
		w.Errorf("the regrade is %+v", again.Grade)
	}
}

func gradesTheWorld(w taskWorld) {
	w.run(0, "first", append(w.withAgent(aServer), "--grade=world", "--check="+askServer)...)
	_, said := w.exits(protocol.ExitRefused, w.program, "run", "claude", "--regrade=first")
	w.holds(said, "own world")
}

func keepsTheSetupsServer(w taskWorld) {
	w.run(0, "first", append(w.withAgent(askServer+" > code"), "--setup="+aServer, "--check=grep served code; "+askServer)...)
}

func confinesTheCommands(w taskWorld) {
	w.write("secret", "the operator's")
	w.write("shown/answer", "fixed\n")
	unseen := "test ! -e " + w.path("secret")
	w.run(0, "first", append(w.withAgent("test -e "+w.path("shown/answer")+" || cp ~/answer code"), "--task-env=SHOWN="+w.path("shown"),
		"--setup="+unseen+"; cp $SHOWN/answer ~", "--check="+unseen+`; test "$(cat code)" = "$(cat $SHOWN/answer)"`)...)
}

// A stock run's files are placed again after the setup, which ran the project's code in the same home.
func TestASetupCannotLeadOurWritesOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	vendortest.Tool(t, "bwrap")
	w := taskWorld{newEvaluator(t).desk(t, "/usr/bin"), []string{"--stock", "--sandbox", "--workspace=project"}}
	w.write("project/code", "broken\n")
	w.write("outside/.keep", "the operator's")
	agent := w.withAgent("true")
	w.run(0, "file", append(agent, "--setup=ln -sf "+w.path("outside/.keep")+" ~/project/.claude/.keep")...)
	_, said := w.exits(2, slices.Concat([]string{w.program, "run", "claude"}, w.flags, agent,
		[]string{"--setup=rm -r ~/project/.claude && ln -s " + w.path("outside") + " ~/project/.claude"})...)
	w.holds(said, "filling the scratch folder")
	w.holds(w.read("outside/.keep"), "the operator's")
}

func TestATaskIsResumedWithItsRefAndSetup(t *testing.T) {
	t.Parallel()
	d := newEvaluator(t).desk(t)
	d.write("project/code", "one\n")
	d.exits(0, "/bin/sh", "-ec", "cd project; git init -qb main; git add .; git commit -qm one")
	d.agent("first.yaml", "cat code prepared > made")
	d.write("suite.yaml", "tasks: [{id: a, prompt: go, allow: shell, model-script: first.yaml, workspace: project, ref: main, setup: echo ready > prepared}]")
	d.exits(0, d.program, "batch", "suite.yaml", "--out=out")
	d.exits(0, "/bin/sh", "-ec", "cd project; echo two > code; git commit -qam two")
	records, _ := filepath.Glob(d.path("out/runs/*/*/1/record"))
	d.agent("second.yaml", "cat made code prepared > more")
	d.run(0, "second", "--resume="+records[0], "-p=more", "--allow=shell", "--model-script=second.yaml",
		`--check=test "$(cat more | tr '\n' ' ')" = "one ready one ready "`)
}

func TestWhatTheModelCausedIsAFailure(t *testing.T) {
	t.Parallel()
	d := newEvaluator(t).desk(t)
	d.agent("passes.yaml", "touch done")
	d.write("refuses.yaml", "- {text: No., stop: refusal}\n")
	d.write("overruns.yaml", "- {text: More, stop: max_tokens}\n")
	d.write("full.yaml", "- error: {status: 400, message: 'prompt is too long: 1200000 tokens > 1000000 maximum'}\n")
	suite := []byte("defaults: {prompt: go, allow: shell, check: test -f done}\ntasks:\n")
	for name := range strings.FieldsSeq("passes refuses overruns full") {
		suite = fmt.Appendf(suite, "  - {id: %s, model-script: %[1]s.yaml}\n", name)
	}
	d.write("suite.yaml", string(suite))
	table, _ := d.exits(0, d.program, "batch", "suite.yaml", "--out=out", "--jobs=2")
	d.holds(table, "25.0%")
	d.holds(d.read("out/results.jsonl"), string(protocol.CauseRefusal), string(protocol.CauseOutputLimit), string(protocol.CauseContextFull))
	_, said := d.exits(0, d.program, "batch", "suite.yaml", "--out=out")
	d.holds(said, "4 of 4 runs were finished earlier")

	// The first release gave no cause, and called the three api_failed.
	released := regexp.MustCompile(`"status":"failed"(.*),"cause":"[^"]*"`)
	d.write("out/results.jsonl", released.ReplaceAllString(d.read("out/results.jsonl"), `"status":"api_failed"$1`))
	if count := strings.Count(d.read("out/results.jsonl"), "api_failed"); count != 3 {
		t.Fatalf("%d results are as that release wrote them", count)
	}
	table, _ = d.exits(0, d.program, "batch", "--merge", "out")
	d.holds(table, "25.0%")
}

func TestChecksThatBindOnePortRunSideBySide(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	vendortest.Tool(t, "bwrap")
	d := newNewcomer(t, false).desk(t, filepath.Dir(vendortest.Tool(t, "node")), "/usr/bin")
	d.write("suite.yaml", `
defaults: {prompt: go, sandbox: true, solution: touch done}
tasks:
  - {id: a, check: &binds "node -e 'const s = require(\"net\").createServer().listen(8123); setTimeout(() => s.close(), 2000)'; test -f done"}
  - {id: b, check: *binds}
`)
	said, _ := d.exits(0, d.program, "batch", "suite.yaml", "--validate", "--jobs=4")
	d.holds(said, "2 of 2 tasks valid")
}

// Each phase notes that it has begun, and the first time waits to be killed.
func TestABatchIsKilledInEachPhase(t *testing.T) {
	t.Parallel()
	d := newEvaluator(t).desk(t)
	phase := func(name string) string {
		return fmt.Sprintf("echo %s >> %s; test -e %s || { touch %[3]s; sleep 600; }", name, d.path("phases"), d.path(name))
	}
	d.agent("agent.yaml", phase("agent")+"; touch done")
	d.write("suite.yaml", fmt.Sprintf("format: metaharness.suite/2\ntasks: [{id: a, prompt: go, allow: shell, model-script: agent.yaml, setup: %q, check: %q}]",
		phase("setup"), phase("check")+"; test -f done"))
	for _, name := range []string{"setup", "agent", "check"} {
		d.exits(0, "/bin/sh", "-c", `metaharness batch suite.yaml --out out & until test -e $0; do sleep 0.05; done; kill -9 $!`, name)
	}
	table, _ := d.exits(0, d.program, "batch", "suite.yaml", "--out=out")
	d.holds(table, "100.0%")
	if got := strings.Fields(d.read("phases")); !slices.Equal(got, strings.Fields("setup setup agent setup agent check setup check")) {
		t.Errorf("the phases were %q", got)
	}
}

func TestAReleasedResultOfAMistypedCheckIsAnError(t *testing.T) {
	t.Parallel()
	d := newNewcomer(t, false).desk(t)
	d.write("out/check.log", "check: 1: pytset: not found\n")
	d.write("out/results.jsonl", `{"format":"metaharness.result/1","task":"a","variant":"v","repeat":1,"status":"failed",`+
		`"check_exit_code":127,"record":"record","check_log":"check.log"}`+"\n")
	results, err := batch.Read(d.path("out"))
	testkit.Must(d, err)
	if r := results[0]; r.Status != batch.Errored || !strings.Contains(r.Detail, "pytset") {
		t.Errorf("the result is %+v", r)
	}
}

// The samples were written when these formats were new, and must go on opening.
func TestTheSamplesOfATasksFormatsOpen(t *testing.T) {
	t.Parallel()
	d := newNewcomer(t, false).desk(t, "/usr/bin")
	testkit.Must(d, os.CopyFS(d.dir, os.DirFS("testdata/task-formats")))
	if closed := d.run(0, "again", "--regrade=record"); *closed.Grade.Score != 0.5 {
		t.Errorf("the grade is %+v", closed.Grade)
	}
	steps, _ := d.exits(0, d.program, "batch", "suite.yaml", "--dry-run", "--json")
	validation, _ := d.exits(1, d.program, "batch", "suite.yaml", "--validate", "--json")
	for _, loss := range losses(d.read("steps.json")+d.read("validation.json"), steps+validation) {
		t.Error(loss)
	}
}
