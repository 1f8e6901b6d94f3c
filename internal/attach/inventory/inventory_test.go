package inventory

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// wantPrinted compares lines whatever the width of their columns.
func (m *machine) wantPrinted(r Report, wants ...string) {
	m.t.Helper()
	var out strings.Builder
	testkit.Must(m.t, r.Print(&out, m.root+"/home"))
	got := strings.Join(strings.Fields(strings.ReplaceAll(out.String(), m.root, "")), " ")
	for _, want := range wants {
		if !strings.Contains(got, want) {
			m.t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestReasons(t *testing.T) {
	m := newMachine(t)
	m.plantFile("conflicts")
	m.plant("-- work/repo/.git/HEAD --\n")
	m.wantPrinted(m.take("work/repo/sub", newerMeasured),
		"server:everywhere-user >> /ran the local one wins (/config/.claude.json)",
		"server:rejected-top >> /ran rejected by disabledMcpjsonServers (./.claude/settings.json)",
		`invalid broken-local local /config/.claude.json "command" must be a string`,
		"unapproved near project ./.mcp.json",
		"hook:equal >> /ran equal hooks run once (./.claude/settings.json)",
		"shadowed x-near user /config/commands/x-near.md the project one wins (./.claude/skills/x-near/SKILL.md)",
		"x-link2/SKILL.md the same file as x-link",
		"on-demand x-nested project ./pkg/.claude/skills/x-nested/SKILL.md",
		"on-demand CLAUDE.md project ./pkg/CLAUDE.md",
		"unapproved @outside.md",
		"shadowed AGENTS.md",
		"unverified x-custom@shop project - enabled, but its files are not here",
		"on-demand topic.md")
}

func TestOnlyATrustedRepositoryApprovesItsServers(t *testing.T) {
	m := newMachine(t)
	m.plant(`-- work/.mcp.json --
{"mcpServers": {"db": SERVER(db)}}
-- work/.claude/settings.json --
{"enableAllProjectMcpServers": true}
`)
	m.wantPrinted(m.take("work", ""), "unapproved db")
	m.plant(`-- config/.claude.json --
{"projects": {"$ROOT/work": {"hasTrustDialogAccepted": true}}}
`)
	m.wantPrinted(m.take("work", ""), "active db")
}

func TestSecretsAreMasked(t *testing.T) {
	m := newMachine(t)
	m.env = append(m.env, "MY_TOKEN=hush-from-the-environment")
	m.plant(`-- work/.mcp.json --
{"mcpServers": {
 "a": {"command": "run", "env": {"PLAIN": "hush", "REF": "${REF}"}, "args": ["--api-key", "hush-1234", "--token=hush-5678",
   "postgres://me:hush@db/app", "https://u:hu#sh-hush@h/", "--header", "X-Own: hush", "-e", "OWN=hush", "hush-from-the-environment", "@scope/kept"]},
 "b": {"type": "http", "url": "https://hush@${HOST}/s/hush0123456789abcdefgh/mcp?k=hush&hush#hush", "headers": {"X-Own": "hush"}},
 "c": {"command": "run", "env": {"N": ["hush"]}}, "d": "hush"}}
-- config/settings.json --
{"env": {"OWN": "hush"}, "hooks": {"Stop": [{"hooks": [
 {"type": "command", "command": "API_TOKEN=hush-9876 curl -H 'X-Own: hush' https://h/kept?x=hush"},
 {"type": "command", "command": "run", "args": ["--password", "hush-4321"]},
 {"type": "http", "url": "https://h/?x=hush", "headers": {"X": "hush"}}]}]}}
-- work/.claude/settings.json --
{"disableAllHooks": "hush"}
`)
	data, err := json.Marshal(m.take("work", ""))
	testkit.Must(m.t, err)
	if strings.Contains(string(data), "hush") {
		t.Errorf("a secret shows in %s", data)
	}
	for _, kept := range []string{`"REF":"${REF}"`, "@scope/kept", "@db/app", "https://h/kept?x=", "${HOST}/s/"} {
		if !strings.Contains(string(data), kept) {
			t.Errorf("no %s in %s", kept, data)
		}
	}
}

func TestBadFilesAreReportedAndPassed(t *testing.T) {
	m := newMachine(t)
	m.plant("-- work/.mcp.json --\n{\n,\n-- config/settings.json --\n\n\n[\n" +
		"-- config/skills/\x1b[2J/SKILL.md --\n-- config/agents/bad.md --\n---\nname: a\n  b: \"\n---\n" +
		"-- config/commands/loop -> . --\n-- config/commands/fine.md --\n-- config/rules/zero.md -> /dev/zero --\n" +
		"-- work/CLAUDE.md --\n@CLAUDE.md @pipe\n-- config/plugins/.keep --\n")
	for _, name := range []string{"work/pipe", "config/CLAUDE.md", "config/.claude.json", "config/plugins/installed_plugins.json", "work/.claude"} {
		testkit.Must(m.t, syscall.Mkfifo(m.root+"/"+name, 0o600))
	}
	report := m.take("work", "")
	m.wantPrinted(report, "/work/.mcp.json: line 2", "/config/settings.json: line 3", "not valid YAML or JSON: line 3", "unverified bad user",
		"/work/pipe: not a regular file", "/config/CLAUDE.md: not a regular file", "zero.md: not a regular file",
		"active fine user", `active \x1b[2J user`)
	if len(report.Commands) != 1 || len(report.Instructions) != 1 {
		t.Errorf("a loop was followed: %+v, %+v", report.Commands, report.Instructions)
	}
}

func TestLimits(t *testing.T) {
	m := newMachine(t)
	m.plant("-- work/CLAUDE.md --\n-- config/commands/a.md --\n-- config/commands/b.md --\n-- config/commands/c.md --\n")
	testkit.Must(m.t, os.Truncate(m.root+"/work/CLAUDE.md", 1<<34))
	m.wantPrinted(m.take("work", ""), "active CLAUDE.md", "only its first MiB was read")

	c := census{budget: 1, masker: newMasker(nil)}
	if files := c.markdownUnder(m.root + "/config/commands"); len(files) == 3 || len(c.Problems) != 1 {
		t.Errorf("past the limit: listed %q, with the problems %q", files, c.Problems)
	}
}

func TestWhatCannotBeToldIsUnverified(t *testing.T) {
	m := newMachine(t)
	m.plant("-- work/AGENTS.md --\n-- config/agents/a.md --\n---\nname: twin\ndescription: a\n---\n" +
		"-- config/agents/b.md --\n---\nname: twin\ndescription: b\nhooks:\n  Stop:\n    - hooks: [{type: command, command: tidy}]\n---\n")
	for version, status := range map[string]Status{"": Unverified, "2.1.240": Disabled, "2.1.300": Unverified, "2.2.0": Active} {
		m.wantPrinted(m.take("work", version), fmt.Sprint(status, " AGENTS.md"))
	}
	m.wantPrinted(m.take("work", ""), "unverified twin user /config/agents/a.md", "unverified twin user /config/agents/b.md",
		"unverified Stop user /config/agents/b.md command: tidy")

	m.plant("-- etc/claude-code/managed-settings.json --\n{\"policyHelper\": {\"path\": \"/bin/false\"}}\n")
	m.wantPrinted(m.take("work", newerMeasured), "unverified AGENTS.md project ./AGENTS.md policyHelper")
}

func TestVersionOnPath(t *testing.T) {
	m := newMachine(t)
	m.plant(`-- native/claude -> ../versions/2.1.300 --
-- versions/2.1.300 --
-- npm/claude -> ../package/bin/claude.exe --
-- package/bin/claude.exe --
-- package/package.json --
{"name": "@anthropic-ai/claude-code", "version": "2.1.301"}
-- shim/claude --
-- plain/claude --
`)
	for _, folder := range []string{"native", "npm", "shim"} {
		if err := os.Chmod(m.root+"/"+folder+"/claude", 0o700); err != nil {
			t.Fatal(err)
		}
	}
	versions := map[string]string{
		"native": "2.1.300", "npm": "2.1.301", "shim": "", "empty": "2.1.300", "plain": "2.1.300",
	}
	for first, want := range versions {
		if got := versionOnPath(m.root + "/" + first + ":" + m.root + "/native"); got != want {
			t.Errorf("with %s first, the version is %q, want %q", first, got, want)
		}
	}
}

func TestHomeIsNoProject(t *testing.T) {
	m := newMachine(t)
	m.env = m.env[:1]
	m.plant("-- home/.claude/CLAUDE.md --\n-- home/.claude/skills/s/SKILL.md --\n-- home/.claude/settings.json --\n{\"hooks\": HOOK(once)}\n")
	r := m.take("home", "")
	if all := slices.Concat(r.Instructions, r.Skills, r.Settings); len(all) != 3 || len(r.Hooks) != 1 {
		t.Errorf("listed twice: %+v, %+v", all, r.Hooks)
	}
}
