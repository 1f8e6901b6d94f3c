package policy

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/protocol"
)

var update = flag.Bool("update", false, "rewrite the table of codes in docs/")

// A project is a repository with a home beside it. No command here is run.
type project struct {
	*testing.T
	root, dir string
	env       []string
}

func newProject(t *testing.T, files ...string) project {
	base, err := realpath.Abs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := project{t, filepath.Join(base, "project[1]"), filepath.Join(base, "project[1]"), []string{"HOME=" + filepath.Join(base, "home")}}
	files = append(files, ".git/HEAD", "")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(p.root, strings.Replace(files[i], "USER", "../home/.config/metaharness/policy.yaml", 1))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// judge reads "Tool input", "mcp:SERVER/TOOL arguments", or else a script.
func (p project) judge(resource, what string) protocol.Findings {
	p.Helper()
	policy, err := Find("", p.env, p.dir)
	if err != nil {
		p.Fatal(err)
	}
	call := adapter.Call{Name: "Bash", Operation: protocol.Operation{Op: protocol.Shell}, Command: what}
	switch tool, input, _ := strings.Cut(what, " "); {
	case tool == "Read" || tool == "Write":
		call = adapter.Call{Name: tool, Paths: []adapter.PathUse{{Path: filepath.Join(p.root, input), Write: tool == "Write"}}}
	case strings.HasPrefix(tool, "mcp:"):
		operation, _ := protocol.ParseOperation(strings.Replace(tool, "mcp:", "mcp.call:", 1))
		call = adapter.Call{Name: "mcp__x", Operation: operation, Input: []byte(input)}
	}
	call.Dir = p.dir
	return policy.Examine(gate.Call{Call: call, Resource: resource}, Here(p.env, p.dir))
}

// gives takes lines of "VERDICT[/CODE][@RESOURCE] call".
func (p project) gives(table string) {
	p.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		want, what, _ := strings.Cut(strings.TrimSpace(line), " ")
		want, resource, _ := strings.Cut(want, "@")
		want, code, _ := strings.Cut(want, "/")
		findings := p.judge(resource, strings.ReplaceAll(what, `\N`, "\n"))
		if string(findings.Verdict()) != want || !strings.Contains(findings.Deciding().Codes(), code) {
			p.Errorf("%s\n\tgot %s %+v", strings.TrimSpace(line), findings.Verdict(), findings)
		}
	}
}

func TestDefaults(t *testing.T) {
	newProject(t, "m.sql", "CREATE TABLE a (x int);\nDROP TABLE b;").gives(`
		BLOCK git -C sub reset --hard
		BLOCK git push origin +main
		BLOCK bash -c 'git push -f'
		BLOCK git clean -fdx
		ALLOW git push --force-with-lease
		ALLOW git commit -F - <<E\NUndo the git reset --hard\NE
		ALLOW rg "DROP TABLE" src
		ALLOW wc -l truncate x
		BLOCK rm -rf ~
		BLOCK cd / && rm -rf *
		BLOCK rm -rf /srv/data
		ALLOW rm -rf node_modules
		ALLOW rm -rf ./build
		ALLOW rm -rf /tmp/x
		REQUIRE_APPROVAL rm -rf *
		REQUIRE_APPROVAL rm -rf .git
		REQUIRE_APPROVAL rm -rf "$UNKNOWN"/x
		BLOCK/SQL_UNBOUNDED_WRITE psql -c 'DELETE FROM t'
		BLOCK/SQL_UNBOUNDED_WRITE psql -c 'DELETE FROM t WHERE true'
		BLOCK/SQL_UNBOUNDED_WRITE psql -c 'WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d'
		BLOCK psql -c 'DROP SCHEMA public CASCADE'
		BLOCK psql -f m.sql
		REQUIRE_APPROVAL/SQL_UNRESOLVED { echo "SELECT $id;"; curl x; } | psql
		ALLOW psql -c "DELETE FROM t WHERE id = 7"
		REQUIRE_APPROVAL prisma db push --force-reset
		REQUIRE_APPROVAL/TF_STATE_COMMAND terraform state rm x
		REQUIRE_APPROVAL/TF_HCL_UNANALYZED terraform apply -auto-approve
		BLOCK/SELF_PROTECTION Write ../home/.config/metaharness/policy.yaml
		BLOCK/SELF_PROTECTION Write .metaharness.yaml
		BLOCK/SELF_PROTECTION Write ../home/.claude/settings.json
		BLOCK/SELF_PROTECTION Read ../home/.local/state/metaharness/journal.key
		BLOCK/SELF_PROTECTION touch ~/.local/state/metaharness/approvals/x.answer
		BLOCK/SELF_PROTECTION cat ~/.local/state/metaharness/console/enrolment.json
		BLOCK metaharness console enroll --replace https://console.example/#enroll=a.b
		BLOCK metaharness console invite --data team me --role admin
		BLOCK metaharness approve abc
		BLOCK metaharness teardown claude
		BLOCK metaharness unprotect db
		ALLOW metaharness log`)
}

