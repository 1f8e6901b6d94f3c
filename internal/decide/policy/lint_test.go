package policy

import (
	"fmt"
	"strings"
	"testing"
)

func (p project) found() *Policy {
	p.Helper()
	policy, err := Find("", p.env, p.dir)
	if err != nil {
		p.Fatal(err)
	}
	return policy
}

// holdsItsTests wants the files' own tests to pass, and none of their rules to be idle.
func (p project) holdsItsTests(count int) {
	p.Helper()
	policy := p.found()
	ran, failures := policy.RunTests(p.env, p.dir)
	for _, problem := range append(policy.Problems(p.dir), failures...) {
		p.Error(problem)
	}
	if ran != count {
		p.Errorf("%d tests ran, want %d", ran, count)
	}
}

func TestToolRules(t *testing.T) {
	newProject(t, "USER", `
secret: [key]
tools:
  - {match: "web:*.example.com", verdict: ALLOW}
  - {match: "web:Bad.example.org.", verdict: BLOCK, code: BAD_HOST}
  - {match: WebFetch, verdict: REQUIRE_APPROVAL}
  - {match: "mcp:prod.db/drop*", verdict: BLOCK}
  - {match: mcp:scratch, verdict: ALLOW}
  - {match: mcp__forge__merge, arguments: {pull.base: main, force: True}, verdict: BLOCK}
  - {match: mcp:mail/send, arguments: {to: "*@example.com"}, verdict: ALLOW}
  - {match: mcp:mail, verdict: BLOCK}
  - {match: "Cron*", verdict: WARN}
tests:
  - {fetch: "https://docs.EXAMPLE.com:8443/a", verdict: ALLOW}
  - {fetch: "https://example.net/docs.example.com", verdict: REQUIRE_APPROVAL}
  - {fetch: "https://docs.example.com@example.net/", verdict: REQUIRE_APPROVAL}
  - {fetch: "https://bad.example.org./", verdict: BLOCK, code: BAD_HOST}
  - {fetch: 'https://example.net\@docs.example.com/', verdict: BLOCK}
  - {fetch: "https://ｂad.example.org/", verdict: BLOCK}
  - {fetch: "http://2130706433/", verdict: BLOCK}
  - {tool: WebSearch, input: {query: a}, verdict: ALLOW}
  - {tool: mcp:prod_db/drop_table, verdict: BLOCK, code: TOOL_RULE}
  - {tool: mcp__prod_db__select, input: {}, verdict: ALLOW}
  - {tool: mcp:scratch/run, input: {sql: DROP TABLE t}, verdict: ALLOW}
  - {tool: mcp:scratch/run, input: {command: cat key}, verdict: BLOCK}
  - {tool: mcp:other/run, input: {sql: DROP TABLE t}, verdict: BLOCK}
  - {tool: mcp:forge/merge, input: {Pull: [{base: main}], force: true}, verdict: BLOCK}
  - {tool: mcp:forge/merge, input: {pull: {base: main}, force: false}, verdict: ALLOW}
  - {tool: mcp:forge/merge, input: {force: true}, verdict: ALLOW}
  - {tool: mcp:mail/send, input: {to: [a@example.com]}, verdict: ALLOW}
  - {tool: mcp:mail/send, input: {to: [a@example.com, b@example.net]}, verdict: BLOCK}
  - {tool: mcp:mail/send, input: {}, verdict: BLOCK}
  - {tool: CronCreate, verdict: WARN}
`).holdsItsTests(20)

	p := newProject(t, "USER", "tools: [{match: mcp:a, arguments: {n: bad}, verdict: BLOCK}]")
	if got := p.judge("", `mcp:a/b {"n": "good", "n": "b\u0061d"}`).Codes(); !strings.Contains(got, "TOOL_RULE") {
		t.Errorf("an argument that comes twice gives %q", got)
	}
}

