package attach

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// A home has no Claude Code, so nothing is proved in it; the live vectors do that.
type home struct {
	*testing.T
	User
	settings string
}

func newHome(t *testing.T) home {
	dir, err := realpath.Abs(filepath.Join(t.TempDir(), "it's my home"))
	testkit.Must(t, errors.Join(err, os.MkdirAll(dir+"/project", 0o700)))
	user, err := FindUser([]string{"HOME=" + dir}, dir+"/project")
	testkit.Must(t, err)
	user.Managed = filepath.Join(dir, "managed")
	return home{t, user, user.SettingsFile(claudeconfig.User)}
}

func (h home) write(content string) { testkit.Must(h.T, writeFile(h.settings, []byte(content), 0o640)) }

func (h home) read() string {
	content, _ := os.ReadFile(h.settings)
	return string(content)
}

func (h home) setup(req Request) error {
	req.Scope, req.Program = claudeconfig.User, selfpath.Program{Path: "/bin/sh", Running: "/bin/sh"}
	_, err := h.Setup(h.Context(), req)
	return err
}

func (h home) teardown() {
	_, err := h.Teardown(false, claudeconfig.Scopes()...)
	testkit.Must(h.T, err)
}

const otherHooks = `{
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo \u00e9"}]}
        ],
        "Stop": []
    },
    "env": {"A": "1"},
    "z": 1.50
}
`

var settingsFiles = map[string]string{
	"empty": "", "blank": " \n", "an empty object": "{}", "one line": `{"model":"x","env":{}}`, "spaced": `{ "model" : "x" }`,
	"other hooks": otherHooks, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(otherHooks, "\n", "\r\n"), "tabs": strings.ReplaceAll(otherHooks, "    ", "\t"),
}

var everything = Request{Mode: Mode{Enforce: true}, Telemetry: Telemetry{"http://127.0.0.1:4318", "the-bearer"}}

func TestSettingsSurvive(t *testing.T) {
	for name, content := range settingsFiles {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write(content)
			testkit.Must(t, h.setup(everything))
			first := h.read()
			testkit.Must(t, errors.Join(h.setup(Request{}), h.setup(everything)))
			if h.read() != first || !json.Valid(text.TrimBOM([]byte(first))) || strings.Contains(content, "\r\n") && strings.Count(first, "\n") != strings.Count(first, "\r\n") {
				t.Fatalf("setup gave\n%s\nand then\n%s", first, h.read())
			}
			rest := first
			for _, r := range strings.TrimSpace(content) {
				var kept bool
				if _, rest, kept = strings.Cut(rest, string(r)); !kept {
					t.Fatalf("a part of the file was lost or moved:\n%s", first)
				}
			}
			if a := h.Attachments(); len(a) != 1 || a[0].Mode != (Mode{Binary: "/bin/sh", Enforce: true}) || len(a[0].Problems) > 0 {
				t.Errorf("status has %+v", a)
			}
			h.teardown()
			left, _ := os.ReadDir(filepath.Join(h.state, "attachments"))
			if info, _ := os.Stat(h.settings); h.read() != content || info.Mode().Perm() != 0o640 || len(left) > 0 {
				t.Errorf("teardown left %q with the mode %s, and %v", h.read(), info.Mode(), left)
			}
		})
	}
}

func TestLaterChangesSurvive(t *testing.T) {
	for _, name := range []string{"other hooks", "BOM and CRLF", "tabs", "one line"} {
		for _, again := range []bool{false, true} {
			h, content := newHome(t), settingsFiles[name]
			change := func(s string) string { return strings.Replace(s, `"env"`, `"theme": "dark", "env"`, 1) }
			h.write(content)
			testkit.Must(t, h.setup(everything))
			if h.write(change(h.read())); again {
				testkit.Must(t, h.setup(Request{}))
			}
			if h.teardown(); h.read() != change(content) {
				t.Errorf("%s: teardown left\n%s", name, h.read())
			}
		}
	}
}

func TestTeardownNeedsNoStateAndKeepsAHookBesideOurs(t *testing.T) {
	h := newHome(t)
	testkit.Must(t, h.setup(Request{}))
	h.write(strings.Replace(h.read(), `"Stop": [{"hooks":[`, `"Stop": [{"hooks":[{"type":"command","command":"mine"},`, 1))
	testkit.Must(t, os.RemoveAll(h.state))
	const want = "{\n  \"hooks\": {\n    \"Stop\": [{\"hooks\":[{\"type\":\"command\",\"command\":\"mine\"}]}]\n  }\n}\n"
	if h.teardown(); h.read() != want {
		t.Errorf("teardown left\n%s", h.read())
	}
}

func TestAMissingFileAndALink(t *testing.T) {
	h := newHome(t)
	testkit.Must(t, h.setup(Request{}))
	h.teardown()
	if _, err := os.Lstat(h.Config); err == nil {
		t.Error("the folder that setup made is still there")
	}
	dotfile := filepath.Join(h.Home, "dot files/claude.json")
	testkit.Must(t, errors.Join(writeFile(dotfile, []byte(otherHooks), 0o600), os.Mkdir(h.Config, 0o700), os.Symlink("../dot files/claude.json", h.settings)))
	testkit.Must(t, h.setup(Request{}))
	if content, _ := os.ReadFile(dotfile); !mentionsUs(content) {
		t.Error("the linked file has no hooks")
	}
	h.teardown()
	if _, err := os.Readlink(h.settings); err != nil || h.read() != otherHooks {
		t.Errorf("the link: %v; the file: %s", err, h.read())
	}
}

func TestABadFileIsRefusedAndLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"a\": 1,\n}": "line 2", "{\n\n  // why\n}": "line 3", "{\n\"a\":1,\n\"a\":2}": "line 3", "[]": "line 1", "null": "line 1", "\xff\xfe{\x00}\x00": "line 1",
		"{\n\"permissions\": {\"allow\": \"Bash\"}}": "line 2", "{\n\"hooks\": []}": "line 2", "{\n\"hooks\": null}": "line 2", "{\"hooks\": {\n\"Stop\": {}}}": "line 2", `{"env":{"OTEL_LOG_USER_PROMPTS":"1"}}`: "env.OTEL_LOG_USER_PROMPTS",
	} {
		h := newHome(t)
		h.write(content)
		if err := h.setup(everything); err == nil || !strings.Contains(err.Error(), want) || h.read() != content {
			t.Errorf("%q gave %v, want %s", content, err, want)
		}
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	h, req := newHome(t), everything
	req.DryRun = true
	testkit.Must(t, h.setup(req))
	if made, _ := os.ReadDir(h.Home); len(made) != 1 {
		t.Errorf("the home has %v", made)
	}
}

// The sample stands for what users' machines hold, so don't refresh it.
func TestTheSampleIsTornDown(t *testing.T) {
	h := newHome(t)
	settings, err := os.ReadFile("testdata/attachment-1/settings.json")
	testkit.Must(t, err)
	h.write(string(settings))
	if a := h.Attachments(); len(a) != 1 || !a[0].Enforce || a[0].Telemetry == "" {
		t.Errorf("status has %+v", a)
	}
	target, _ := openTarget(h.state, h.settings)
	state, err := os.ReadFile("testdata/attachment-1/undo.json")
	testkit.Must(t, errors.Join(err, writeFile(target.undoFile(), state, 0o600)))
	if h.teardown(); h.read() != otherHooks {
		t.Errorf("teardown left\n%s", h.read())
	}
	if dropIn, _ := os.ReadFile("testdata/attachment-1/" + floorDropIn); !isStamped(dropIn) || isStamped(bytes.Replace(dropIn, []byte("2.1"), []byte("2.2"), 1)) {
		t.Error("the drop-in's stamp does not tell it from an edited one")
	}
}

func TestTheLineFailsClosedInEachShell(t *testing.T) {
	const denial = `{"hookSpecificOutput":{"reason":"a\\n  \"b\" %s *"}}`
	program := filepath.Join(t.TempDir(), "it's $ours")
	mode := Mode{Binary: program, Enforce: true, Policy: "/a b/policy.yaml"}
	line := mode.Hook("PreToolUse").Command
	if got := modeOf(line); got != mode {
		t.Errorf("the line reads back as %+v", got)
	}
	for _, shell := range [][]string{{"sh"}, {"dash"}, {"bash"}, {"bash", "--posix"}, {"zsh"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(shell[0]); err != nil {
			continue
		}
		for script, want := range map[string]string{"cat": denial + "\n", "echo {}": "", "exit 0": "blocked", "exit 1": "blocked", "kill -9 $$": "blocked", "echo garbage": "blocked", "head -c 30": "blocked"} {
			testkit.Must(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700))
			cmd := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", line)...)
			cmd.Stdin = strings.NewReader(denial + "\n")
			out, err := cmd.CombinedOutput()
			if blocked := cmd.ProcessState.ExitCode() == 2 && bytes.Contains(out, []byte("teardown")); blocked != (want == "blocked") || !blocked && (err != nil || string(out) != want) {
				t.Errorf("in %s, %q gave %v and %q", shell, script, err, out)
			}
		}
	}
}

func TestALineLeavesTimeForTheConsole(t *testing.T) {
	for _, mode := range []Mode{{Enforce: true}, {Enforce: true, FailOpen: true}} {
		mode.Binary, mode.WaitSeconds = "/bin/metaharness", 300
		h := mode.Hook("PreToolUse")
		if modeOf(h.Command) != mode || !isIntact(h.Command) || h.Timeout < 310 || !mode.FailOpen && !strings.Contains(h.Command, "sleep 310 ") {
			t.Errorf("%+v has the hook %+v", mode, h)
		}
	}
}

func TestALineWithNoTimeForTheConsoleIsAProblem(t *testing.T) {
	h := newHome(t)
	req := Request{Mode: Mode{Enforce: true, Policy: filepath.Join(h.Dir, "policy.yaml")}}
	testkit.Must(t, os.WriteFile(req.Policy, []byte("approvers: local\n"), 0o600))
	testkit.Must(t, h.setup(req))
	testkit.Must(t, os.WriteFile(req.Policy, []byte("approvers: console\n"), 0o600))
	if problems := h.Attachments()[0].Problems; len(problems) != 1 || !strings.Contains(problems[0], "no time to wait") {
		t.Errorf("before setup is run again: %q", problems)
	}
	testkit.Must(t, h.setup(req))
	if problems := h.Attachments()[0].Problems; len(problems) != 0 {
		t.Errorf("after it: %q", problems)
	}
}