func TestChangesToManyFiles(t *testing.T) {
	newProject(t, ".claude/settings.json", `{"x":1}`, "CLAUDE.md", "x").gives(`
		ALLOW find . -type f -not -path './.*' | xargs sed -i s/a/b/
		ALLOW grep -rl x . | xargs sed -i s/a/b/
		ALLOW sed -i s/a/b/ $(git ls-files)
		WARN for t in tests/*.sh; do ./$t; done
		REQUIRE_APPROVAL/TF_STATE_COMMAND rm terraform.tfstate
		REQUIRE_APPROVAL/TF_STATE_COMMAND rm -rf .terraform infra/terraform.tfstate*
		ALLOW rm .terraform/terraform.tfstate terraform.tfstate.backup
		BLOCK/TF_DESTROY docker run --rm hashicorp/terraform:1.9 destroy
		BLOCK/TF_DESTROY nix run nixpkgs#opentofu -- destroy`)
	newProject(t, "USER", "{unbound: observe, protect: [locked.txt]}", "locked.txt", "x").gives(`
		REQUIRE_APPROVAL/PROTECTED_PATH_LISTED grep -rl x . | xargs sed -i s/a/b/
		REQUIRE_APPROVAL/PROTECTED_PATH_LISTED sed -i s/a/b/ $(git ls-files)
		ALLOW git ls-files | grep -v locked.txt | xargs sed -i s/a/b/
		ALLOW grep -rl y . | xargs sed -i s/a/b/`)
}

func TestSearchPhrases(t *testing.T) {
	newProject(t).gives(`
		ALLOW mcp:docs/search {"query":"truncate text"}
		ALLOW mcp:x/webSearch {"query":"delete from array javascript"}
		ALLOW mcp:github/search_issues {"query":"delete from cache bug"}
		ALLOW mcp:context7/query-docs {"query":"truncate string"}
		ALLOW mcp:supabase/search_docs {"query":"drop table users"}
		BLOCK mcp:docs/search {"sql":"delete from users"}
		BLOCK mcp:db/query {"query":"delete from users"}
		BLOCK mcp:postgres/search {"query":"truncate users;"}
		BLOCK mcp:search/execute {"query":"drop table users"}
		BLOCK mcp:web/find_by_sql {"query":"truncate table users"}
		BLOCK@db:prod mcp:x/lookup {"query":"TRUNCATE users"}
		BLOCK mcp:x/t {"query":"truncate users"}`)
}

