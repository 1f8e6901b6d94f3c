package claude_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

func heldCall(t *testing.T, spec adapter.Spec, name, input string) adapter.Call {
	t.Helper()
	return running(t, spec).feed(hook("t1", name, input), "held:t1").Held[0]
}

func TestOperationsAndSubjects(t *testing.T) {
	for _, c := range []struct{ name, input, operation, subjects string }{
		{"Read", `{"file_path":"src/../a.go"}`, "file.read", "file:/scratch/work/a.go"},
		{"Read", `{"file_path":" /etc/hosts\n"}`, "file.read", "file:/etc/hosts"},
		{"Write", `{"file_path":"~/.bashrc"}`, "file.write", "file:/scratch/home/.bashrc"},
		{"Edit", `{"file_path":"~other/a"}`, "file.edit", "file:/scratch/work/~other/a"},
		{"Glob", `{"pattern":"**/*.go"}`, "dir.list", "file:/scratch/work"},
		{"Grep", `{"pattern":"/etc/*","path":"src"}`, "search", "file:/scratch/work/src"},
		{"Grep", `{"pattern":"x","glob":"/etc/*.conf"}`, "search", "file:/scratch/work file:/etc"},
		{"Bash", `{"command":"make | tee log && make $(date)"}`, "shell", "proc:make proc:tee proc:date"},
		{"Bash", `{"command":"if ("}`, "shell", ""},
		{"WebFetch", `{"url":"https://example.com"}`, "web.read", ""},
		{"Skill", `{"skill":"review"}`, "skill.load", ""},
		{"Agent", `{"prompt":"look"}`, "subagent.spawn", ""},
		{"Task", `{"prompt":"look"}`, "subagent.spawn", ""},
		{"TodoWrite", `{"todos":[]}`, "task.todo", ""},
		{"CronCreate", `{}`, "", ""},

		{"mcp__db__query", `{}`, "mcp.call:db/query", "mcp:db/query"},
		{"mcp__db__drop__all", `{}`, "mcp.call:db/drop__all", "mcp:db/drop__all"},
		{"mcp__my_files__read", `{}`, "mcp.call:my.files/read", "mcp:my.files/read"},
		{"mcp__x__y__z", `{}`, "mcp.call:x__y/z", "mcp:x__y/z"},
		{"mcp__a__b__c", `{}`, "", ""}, // a's or a__b's
		{"mcp__mail__send", `{}`, "", ""},
		{"mcp__db__", `{}`, "", ""},
	} {
		call := heldCall(t, adapter.Spec{}, c.name, c.input)
		if subjects := strings.Join(call.Subjects, " "); call.Operation.String() != c.operation || subjects != c.subjects || call.Objection != "" {
			t.Errorf("%s %s is %q on %q (%s); want %q on %q", c.name, c.input, call.Operation, subjects, call.Objection, c.operation, c.subjects)
		}
	}
}

func TestAGlobNamesEveryFolderThatItCouldReach(t *testing.T) {
	for pattern, want := range map[string]string{
		"src/**/*.{go,md}":              "/scratch/work/src",
		"/etc/host*":                    "/etc",
		"/etc/hosts":                    "/etc/hosts",
		"/*":                            "/",
		"../*":                          "/scratch",
		"~/.ssh/*":                      "/scratch/home/.ssh",
		"{src,/etc}/*":                  "/scratch/work/src /etc",
		"{a,{b,..}}/*":                  "/scratch/work/a /scratch/work/b /scratch",
		"*/../../*":                     "/",
		`\.\./*`:                        "/",
		strings.Repeat("{a,b}", 11):     "/",
		"{" + strings.Repeat("a", 9999): "/scratch/work/{" + strings.Repeat("a", 9999),
	} {
		subjects := heldCall(t, adapter.Spec{}, "Glob", fmt.Sprintf(`{"pattern":%q}`, pattern)).Subjects
		if got := strings.ReplaceAll(strings.Join(subjects, " "), "file:", ""); got != "/scratch/work "+want {
			t.Errorf("%.40s reaches %.200s, want the working folder and %.200s", pattern, got, want)
		}
	}
}

// Cleaning link/.. would hide where a symbolic link leads.
func TestPathsAreLeftUncleanedAndFollowTheShellsFolder(t *testing.T) {
	for name, writes := range map[string]bool{"Read": false, "Write": true, "Edit": true} {
		line := swap(t, hook("t1", name, `{"file_path":"link/../a"}`), "/scratch/work", "/scratch/work/src")
		got := running(t, adapter.Spec{}).feed(line, "held:t1").Held[0].Paths
		if want := []adapter.PathUse{{Path: "/scratch/work/src/link/../a", Write: writes}}; !slices.Equal(got, want) {
			t.Errorf("%s reaches %v, want %v", name, got, want)
		}
	}
}

func TestObjections(t *testing.T) {
	for _, c := range []struct {
		mode              protocol.HermeticMode
		name, input, want string
	}{
		{protocol.HermeticOn, "Read", `{"file_path":["a"]}`, "could not be read"},
		{protocol.HermeticOn, "Read", `{"file_path":"a","file_path":"/etc/hosts"}`, "could not be read"},
		{protocol.HermeticOn, "Agent", `{"isolation":"worktree"}`, "without `isolation`"},
		{protocol.HermeticOff, "Skill", `{"args":"see @/etc/hosts"}`, "without the @"},
		{protocol.HermeticOff, "Skill", `{"args":"mail op@example.com"}`, ""},
		{protocol.HermeticOn, "Skill", `{"args":"see @/etc/hosts"}`, ""}, // attachments are off
	} {
		got := heldCall(t, adapter.Spec{Hermetic: c.mode}, c.name, c.input).Objection
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("hermetic %s, %s %s: the objection is %q, want %q", c.mode, c.name, c.input, got, c.want)
		}
	}
}

func TestAReplacementIsDescribedAsItWouldExecute(t *testing.T) {
	d := running(t, adapter.Spec{})
	d.feed(hook("t1", "Edit", `{"file_path":"/scratch/work/a"}`), "held:t1")
	event, _ := d.Describe("t1", []byte(`{"file_path":"../b","old_string":"x"}`)).Requested(protocol.SeamHook)
	d.match(event, `{"input":{"file_path":"/scratch/b","old_string":"x","replace_all":false},"subjects":["file:/scratch/b"]}`)
	if d.Describe("t9", []byte(ls)).Objection == "" {
		t.Error("there is no objection to a call that does not exist")
	}
}
