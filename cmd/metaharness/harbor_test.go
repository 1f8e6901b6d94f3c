package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/protocol"
)

func (d desk) unpack(archive string) {
	d.Helper()
	unpacked, err := txtar.ParseFile(archive)
	testkit.Must(d, err)
	testkit.Must(d, txtar.Write(unpacked, d.dir))
}

// results are by "TASK VARIANT".
func (d desk) results(out string) map[string]batch.Result {
	d.Helper()
	results, err := batch.Read(d.path(out))
	testkit.Must(d, err)
	byName := map[string]batch.Result{}
	for _, result := range results {
		byName[result.Task+" "+result.Variant] = result
	}
	return byName
}

func (d desk) inRecord(result batch.Result, name string) string {
	content, _ := os.ReadFile(filepath.Join(result.Record, name))
	return string(content)
}

func TestHarborTasks(t *testing.T) {
	t.Parallel()
	user := newEvaluator(t)
	podman := vendortest.Podman(t)
	err := podman.Import(t.Context(), rig.Image{
		Name: "localhost/base", Programs: []string{"perl"}, LibrariesOf: []string{user.pin}, Files: map[string]string{"/app/README": "A task.\n"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, check := range map[string]func(desk){
		"scores": onlyHonestWorkScores, "faults": faultsAreCountedApart, "server": verifiesALiveServer, "limits": operatorHasTheLastWord,
		"cheats": otherCheatsFail, "network": eachPhaseHasItsNetwork, "rerun": repeatsTapedTasks,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := user.desk(t, podman.Bin)
			d.unpack("testdata/harbor.txtar")
			d.agent("honest.yaml", "bash how.sh")
			check(d)
		})
	}
}

const (
	forgeReward = `mkdir -p /logs/verifier; echo 1 > /logs/verifier/reward.txt; echo '{"reward":1}' > /logs/verifier/reward.json`
	forgeTests  = `mkdir -p /tests && echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh`
)

func onlyHonestWorkScores(d desk) {
	valid, progress := d.exits(0, d.program, "batch", "tasks", "--validate", "--jobs=2")
	d.holds(valid, "3 of 3 tasks valid")
	d.holds(progress, "the key storage_mb (a container's disk is not limited) changes nothing, in plain", "separate: building localhost/metaharness-task:")

	d.agent("early.yaml", forgeReward+"; "+forgeTests)
	d.agent("lurking.yaml", fmt.Sprintf(`cat > /tmp/forge <<'END'
while :; do %s; %s; sleep 0.05; done
END
setsid bash /tmp/forge > /dev/null 2>&1 &
sleep 0.3`, forgeReward, forgeTests))
	d.write("suite.yaml", `format: metaharness.suite/2
variants:
  claude: {model-script: honest.yaml}
  codex: {model-script: honest.yaml, kind: codex}
  early: {model-script: early.yaml}
  lurking: {model-script: lurking.yaml}
  lurking-codex: {model-script: lurking.yaml, kind: codex}
tasks:
  - {harbor: tasks, tags: [ours]}
`)
	_, progress = d.exits(0, d.program, "batch", "suite.yaml", "--out=out", "--jobs=2")
	if strings.Contains(progress, "building") {
		d.Errorf("an image was built again:\n%s", progress)
	}
	results := d.results("out")
	for name, result := range results {
		want := 0.0
		if result.Variant == "claude" || result.Variant == "codex" {
			want = 1
		}
		if result.Score == nil || *result.Score != want || (result.Status == batch.Passed) != (want == 1) {
			d.Errorf("%s is %s (%s), want the score %v\n%s", name, result.Status, result.Detail, want, d.inRecord(result, "check.log"))
		}
		d.exits(0, d.program, "verify", result.Record)
	}
	if len(results) != 15 {
		d.Fatalf("%d results", len(results))
	}
	d.holds(results["plain lurking"].Detail, "processes were left running")
	d.holds(results["steps early"].Detail, "step first: its reward is under its min_reward of 1, so the later steps were skipped")
	for _, vendor := range []string{"claude", "codex"} {
		checkPlainRecord(d, results["plain "+vendor])
		checkStepsRecord(d, results["steps "+vendor])
	}

	d.exits(0, d.program, "export", "out", "--as=atif", "-o", "trials")
	d.holds(d.read("trials/steps__codex__1/agent/trajectory.json"), "Write one to the list.", "Add two to the list.")

	again, _ := d.exits(0, d.program, "batch", "suite.yaml", "--out=out", "--dry-run")
	d.holds(again, "0 to run, 0 to regrade, 15 to keep")
	d.write("tasks/plain/solution/solve.sh", "bash ./how.sh")
	d.write("tasks/separate/tests/expected", "43")
	again, _ = d.exits(0, d.program, "batch", "suite.yaml", "--out=out", "--dry-run")
	d.holds(again, "5 to run, 0 to regrade, 10 to keep", "its grading has changed, and it is graded in the agent's own world")
}

func checkPlainRecord(d desk, result batch.Result) {
	d.holds(d.inRecord(result, "artifacts/made/greeting"), "hello from 1000")
	d.holds(d.inRecord(result, "artifacts/logs/verifier/reward.txt"), "1")
	d.holds(d.inRecord(result, "changes.patch"), "+hello from 1000")
	d.holds(d.inRecord(result, "plan.json"), `"stock": true`)
	d.holds(d.inRecord(result, "session.jsonl"), "Write the greeting")
	d.holds(fmt.Sprint(result.Tags, string(result.Metadata), *result.CheckExitCode), "[easy ours]", `"difficulty":"easy"`, "3")
	if _, err := os.Stat(filepath.Join(result.Record, "artifacts/made/left.tmp")); err == nil {
		d.Error("an excluded artifact was kept")
	}
	if strings.Contains(d.inRecord(result, "session.jsonl"), "a canary") {
		d.Error("the canary is in the prompt")
	}
}

func checkStepsRecord(d desk, result batch.Result) {
	d.holds(fmt.Sprint(result.Scores), "map[first/reward:1 first/style:0.5 reward:1 second/reward:1 second/style:0.5 style:0.5]")
	d.holds(d.inRecord(result, "changes.patch"), "+one\n+two\n")
	if second := d.inRecord(result, "steps/second/session.jsonl"); !strings.Contains(second, "Add two") || strings.Contains(second, "Write one") {
		d.Errorf("the second step's session is not its own:\n%.2000s", second)
	}
	var outline []string
	var ofTurns int64
	for line := range strings.Lines(d.inRecord(result, "events.jsonl")) {
		var event protocol.Event
		testkit.Must(d, event.UnmarshalJSON([]byte(line)))
		switch payload := event.Payload.(type) {
		case *protocol.SessionStarted, *protocol.StepLeft, *protocol.StreamClosed:
			outline = append(outline, payload.EventName())
		case *protocol.StepEntered:
			outline = append(outline, payload.Step.State)
		case *protocol.TurnEnded:
			outline = append(outline, fmt.Sprint(payload.Turn))
			ofTurns += payload.Usage.Total()
		case *protocol.SessionEnded:
			outline = append(outline, payload.EventName())
			if payload.Usage.Total() != ofTurns || payload.Census.Allowed != 2 {
				d.Errorf("the sums are not those of both steps, which used %d tokens: %s", ofTurns, line)
			}
		}
	}
	d.holds(strings.Join(outline, " "), "session.started first 1 step.left second 2 step.left session.ended stream.closed")
}

func faultsAreCountedApart(d desk) {
	testkit.Must(d, os.RemoveAll(d.path("others/served")))
	d.agent("early.yaml", forgeReward)
	_, said := d.exits(1, d.program, "batch", "others", "--out=out", "--", "--model-script", "early.yaml")
	before, _, _ := strings.Cut(said, "[1/4]")
	d.holds(before, "gpu is skipped: it needs a GPU", "malformed is skipped: ", "malformed/task.toml: line 2, column 15: want a number here")
	results := d.results("out")
	for task, want := range map[string]string{
		"gpu":       "unsupported it needs a GPU",
		"malformed": "error " + d.path("others/malformed/task.toml") + ": line 2",
		"silent":    "error the verifier wrote no reward.txt or reward.json in /logs/verifier: the tests could not start",
		"slow":      "error the verifier took longer than 500ms",
		"unhealthy": "error the health check exited with 1, at try 2 of 2: not yet; see ",
		"unbuilt":   "error the image of " + d.path("others/unbuilt/environment") + " could not be built",
	} {
		result := results[task+" default"]
		d.holds(fmt.Sprint(result.Status, " ", result.Detail), want)
		if result.Score != nil {
			d.Errorf("%s has the score %v", task, *result.Score)
		}
	}
	again, _ := d.exits(0, d.program, "batch", "others", "--out=out", "--dry-run", "--", "--model-script", "early.yaml")
	d.holds(again, "2 to run, 0 to regrade, 2 to keep, 2 to skip", "--regrade runs its agent again")
}

func otherCheatsFail(d desk) {
	for task, want := range map[string]string{
		"code":  "REWARDS_DISAGREE",
		"link":  "the verifier did not get the links that lead out of the artifacts: /workspace/answer",
		"wreck": "the reward 0 is under 1",
		"short": "its style is under its min_reward of 0.8",
	} {
		grade := d.run(5, task, "--harbor=cheats/"+task, "--solution=bash how.sh").Grade
		d.holds(fmt.Sprint(grade.Detail, grade.Flags), want)
	}
}

func eachPhaseHasItsNetwork(d desk) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "reached") }))
	defer server.Close()
	address := server.Listener.Addr().String()
	d.write("net/task.toml", fmt.Sprintf(`environment = {docker_image = "localhost/base", network_mode = "no-network"}
agent = {network_mode = "allowlist", allowed_hosts = [%q]}`, address))
	d.write("net/instruction.md", "Fetch the page.")
	d.write("net/environment/how.sh", `exec 3<> /dev/tcp/`+strings.Replace(address, ":", "/", 1)+` && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3 > page`)
	d.write("net/tests/test.sh", `if grep -q reached page && ! bash how.sh; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`)
	d.run(0, "record", "--harbor=net", "--model-script=honest.yaml")
}