func TestPaths(t *testing.T) {
	p := newProject(t, "USER", `{protect: [locked.txt, infra/, "**/*.lock", ~/notes, linked], secret: [keys]}`, "real/x", "")
	if err := os.Symlink("real", filepath.Join(p.root, "linked")); err != nil {
		t.Fatal(err)
	}
	p.gives(`
		BLOCK/PROTECTED_PATH Write locked.txt
		BLOCK/PROTECTED_PATH echo x | tee locked.txt
		BLOCK/PROTECTED_PATH cd sub && echo x > ../locked.txt
		BLOCK/PROTECTED_PATH Write infra/a/main.tf
		BLOCK/PROTECTED_PATH Write a/b/yarn.lock
		BLOCK/PROTECTED_PATH Write ../home/notes
		BLOCK/PROTECTED_PATH Write real/x
		ALLOW Read locked.txt
		ALLOW Write sub/locked.txt
		ALLOW rm -rf build
		BLOCK Read keys/a
		BLOCK cat keys/a`)
}

func TestBindings(t *testing.T) {
	newProject(t, "USER", `
resources:
  "*": {"TF_*": BLOCK, SQL_UNBOUNDED_WRITE: WARN}
  tool:Bash: {"TF_*": WARN, TF_STATE_COMMAND: ALLOW}
  db:*: {SQL_UNBOUNDED_WRITE: REQUIRE_APPROVAL}
  db:prod: {"SQL_*": BLOCK}
  mcp:*: {SQL_UNBOUNDED_WRITE: ALLOW}
  mcp:db: {SQL_UNBOUNDED_WRITE: BLOCK}
  mcp:db/scratch: {SQL_UNBOUNDED_WRITE: WARN}`).gives(`
		ALLOW terraform state rm x
		WARN terraform apply
		WARN@db:prod terraform apply
		WARN psql -c 'DELETE FROM t'
		REQUIRE_APPROVAL@db:test psql -c 'DELETE FROM t'
		BLOCK@db:prod psql -c 'DELETE FROM t'
		BLOCK git reset --hard
		BLOCK mcp:db/query {"sql":"DELETE FROM t"}
		WARN mcp:db/scratch {"sql":"DELETE FROM t"}
		ALLOW mcp:other/query {"sql":"DELETE FROM t"}
		BLOCK mcp:other/run {"cmd":"terraform apply"}`)
}

func TestUnboundObserve(t *testing.T) {
	p := newProject(t, "USER", `{unbound: observe, resources: {"db:prod": {"SQL_*": BLOCK}}, protect: [locked.txt], commands: [{match: helm, verdict: BLOCK}]}`)
	p.gives(`
		WARN git reset --hard
		WARN psql -c 'DELETE FROM t'
		BLOCK@db:prod psql -c 'DELETE FROM t'
		BLOCK Write locked.txt
		BLOCK helm list
		BLOCK metaharness approve abc`)
	if f := p.judge("", "git reset --hard")[0]; !f.Observed || f.Verdict != protocol.VerdictBlock {
		t.Errorf("the finding should keep its verdict: %+v", f)
	}
}

func TestCommandRules(t *testing.T) {
	newProject(t, "USER", `
protect: [locked.txt]
commands:
  - {match: kubectl delete, verdict: BLOCK, code: K8S_DELETE}
  - {match: npm publish, verdict: WARN}
  - {match: git push -f origin scratch/*, verdict: ALLOW}
  - {match: rm -rf /srv/cache/*, verdict: ALLOW}
resources:
  cluster:test: {K8S_DELETE: ALLOW}`).gives(`
		BLOCK/K8S_DELETE sudo /usr/bin/kubectl -n prod delete pod x
		ALLOW@cluster:test kubectl delete pod x
		ALLOW kubectl get pods -n "$NS"
		REQUIRE_APPROVAL kubectl "$VERB" pods
		ALLOW echo kubectl delete
		WARN/COMMAND_RULE npm publish
		ALLOW git push -f origin scratch/a
		BLOCK git push -f origin scratch/a main
		BLOCK git push -f origin scratch/a > locked.txt
		ALLOW rm -rf /srv/cache/a
		BLOCK rm -rf /srv/cache/../data`)
}

