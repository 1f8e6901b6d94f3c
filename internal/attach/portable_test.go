package attach

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func newTeammate(t *testing.T) home {
	h := newHome(t)
	h.settings = h.SettingsFile(claudeconfig.Project)
	testkit.Must(t, writeFile(filepath.Join(h.Dir, "it's ours.yaml"), []byte("protect: [a]\n"), 0o600))
	return h
}

func (h home) setupProject(mode Mode) Result {
	program := filepath.Join(h.Home, "downloaded")
	testkit.Must(h.T, writeFile(program, []byte("#!/bin/sh\necho {}\n"), 0o700))
	result, err := h.Setup(h.Context(), Request{Mode: mode, Scope: claudeconfig.Project, Program: selfpath.Program{Path: program, Running: program}})
	testkit.Must(h.T, err)
	return result
}

func committed(t *testing.T) string {
	lead := newTeammate(t)
	lead.write(otherHooks)
	lead.setupProject(Mode{Enforce: true, Policy: filepath.Join(lead.Dir, "it's ours.yaml")})
	if a := lead.Attachments(); len(a) != 1 || len(a[0].Problems) > 0 || strings.Contains(lead.read(), "my home") {
		t.Fatalf("the lead has %+v from\n%s", a, lead.read())
	}
	return lead.read()
}

func TestACloneUsesItsOwnPolicyAndProgram(t *testing.T) {
	h := newTeammate(t)
	h.write(committed(t))
	a := h.Attachments()[0]
	if a.Policy != filepath.Join(h.Dir, "it's ours.yaml") || len(a.Problems) != 1 || !strings.Contains(a.Problems[0], "not on the PATH") {
		t.Errorf("status has %+v", a)
	}
	h.environ = append(h.environ, "PATH=/tmp/early:/tmp/also-early")
	found, err := PolicySearch{Environ: h.environ}.Find(h.Dir)
	testkit.Must(t, err)
	for file, want := range map[string]bool{"/tmp/early/metaharness": true, "/tmp/early/other": false, filepath.Join(h.Dir, "a"): true} {
		call := adapter.Call{Name: "Write", Dir: h.Dir, Paths: []adapter.PathUse{{Path: file, Write: true}}}
		if got := found.Judge(call, policy.Here(h.environ, h.Dir)); (got.Verdict() == protocol.VerdictBlock) != want {
			t.Errorf("writing %s: %v", file, got)
		}
	}
}

func TestTeardownLeavesTheCommittedFile(t *testing.T) {
	team := committed(t)
	for name, before := range map[string]func(home){
		"no setup":   func(home) {},
		"user scope": func(h home) { testkit.Must(t, h.setup(Request{})) },
		"project scope, twice": func(h home) {
			if changes := h.setupProject(Mode{}).Changes; len(changes) != 2 || !strings.Contains(changes[0], "from enforcing to observing") {
				t.Errorf("the changes are %q", changes)
			}
			if changes := h.setupProject(Mode{}).Changes; changes != nil || strings.Contains(h.read(), "--enforce") {
				t.Errorf("the changes are %q, and the file\n%s", changes, h.read())
			}
		},
		"project scope, undone by git": func(h home) {
			h.setupProject(Mode{})
			h.write(team)
		},
	} {
		h := newTeammate(t)
		h.write(team)
		before(h)
		if h.teardown(); h.read() != team {
			t.Errorf("after %s, teardown left\n%s", name, h.read())
		}
		_, err := h.Teardown(true, claudeconfig.Project)
		if err != nil || mentionsUs([]byte(h.read())) || !strings.Contains(h.read(), `"matcher": "Bash"`) {
			t.Errorf("after %s, --scope project gave %v and left\n%s", name, err, h.read())
		}
	}
}

func TestSetupWarnsOfAFaultyRuleAndOfAPolicyOutsideTheRepository(t *testing.T) {
	h := newTeammate(t)
	outside := filepath.Join(h.Home, "policy.yaml")
	testkit.Must(t, writeFile(outside, []byte("commands: [{match: 'Bash(ls:*)', verdict: BLOCK}]\n"), 0o600))
	result := h.setupProject(Mode{Policy: outside})
	said := strings.Join(result.Warnings, "\n")
	if !strings.Contains(said, "move it into the repository") || !strings.Contains(said, "never matches") || h.Attachments()[0].Policy != outside {
		t.Errorf("%+v", result.Warnings)
	}
}

func TestAnEditedLineIsAProblem(t *testing.T) {
	user, project := newHome(t), newTeammate(t)
	testkit.Must(t, user.setup(Request{Mode: Mode{Enforce: true}}))
	project.setupProject(Mode{Enforce: true})
	for _, h := range []home{user, project} {
		h.write(strings.ReplaceAll(h.read(), "exit 2", "exit 0"))
		if problems := h.Attachments()[0].Problems; len(problems) != 1 || !strings.Contains(problems[0], "not as setup wrote it") {
			t.Errorf("%s has the problems %q", h.settings, problems)
		}
	}
}

func TestThePortableLineInEachShell(t *testing.T) {
	empty, bin := t.TempDir(), t.TempDir()
	const says = `#!/bin/sh` + "\n" + `for a; do case $a in *.yaml) echo "{\"hookSpecificOutput\":{\"policy\":\"$a\"}}";; esac; done`
	testkit.Must(t, writeFile(filepath.Join(bin, programName), []byte(says), 0o700))
	for _, shell := range [][]string{{"sh"}, {"dash"}, {"bash"}, {"zsh"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(shell[0]); err != nil {
			continue
		}
		for _, mode := range []Mode{{}, {Enforce: true, FailOpen: true}, {Enforce: true}} {
			mode.Binary, mode.Portable, mode.Policy = programName, true, "it's $ours.yaml"
			run := func(event, path string) (string, int) {
				cmd := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", mode.Hook(event).Command)...)
				cmd.Env = []string{"PATH=" + path, "HOME=" + os.DevNull, "CLAUDE_PROJECT_DIR=/a $b"}
				out, _ := cmd.CombinedOutput()
				return string(out), cmd.ProcessState.ExitCode()
			}
			if got := modeOf(mode.Hook("PreToolUse").Command); got != mode {
				t.Errorf("%+v reads back as %+v", mode, got)
			}
			if out, code := run("PreToolUse", bin); code != 0 || !strings.Contains(out, `"/a $b/it's $ours.yaml"`) {
				t.Errorf("in %s, %s gave %d and %q", shell, mode, code, out)
			}
			for event, told := range map[string]bool{"SessionStart": true, "PreToolUse": mode.failsClosed(), "Stop": false} {
				out, code := run(event, empty)
				if strings.Contains(out, "Install metaharness") != told || (out != "") != told || (code == 2) != (told && event == "PreToolUse") {
					t.Errorf("in %s with no program, %s gave %d and %q for %s", shell, mode, code, out, event)
				}
			}
		}
	}
}