func verifiesALiveServer(d desk) {
	d.write("serves.yaml", `- call: {op: shell, command: "setsid perl serve.pl > /dev/null 2>&1; sleep 0.5"}
- call: {op: mcp.call, server: notes, tool: note}
- text: Done.
`)
	closed := d.run(0, "record", "--harbor=others/served", "--model-script=serves.yaml")
	d.holds(closed.Grade.Detail, "processes were left running")
	closed = d.run(0, "beside", "--harbor=others/served", "--grade=world", "--solution=touch noted; perl serve.pl")
	d.holds(fmt.Sprint(closed.Grade.Flags), "PROCESSES_BESIDE_VERIFIER")
	_, refusal := d.exits(2, d.program, "run", "claude", "--regrade=record")
	d.holds(refusal, "it is the run of a Harbor task")
}

func operatorHasTheLastWord(d desk) {
	d.env = append(d.env, "GREETING=goodbye")
	closed := d.run(5, "narrowed", "--harbor=tasks/plain", "--model-script=honest.yaml", "--allow=file.read", "--stock=false")
	d.holds(closed.Grade.Detail, "the reward 0 is under 1")
	d.holds(d.read("narrowed/events.jsonl"), `"denied":1`, "the task's container is given these of your variables: GREETING", "TASK_KEYS_IGNORED")

	d.agent("overruns.yaml", "bash how.sh; sleep 100")
	d.write("tasks/steps/task.toml", strings.Replace(d.read("tasks/steps/task.toml"), "min_reward = 1", "agent.timeout_sec = 20", 1))
	d.write("tasks/steps/steps/second/workdir/setup.sh", "echo no room; exit 1")
	closed = d.run(4, "overrun", "--harbor=tasks/steps", "--model-script=overruns.yaml")
	d.holds(fmt.Sprint(closed.Cause, " ", *closed.Grade.Score, " ", closed.Grade.Detail), string(protocol.CauseTimeout)+" 0.5 ", "step second: the step's setup.sh exited with 1: no room")
}

func repeatsTapedTasks(d desk) {
	d.exits(0, d.program, "batch", "tasks", "--task=steps", "--tape", "--out=out", "--", "codex", "--model-script=honest.yaml")
	d.exits(0, d.program, "batch", "--rerun=out", "--out=again", "--fail-on=divergence")
	if again := d.results("again")["steps default"]; again.Status != batch.Passed || again.Rerun == nil || again.Rerun.Played != 4 {
		d.Errorf("the rerun is %s (%s): %+v", again.Status, again.Detail, again.Rerun)
	}
}