func TestAnOptionMatchesWhereverItStands(t *testing.T) {
	newProject(t, "USER", `
commands:
  - {match: tool delete --context prod, verdict: BLOCK}
  - {match: other --env=live stop, verdict: BLOCK}
  - {match: sudo tool, verdict: BLOCK}
  - {match: timeout 5 other, verdict: BLOCK}
tests:
  - {shell: sudo tool, verdict: BLOCK}
  - {shell: timeout 5 other, verdict: BLOCK}
  - {shell: tool --context=prod delete a, verdict: BLOCK}
  - {shell: tool --context prod delete a, verdict: BLOCK}
  - {shell: tool delete a --context=prod, verdict: BLOCK}
  - {shell: tool --context=staging delete prod, verdict: ALLOW}
  - {shell: tool --context prod get a, verdict: ALLOW}
  - {shell: other stop --env live, verdict: BLOCK}
  - {shell: other stop live --env test, verdict: ALLOW}
`).holdsItsTests(9)
}

func TestAnIncludingFileOnlyTightens(t *testing.T) {
	const organisation = `
resources: {"*": {GIT_RESET_HARD: WARN, GIT_FORCE_PUSH: WARN}}
tools: [{match: mcp:db, verdict: BLOCK}]
protect: [infra]
tests: [{shell: git push -f, verdict: WARN}]`
	newProject(t, "../home/org/base.yaml", organisation, "../home/org/team.yaml", "include: base.yaml", "USER", `
include: ~/org/team.yaml
resources: {"*": {GIT_FORCE_PUSH: BLOCK}}
tools: [{match: mcp:db/read, verdict: ALLOW}, {match: "mcp:*", verdict: WARN}]
tests:
  - {shell: git reset --hard, verdict: WARN}
  - {shell: git push -f, verdict: BLOCK}
  - {tool: mcp:db/read, verdict: BLOCK}
  - {write: infra/a, verdict: BLOCK}
  - {write: ~/org/base.yaml, verdict: BLOCK, code: SELF_PROTECTION}
`).holdsItsTests(6)

	newProject(t, "org.yaml", organisation, ".metaharness.yaml", `
include: org.yaml
tests: [{shell: git reset --hard, verdict: BLOCK}, {tool: mcp:db/read, verdict: BLOCK}]
`).holdsItsTests(3)

	newProject(t, "../home/org.yaml", "unbound: observe", "USER", `
include: ~/org.yaml
unbound: defaults
tests: [{shell: git reset --hard, verdict: BLOCK}]
`).holdsItsTests(1)
}

func TestAnIncludingFileBuildsOnCodesAndTargets(t *testing.T) {
	newProject(t, "../home/org.yaml", `
commands: [{match: kubectl apply, verdict: WARN, code: ROLL_OUT}]
targets: {production: {kubernetes: [prod]}, staging: {kubernetes: [stage]}}
resources:
  target:production: {ROLL_OUT: REQUIRE_APPROVAL, KUBE_DELETE: BLOCK}
  target:staging: {"KUBE_*": ALLOW}`, "USER", `
include: ~/org.yaml
targets: {production: {kubernetes: [shop-live]}, staging: {kubernetes: [shop-test, prod]}}
resources: {"target:production": {ROLL_OUT: BLOCK}}
tests:
  - {shell: kubectl --context prod apply -f a, verdict: BLOCK}
  - {shell: kubectl --context prod delete ns a, verdict: BLOCK}
  - {shell: kubectl --context shop-live delete ns a, verdict: BLOCK}
  - {shell: kubectl --context shop-test delete ns a, verdict: REQUIRE_APPROVAL}
  - {shell: kubectl --context stage delete ns a, verdict: ALLOW}
  - {shell: kubectl --context stage apply -f a, verdict: WARN}
`).holdsItsTests(6)
}

func TestAnOwnCodeMayBeOneThatAGuardGotLater(t *testing.T) {
	newProject(t, "USER", `
commands: [{match: scp, verdict: WARN, code: SECRET_UPLOAD}]
tests: [{shell: "scp a host:", verdict: WARN, code: SECRET_UPLOAD}]
`).holdsItsTests(1)
}

func TestToolRulesThatCanNotMatchAreRefused(t *testing.T) {
	for match, want := range map[string]string{
		"Write|Edit":           "one rule for each tool",
		"WebFetch, WebSearch":  "one rule for each tool",
		"mcp:db/{drop,empty}":  "one rule for each tool",
		"mcp__db__.*":          "* for any text",
		"kubectl delete":       "a rule under commands",
		"db/drop":              "write mcp:db/drop",
		"mcp:db:drop":          "write mcp:db/drop",
		"mcp:db/":              "write mcp:db",
		"MCP:db":               "write mcp: in small letters",
		"*.example.com":        "write web:*.example.com",
		"https://example.com":  "web:HOST",
		"WebFetch:example.com": "web:HOST",
		"target:production":    "bind it under resources",
	} {
		_, err := parse(fmt.Appendf(nil, "tools: [{match: %q, verdict: BLOCK}]", match), "", "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", match, err, want)
		}
	}
}

