package harbor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// taskWith has an image, an instruction and a test for the task and for each of two steps.
func taskWith(t *testing.T, settings string, others ...string) string {
	t.Helper()
	dir := t.TempDir()
	files := []string{settingsName, settings, "environment/Dockerfile", "FROM scratch", "tests/test.sh", ":"}
	for _, folder := range []string{".", "steps/a", "steps/b"} {
		files = append(files, filepath.Join(folder, instructionName), "Do it.")
	}
	for files = append(files, others...); len(files) > 0; files = files[2:] {
		path := filepath.Join(dir, files[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, settings string, others ...string) *Task {
	t.Helper()
	task, err := Load(taskWith(t, settings, others...))
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	if printed := strings.TrimSpace(fmt.Sprintln(got...)); printed != want {
		t.Errorf("got %s, want %s", printed, want)
	}
}

func TestOldAndNewKeysMeanTheSame(t *testing.T) {
	for _, settings := range []string{
		"version = '1.0'\n[environment]\nmemory = '512M'\ncpus = 2\nallow_internet = false\n[agent]\ntimeout_sec = 90.0\nuser = 1000",
		"\ufeffschema_version = '1.4'\r\n[environment]\r\nmemory_mb = 512\r\ncpus = 2\r\nnetwork_mode = 'no-network'\r\n[agent]\r\ntimeout_sec = 90\r\nuser = '1000'\r\n",
	} {
		task := load(t, settings)
		step := task.Steps[0]
		same(t, "512m 2 1m30s 1000 [] [] 10m0s []", task.Environment.Memory, task.Environment.CPUs,
			step.Agent.Timeout, step.Agent.User, step.Agent.Hosts, step.Verifier.Hosts, step.Verifier.Timeout, task.Ignored)
	}
}

func TestEachPhaseAndStepOverridesTheTask(t *testing.T) {
	task := load(t, `
agent = {timeout_sec = 60, network_mode = "allowlist", allowed_hosts = ["*.example.org"]}
verifier = {timeout_sec = 5, env = {A = "task"}}
[[steps]]
name = "a"
[[steps]]
name = "b"
agent = {timeout_sec = 1, network_mode = "no-network"}
verifier = {timeout_sec = 2, env = {A = "step"}, environment = {docker_image = "judge", network_mode = "no-network"}}`)
	a, b := task.Steps[0], task.Steps[1]
	same(t, "1m0s [*.example.org] 10m0s [*] [A=task] true", a.Agent.Timeout, a.Agent.Hosts, a.Verifier.Timeout, a.Verifier.Hosts, a.Verifier.Env, a.Separate == nil)
	same(t, "1s [] 2s [] [A=task A=step] judge", b.Agent.Timeout, b.Agent.Hosts, b.Verifier.Timeout, b.Verifier.Hosts, b.Verifier.Env, b.Separate.Image)
}

func TestAMalformedTaskHasItsLineAndCause(t *testing.T) {
	for settings, want := range map[string]string{
		"[agent\n":                                                                  "task.toml: line 1, column 7: ",
		"\n[environment]\ncpus = 'two'":                                             "task.toml: line 3, column 8: want a number here, and found a TOML string",
		"[environment]\nmemory = 'lots'":                                            `task.toml: line 2: memory is "lots"`,
		"[environment]\nnetwork_mode = 'open'":                                      `task.toml: line 2: unknown network_mode "open"`,
		"[environment]\nallowed_hosts = ['example.com']":                            `line 2: allowed_hosts needs network_mode = "allowlist"`,
		"[environment]\nworkdir = 'app'":                                            "line 2: workdir must be an absolute path",
		"[agent]\ntimeout_sec = 60\n[verifier]\ntimeout_sec = 0":                    "task.toml: line 4: timeout_sec",
		"agent.user = 'a'\nverifier.user = ['b']":                                   "task.toml: line 2: user must be text",
		"[agent]\ntimeout_sec = -1":                                                 "line 2: timeout_sec must be a positive number",
		"artifacts = [{source = 'a', destination = '../b'}]":                        "line 1: the destination \"../b\" leads out",
		"[[steps]]\nname = 'a'\n[[steps]]\nname = 'a'":                              `two steps have the name "a"`,
		"[[steps]]\nname = '..'":                                                    "step 1 needs a name",
		"[[steps]]\nname = 'c'":                                                     "steps/c/instruction.md: no such file",
		"[verifier]\nenvironment_mode = 'shared'\n[verifier.environment]\ncpus = 1": "line 2: a shared verifier has no environment",
	} {
		_, err := Load(taskWith(t, settings))
		if _, lacking := errors.AsType[*UnsupportedError](err); err == nil || lacking || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", settings, err, want)
		}
	}
}

func TestWhatWeLackIsNamed(t *testing.T) {
	for want, dir := range map[string]string{
		"a GPU":                         taskWith(t, "environment.gpus = 1"),
		"Windows":                       taskWith(t, "environment.os = 'windows'"),
		"a TPU":                         taskWith(t, "[verifier.environment]\ntpu = {type = 'v5'}"),
		"several containers (main, db)": taskWith(t, "", "environment/docker-compose.yaml", "services: {main: {}, db: {}}"),
		"a variable filled in for the MCP server m": taskWith(t, "environment.mcp_servers = [{name = 'm', url = 'https://example.com/${HOME}'}]"),
	} {
		_, err := Load(dir)
		if lacking, ok := errors.AsType[*UnsupportedError](err); !ok || lacking.Needs != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestVariablesComeFromTheOperator(t *testing.T) {
	lookup := func(name string) (string, bool) { return "yours", name == "SET" }
	const settings = "environment.env = {A = '${SET}', B = '${UNSET:-else}', C = 'in ${SET}'}\nsolution.env = {D = '${UNSET}'}"
	task := load(t, settings)
	taken, err := task.FillVariables(lookup, false)
	same(t, "[A=yours B=else C=in ${SET}] [SET=yours] <nil>", task.Environment.Env, taken, err)
	_, err = load(t, settings).FillVariables(lookup, true)
	same(t, "the task takes UNSET from your environment, where it is not set; set it", err)
}

func TestRewardsOfSteps(t *testing.T) {
	const steps = "[[steps]]\nname = 'a'\nmin_reward = {style = 0.5}\n[[steps]]\nname = 'b'\nmin_reward = 0.5"
	rewards := []Reward{{Score: 1}, {Score: 0.5, Named: map[string]float64{"reward": 0.5, "style": 1}}}
	task := load(t, steps)
	same(t, "{0.75 map[a/reward:1 b/reward:0.5 b/style:1 reward:0.75 style:0.5]}", task.Total(rewards))
	same(t, "0.5", load(t, "multi_step_reward_strategy = 'final'\n"+steps).Total(rewards).Score)
	same(t, "its style is under its min_reward of 0.5", task.Steps[0].Shortfall(rewards[0]))
	same(t, "", task.Steps[0].Shortfall(rewards[1]), task.Steps[1].Shortfall(rewards[1]))
}

func TestAHealthCheckHasDockersDefaults(t *testing.T) {
	want := Health{Command: "true", Interval: 5 * time.Second, Timeout: 30 * time.Second, StartInterval: 5 * time.Second, Retries: 3}
	if got := *load(t, "environment.healthcheck.command = 'true'").Environment.Health; got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAnInstructionAboveTasksHidesNone(t *testing.T) {
	dir := taskWith(t, "", "set/instruction.md", "About them.", "set/a/task.toml", "", "set/b/instruction.md", "It lacks its settings.")
	tasks, err := Find(filepath.Join(dir, "set"))
	same(t, "[/set/a /set/b] <nil>", strings.ReplaceAll(fmt.Sprint(tasks), dir, ""), err)
}