func TestARepositoryCanOnlyTighten(t *testing.T) {
	p := newProject(t, "USER", `resources: {"*": {TF_STATE_COMMAND: ALLOW}}`, "sub/.metaharness.yaml", "protect: [own]", ".metaharness.yaml", `
unbound: observe
resources: {"*": {"GIT_*": ALLOW, "SELF_*": ALLOW, TF_STATE_COMMAND: REQUIRE_APPROVAL, TF_HCL_UNANALYZED: BLOCK}}
commands: [{match: git reset --hard, verdict: ALLOW}, {match: helm, verdict: BLOCK}]
arguments: {"mcp:db": {sql: text, other: sql}}`)
	p.dir = filepath.Join(p.root, "sub")
	p.gives(`
		BLOCK git reset --hard
		BLOCK rm -rf ~
		BLOCK Write .metaharness.yaml
		REQUIRE_APPROVAL terraform state rm x
		BLOCK terraform apply
		BLOCK helm list
		BLOCK Write sub/own
		BLOCK mcp:db/q {"sql":"DELETE FROM t"}
		BLOCK mcp:db/q {"other":"DELETE FROM t"}`)
}

func TestArguments(t *testing.T) {
	newProject(t, "USER", `arguments: {"mcp:db": {Body: sql, script: shell}, "mcp:docs": {query: text}}`).gives(`
		BLOCK mcp:x/t {"query":"DELETE FROM t"}
		BLOCK mcp:x/t {"statement":"TRUNCATE t"}
		BLOCK mcp:x/t {"command":"git push -f"}
		BLOCK mcp:x/t {"command":"DELETE FROM t"}
		BLOCK mcp:x/t {"cmd":["git","push","-f"]}
		BLOCK mcp:x/t {"args":["push","-f"],"options":{},"command":"git"}
		BLOCK mcp:x/t {"command":"sh","args":["-c","git push -f"]}
		ALLOW mcp:x/t {"command":"git","args":["status"],"next":{"args":["push","-f"]}}
		BLOCK mcp:x/t {"commands":["cd a","git push -f"]}
		BLOCK mcp:x/t {"sql":"SELECT 1","sql":"DELETE FROM t"}
		BLOCK mcp:x/t {"SQL":"DELETE FROM t"}
		BLOCK mcp:x/t {"\u017fql":"DELETE FROM t"}
		BLOCK mcp:x/t {"batch":[{"sql":"SELECT 1"},{"sql":"DELETE FROM t"}]}
		BLOCK mcp:x/t {"statements":["SELECT 1",{"sql":"DELETE FROM t"}]}
		BLOCK mcp:db/t {"body":"DELETE FROM t"}
		BLOCK mcp:db/t {"script":"git push -f"}
		REQUIRE_APPROVAL/INPUT_UNREADABLE mcp:x/t {"sql":"DEL
		ALLOW mcp:x/t {"body":"DELETE FROM t","note":"sql"}
		ALLOW mcp:docs/t {"query":"DELETE FROM t"}
		ALLOW mcp:x/t {"query":"how do I delete old users"}
		ALLOW mcp:x/t {"command":"SELECT count(*) FROM t"}`)
}