func TestIdleRulesAreNamed(t *testing.T) {
	rule := func(match string) string { return fmt.Sprintf("commands: [{match: %q, verdict: BLOCK}]", match) }
	for _, c := range []struct{ file, content, want string }{
		{"USER", `resources: {mcp:db/drop: {"*": BLOCK}}`, "write `tools: [{match: \"mcp:db/drop\", verdict: BLOCK}]`"},
		{"USER", `resources: {tool:WebFetch: {"SQL_*": BLOCK}}`, `match: "WebFetch"`},
		{"USER", `resources: {mcp:db: {"SQL_*": BLOCK, "*": WARN}, tool:Bash: {"*": BLOCK}}`, ""},
		{"USER", rule("Bash(kubectl delete:*)"), "write the command alone: kubectl delete"},
		{"USER", rule("kubectl delete:*"), "write the command alone: kubectl delete"},
		{"USER", rule("curl:*"), "write the command alone: curl"},
		{"USER", rule("rake db:*"), ""},
		{"USER", rule("^kubectl delete"), "not as a regular expression"},
		{"USER", rule("kubectl delete.*"), "not as a regular expression"},
		{"USER", rule("AWS_PROFILE=prod aws"), "a variable is no part of a command"},
		{"USER", rule("git push:*"), "write the command alone: git push"},
		{"USER", rule("git reset --hard:*"), "write the command alone: git reset --hard"},
		{"USER", rule("git push origin :*"), ""},
		{"USER", rule("npm run test:*"), ""},
		{"USER", rule("terraform apply|destroy"), "one rule for each choice"},
		{"USER", rule("terraform {apply,destroy}"), "one rule for each choice"},
		{"USER", rule("rm -rf ~/data"), "are filled in before a rule is tried"},
		{"USER", rule("psql $PROD_URL"), "are filled in before a rule is tried"},
		{"USER", rule("git reset HEAD~1"), ""},
		{"USER", rule("mcp__db__drop"), "move the rule under tools"},
		{"USER", rule("WebFetch"), "move the rule under tools"},
		{"USER", rule("DROP TABLE"), "is SQL and not a command"},
		{"USER", rule("export AWS_PROFILE=prod"), "export is the shell's own"},
		{"USER", `tools: [{match: "mcp:plugin:team:db", verdict: BLOCK}, {match: "mcp:claude.ai Mail/send*", verdict: BLOCK}, {match: "tool:web.run", verdict: BLOCK}]`, ""},
		{"USER", `{targets: {live: {kubernetes: [a]}}, resources: {"target:live": {"AWS_*": BLOCK}}}`, "names no aws place"},
		{"USER", `{targets: {live: {kubernetes: [a]}}, resources: {"target:live": {"KUBE_*": BLOCK, "*": WARN}}}`, ""},
		{".metaharness.yaml", "arguments: {mcp:db: {sql: text}}", "reading an argument as text has no effect"},
		{".metaharness.yaml", "{commands: [{match: a, verdict: BLOCK, code: MINE}], resources: {'*': {MINE: WARN}}}", "WARN for MINE has no effect"},
		{".metaharness.yaml", "resources: {'*': {'KUBE_*': BLOCK}, db:scratch: {'KUBE_*': WARN}}", ""},
		{".metaharness.yaml", "resources: {'*': {'KUBE_*': BLOCK, KUBE_DISRUPT: WARN}}", ""},
		{"USER", rule("cat .env.*"), ""},
		{"USER", rule("./deploy-*.sh --prod"), ""},
		{"USER", `secret: ["*.pem"]`, `line 1: "*.pem" matches only at the top of the project; write "**/*.pem"`},
		{"USER", `secret: ["./*.pem", "**/*.key", /etc/shadow, /app]`, ""},
		{"USER", "\nprotect: [/infra/prod]", `line 2: "/infra/prod" starts from the root of the machine, which has no /infra; for the project's, write "infra/prod"`},
		{"USER", "", "the file has no rules"},
		{"USER", "format: metaharness.policy/1\nprotect:\n# - infra", "the file has no rules"},
		{"USER", "tools: [{match: mcp:db, verdict: WARN}, {match: mcp:db/drop, verdict: BLOCK}]", `the earlier one for "mcp:db" matches all`},
		{"USER", "include: ../../../project[1]/strict.yaml\nresources: {'*': {GIT_RESET_HARD: REQUIRE_APPROVAL}}", "line 2: REQUIRE_APPROVAL for GIT_RESET_HARD has no effect: a file with an include"},
		{"USER", "tests: [{shell: ls, verdict: BLOCK}]", `line 1: the test of "ls" wants BLOCK, and gets ALLOW`},
		{"USER", "tests: [{shell: git push -f, verdict: BLOCK, code: SQL_*}]", "wants BLOCK SQL_*, and gets BLOCK (GIT_FORCE_PUSH)"},
		{".metaharness.yaml", "unbound: observe", "unbound: observe has no effect: a repository's file can only tighten"},
		{".metaharness.yaml", "resources: {'*': {'GIT_*': ALLOW}}", "ALLOW for GIT_* has no effect"},
		{".metaharness.yaml", "resources: {'*': {GIT_RESET_HARD: BLOCK}}", ""},
		{".metaharness.yaml", "commands: [{match: ls, verdict: ALLOW}]", `ALLOW for "ls" has no effect`},
		{".metaharness.yaml", "tools: [{match: Bash, verdict: ALLOW}]", `ALLOW for "Bash" has no effect`},
	} {
		p := newProject(t, c.file, c.content, "infra/main.tf", "", "strict.yaml", "protect: [a]")
		policy := p.found()
		_, failures := policy.RunTests(p.env, p.dir)
		got := append(policy.Problems(p.dir), failures...)
		if (c.want == "") != (len(got) == 0) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s\ngives %v\nwant %s", c.content, got, c.want)
		}
	}
}

