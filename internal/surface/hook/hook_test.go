package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface"
)

type fixture struct {
	*testing.T
	Options
	work, policyFile string
}

func newFixture(t *testing.T) *fixture {
	dir, err := realpath.Abs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	options := gate.Options{Enforce: true, Environ: []string{"HOME=" + dir + "/home", "CLAUDE_PROJECT_DIR=" + dir + "/work"}, Tell: func(string) {}}
	f := &fixture{T: t, work: dir + "/work"}
	f.Company, f.Memory = func(string) Company { return Alone }, func(string) []string { return nil }
	f.Options.Options = surface.Options{Options: options, FindPolicy: func(dirs ...string) (*policy.Policy, error) {
		return policy.Find(f.policyFile, f.Environ, dirs...)
	}}
	return f
}

func (f *fixture) event(session, name, members string) string {
	return fmt.Sprintf(`{"session_id":%q,"cwd":%q,"hook_event_name":%q,%s}`, session, f.work, name, strings.ReplaceAll(members, "$WORK", f.work))
}

func (f *fixture) call(tool, input string) string {
	return f.event("s", PreToolUse, fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, tool, input))
}

// answers wants a decision, a "notice" for the user, or with an empty one no reply at all.
func (f *fixture) answers(event, want string) {
	f.Helper()
	var got struct {
		HookSpecificOutput struct{ HookEventName, PermissionDecision, PermissionDecisionReason string }
		SystemMessage      string
	}
	reply := Answer(f.Options, strings.NewReader(event))
	_ = json.Unmarshal([]byte(reply), &got)
	if want == "notice" && strings.HasPrefix(got.SystemMessage, "metaharness: ") && got.HookSpecificOutput.PermissionDecision == "" {
		return
	}
	if out := got.HookSpecificOutput; out.PermissionDecision != want || (reply == "") != (want == "") || want != "" && (!AsksAboutCall(out.HookEventName) || out.PermissionDecisionReason == "") {
		f.Errorf("%.200s\n\tgot %q, want %q", event, reply, want)
	}
}

func TestDecisions(t *testing.T) {
	f := newFixture(t)
	events := map[string]string{
		f.call("Bash", `{"command":"git status"}`):                                                     "",
		f.call("Bash", `{"command":"git push -f"}`):                                                    "deny",
		f.call("Bash", `{"command":"terraform state rm x"}`):                                           "ask",
		f.call("Monitor", `{"command":"git push -f"}`):                                                 "deny",
		f.call("Write", `{"file_path":".claude/settings.local.json"}`):                                 "deny",
		f.call("MultiEdit", `{"file_path":".metaharness.yaml"}`):                                       "deny",
		f.call("NotebookEdit", `{"notebook_path":"~/.ssh/id_rsa"}`):                                    "deny",
		f.call("NotebookEdit", `{"notebook_path":"a.ipynb"}`):                                          "",
		f.call("mcp__db__query", `{"sql":"DELETE FROM t"}`):                                            "deny",
		f.call("Agent", `{"prompt":"git push -f","isolation":"worktree"}`):                             "",
		f.call("SomeNewTool", `{}`):                                                                    "",
		f.event("s", "PreSkillShellCommand", `"tool_name":"Bash","tool_input":{"command":"rm -rf ~"}`): "deny",
		f.event("s", "PostToolUse", `"tool_name":"Read","tool_response":"rm -rf /"`):                   "",
		f.event("s", "PermissionRequest", `"tool_name":"Bash","tool_input":{"command":"ls"}`):          "",
		f.event("s", "SomeNewEvent", `"source":{"odd":1}`):                                             "",
	}
	for event, want := range events {
		f.answers(event, want)
	}
	f.Enforce = false
	for event := range events {
		f.answers(event, "")
	}
}

func TestFaults(t *testing.T) {
	f := newFixture(t)
	fine := f.call("Bash", `{"command":"ls"}`)
	unreadable := []string{"", "{", "[]", "{}", fine[:len(fine)-1], f.call("Bash", `{"command":5}`), f.call("Bash", `"ls"`), f.call("Bash", `{"command":"ls","command":"rm -rf ~"}`)}
	for _, mode := range []struct {
		enforce, open bool
		fault, policy string
	}{{true, false, "deny", "deny"}, {true, true, "notice", "deny"}, {false, false, "notice", "notice"}} {
		f := newFixture(t)
		f.Enforce, f.FailOpen = mode.enforce, mode.open
		for _, event := range unreadable {
			f.answers(event, mode.fault)
		}
		f.Environ = append(f.Environ, "XDG_STATE_HOME="+os.DevNull)
		f.answers(fine, mode.fault)
		f.answers(f.event("s", "Stop", `"x":1`), "") // a blocked Stop would never end the turn
		f.policyFile = filepath.Join(f.work, "missing.yaml")
		f.answers(fine, mode.policy)
	}
}

func TestASessionsOwnFilesAndFolders(t *testing.T) {
	f := newFixture(t)
	write, remove := f.call("Write", `{"file_path":"docs/[a].md"}`), f.call("Bash", `{"command":"rm -rf /srv/added/build"}`)
	for _, session := range []string{"another", "s"} {
		f.answers(write, "")
		f.answers(remove, "deny")
		f.answers(f.event(session, "InstructionsLoaded", `"file_path":"$WORK/docs/[a].md"`), "")
		f.answers(f.event(session, "DirectoryAdded", `"directory":"/srv/added"`), "")
	}
	f.answers(write, "deny")
	f.answers(remove, "")
	f.answers(f.call("Bash", `{"command":"cd docs && sed -i s/a/b/ '[a].md'"}`), "deny")
	f.answers(f.call("Read", `{"file_path":"docs/[a].md"}`), "")
	f.answers(f.call("Write", `{"file_path":"docs/a.md"}`), "")
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git push -f"}}`)
	f.Add(`{"hook_event_name":"PostToolBatch","agent_id":"a","tool_calls":[{"tool_response":"4111111111111111"}]}`)
	f.Fuzz(func(t *testing.T, event string) {
		options := newFixture(t).Options
		options.Tell = func(message string) {
			if strings.Contains(message, "runtime error") {
				t.Error(message)
			}
		}
		if reply := Answer(options, strings.NewReader(event)); reply != "" && (!json.Valid([]byte(reply)) || strings.Contains(reply, "\n") || strings.Contains(reply, `"permissionDecision":"allow"`)) {
			t.Error(reply)
		}
	})
}