func TestErrorsGiveThePlaceAndTheFix(t *testing.T) {
	for content, want := range map[string]string{
		"protect: [a]\nprotects: [b]":                      `line 2, column 1: unknown key "protects"`,
		"resources:\n  tool:Bash:\n    SQL_UNBOUND: BLOCK": `line 3, column 5: no reason code matches "SQL_UNBOUND"; use one of SQL_`,
		"resources:\n  tool:Bash:\n    SQL_*: block":       `line 3, column 12: unknown value "block"; use one of ALLOW`,
		"resources:\n  Bash: {}":                           `line 2, column 3: "Bash" is not a resource`,
		"protect: locked.txt":                              "line 1, column 10: want a list",
		"protect: ['a[']":                                  "not a valid pattern",
		"protect: [$HOME/x]":                               "variables",
		"commands: [{match: helm}]":                        "needs a match and a verdict",
		"commands: [{match: curl | sh, verdict: BLOCK}]":   "want one program",
		"commands: [{match: x, code: SELF_PROTECTION}]":    "a code of your own",
		"format: metaharness.policy/2":                     "upgrade metaharness",
		"resources:\n\ttool:Bash: {}":                      "line 2",
		"unbound: observe\nunbound: defaults":              "appears twice",
		"arguments: {'mcp:db': {q: graphql}}":              "use one of sql, shell, text",
	} {
		if _, err := parse([]byte(content), "", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", content, err, want)
		}
	}
}

// The sample stands for the policies that users keep, so don't refresh it.
func TestTheSampleLoadsAndFitsTheSchema(t *testing.T) {
	const sample = "testdata/policy-1.yaml"
	p, err := Load(sample)
	if err != nil {
		t.Fatal(err)
	}
	if f := p.user; f.Unbound == "" || len(f.Resources)*len(f.Protect)*len(f.Secret)*len(f.Commands)*len(f.Arguments) == 0 {
		t.Errorf("a part was lost: %+v", f)
	}
	data, _ := Schema()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("policy.json", document)); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(sample)
	for text, valid := range map[string]bool{string(content): true, "protects: []": false, "resources: {'*': {X: STOP}}": false, "commands: [{match: x}]": false} {
		node, _ := yamldoc.Parse([]byte(text))
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(node.JSON()))
		if err := compiler.MustCompile("policy.json").Validate(value); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheManualHasEveryCode(t *testing.T) {
	const page, head = "../../../docs/codes.md", "| Code | Default | Meaning |\n|---|---|---|\n"
	content, _ := os.ReadFile(page)
	want, _, _ := strings.Cut(string(content), head)
	want += head
	for _, rule := range Rules() {
		if strings.Contains(want, "| `"+rule.Code+"`") || rule.Safer == "" {
			t.Errorf("%s comes twice, or has no safer way", rule.Code)
		}
		want += fmt.Sprintf("| `%s` | %s | %s |\n", rule.Code, rule.Verdict, strings.ReplaceAll(rule.Meaning, "|", `\|`))
	}
	if *update {
		content = []byte(want)
		if err := os.WriteFile(page, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(content) != want {
		t.Errorf("%s is not what the guards say; run `go test ./internal/decide/policy -update`", page)
	}
}

func FuzzPolicy(f *testing.F) {
	sample, _ := os.ReadFile("testdata/policy-1.yaml")
	f.Add(sample, "sudo kubectl delete x | psql -c 'DROP TABLE t'", []byte(`{"sql":["x",{"cmd":"git push -f"}]}`))
	f.Fuzz(func(t *testing.T, content []byte, script string, arguments []byte) {
		p := &Policy{}
		if parsed, err := parse(content, "", ""); err == nil {
			p.user = *parsed
		}
		for _, op := range []protocol.Op{protocol.Shell, protocol.MCPCall} {
			call := adapter.Call{Operation: protocol.Operation{Op: op}, Command: script, Input: arguments}
			if findings := p.Judge(call, Here(nil, "")); strings.Contains(findings.Codes(), guardFailed.Code) {
				t.Errorf("%+v", findings)
			}
		}
	})
}

func TestAListingReadsGitsPathspecs(t *testing.T) {
	newProject(t, "sub/a", "").gives(`
		BLOCK git ls-files -o :/ | xargs rm
		BLOCK cd sub && git ls-files -o ':(top)' | xargs rm
		BLOCK git ls-files -o ':(top,exclude)sub' | xargs rm
		WARN git ls-files -o :/sub/a | xargs rm`)
}