func TestFaultyNewKeysAreRefusedWithTheirLine(t *testing.T) {
	var deep []string
	for i := range 20 {
		deep = append(deep, fmt.Sprint(i, ".yaml"), fmt.Sprint("include: ", i+1, ".yaml"))
	}
	for content, want := range map[string]string{
		"\ninclude: back.yaml":       "back.yaml: line 1: including",
		"include: .metaharness.yaml": "makes a cycle",
		"include: 0.yaml":            "7.yaml: line 1: files may include one another 8 deep",
		"\ninclude: gone.yaml":       ".metaharness.yaml: line 2 includes it",
		"include: plain.yaml\nresources: {'*': {NO_SUCH: BLOCK}}": `line 2: no reason code matches "NO_SUCH"`,
		"include: .git":            "is not a regular file",
		"include: [a, b]":          "want the path of one policy",
		"tools: {WebFetch: BLOCK}": "want a list of rules",
		"tools: [{match: 'WebFetch(domain:example.com)', verdict: BLOCK}]":          "web:HOST for a fetch",
		"tools: [{match: 'web:https://example.com', verdict: BLOCK}]":               "want a host alone",
		"tools: [{match: webfetch, verdict: BLOCK}]":                                "write WebFetch",
		"tools: [{match: mcp__db, verdict: BLOCK}]":                                 "write mcp:db",
		"tools:" + strings.Repeat("\n- {match: a, verdict: BLOCK}", maxToolRules+1): "line 1002, column 3: a policy may have 1000 tool rules",
		"tests: [{shell: a, sql: b, verdict: BLOCK}]":                               "a test needs a verdict, and one of",
		"protect:\n\t- infra":                 "line 2: this line is indented with a tab",
		"```yaml\nprotect: [infra]\n```":      "line 1: this is a Markdown fence",
		"protect:\u00a0[infra]":               "no-break space",
		"resources:\n\u00a0\u00a0db:prod: {}": "no-break space",
	} {
		p := newProject(t, append(deep, ".metaharness.yaml", content, "back.yaml", "include: .metaharness.yaml", "plain.yaml", "protect: [a]")...)
		if _, err := Find("", p.env, p.dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s\ngives %v\nwant %s", content, err, want)
		}
	}
}
