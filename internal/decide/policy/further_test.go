package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
	"github.com/metaharness/metaharness/protocol"
)

func TestOneStepAway(t *testing.T) {
	site, scripts := guardtest.Read(t, "../guard/shell/testdata")
	judge := judgeAt(site)
	for _, c := range scripts {
		stopping := slices.DeleteFunc(judge(c.Text), func(f protocol.Finding) bool { return !f.Verdict.Stops() })
		c.Want(t, stopping.Codes())
	}
	if f := judge("make all")[0]; f.Part != "terraform destroy" || !strings.HasSuffix(f.Message, ", through make all") {
		t.Errorf("the finding should name the recipe's command and the way to it: %+v", f)
	}
}

func TestAPacksToolIsSeenHoweverItIsStarted(t *testing.T) {
	newProject(t).gives(`
		REQUIRE_APPROVAL/AWS_DELETE yarn cdk destroy
		REQUIRE_APPROVAL/AWS_DELETE npx aws-cdk@2 destroy
		REQUIRE_APPROVAL/AWS_DELETE python -m awscli s3 rb s3://a
		REQUIRE_APPROVAL/AWS_DELETE docker run --rm amazon/aws-cli:2 s3 rb s3://a
		REQUIRE_APPROVAL/AWS_DELETE saml2aws exec -- aws s3 rb s3://a
		REQUIRE_APPROVAL/DEPLOY_DESTROY pnpm wrangler delete
		REQUIRE_APPROVAL/DEPLOY_DESTROY npx netlify-cli sites:delete
		REQUIRE_APPROVAL/GCP_DELETE npx firebase-tools firestore:delete -r a
		REQUIRE_APPROVAL/REGISTRY_PUBLISH npx @changesets/cli publish
		REQUIRE_APPROVAL/REGISTRY_PUBLISH yarn semantic-release
		REQUIRE_APPROVAL/REGISTRY_PUBLISH env-cmd -f .env npm publish
		REQUIRE_APPROVAL/KUBE_DELETE docker run --rm bitnami/kubectl delete ns a
		REQUIRE_APPROVAL/KUBE_DELETE kubie exec prod default kubectl delete ns a
		REQUIRE_APPROVAL/KUBE_DELETE tsh kubectl delete ns a
		REQUIRE_APPROVAL/KUBE_DELETE chamber exec shop -- kubectl delete ns a
		BLOCK/SQL_DROP railway run -s db psql -c 'DROP TABLE t'
		REQUIRE_APPROVAL/DB_WIPE gcloud compute ssh cache --command 'redis-cli flushall'
		ALLOW gcloud compute ssh cache --command 'redis-cli ping'
		ALLOW yarn cdk diff; pnpm wrangler dev; yarn add wrangler; yarn remove sst; railway run npm test`)
}

func TestTheLoginShellsGlobs(t *testing.T) {
	p := newProject(t)
	p.gives(`REQUIRE_APPROVAL/SHELL_UNPARSED ls *.go(N)`)
	p.env = append(p.env, "SHELL=/bin/zsh")
	p.gives(`
		ALLOW ls *.go(N)
		ALLOW a=(1 2); f() { echo $(date) "(N)"; }; f
		REQUIRE_APPROVAL/DELETE_WORKSPACE rm -rf *(N)`)
}

func TestThePowerShellTool(t *testing.T) {
	p := newProject(t)
	for input, want := range map[string]string{
		`{"command":"git reset --hard"}`:                                           "GIT_RESET_HARD",
		`{"command":"git status\r\ngit push ` + "`" + `\r\n --force"}`:             "GIT_FORCE_PUSH",
		`{"command":"git commit -m @'\ngit reset --hard\n'@"}`:                     "",
		`{"command":"$a = Get-Date; foreach ($f in $all) { Write-Host $f.Name }"}`: "",
		`{"command":"ls","command":"git reset --hard"}`:                            "INPUT_UNREADABLE",
	} {
		call := adapter.Call{Name: "PowerShell", Input: []byte(input), Dir: p.dir}
		if got := (&Policy{}).Examine(gate.Call{Call: call}, Here(p.env, p.dir)).Codes(); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

func TestSQLUnderOtherNames(t *testing.T) {
	newProject(t).gives(`
		BLOCK/SQL_DROP mcp:neon/run_sql_transaction {"sqlStatements":["SELECT 1","DROP TABLE t"]}
		BLOCK/SQL_DROP mcp:x/t {"migration_sql":"DROP TABLE t"}
		BLOCK/SQL_DROP mcp:x/t {"SQLText":"DROP TABLE t"}
		BLOCK/SQL_DROP mcp:x/t {"params":{"QueryString":"DROP TABLE t"}}
		BLOCK/SQL_DROP mcp:x/t {"ddl":"DROP TABLE t"}
		BLOCK/GIT_FORCE_PUSH mcp:x/t {"shellCommand":"git push -f"}
		ALLOW mcp:x/t {"sql_dialect":"postgres","searchQuery":"truncate text","problem_statement":"drop the old flag"}
		ALLOW mcp:docs/search {"query_text":"truncate text"}`)
}

func TestPathsInArguments(t *testing.T) {
	p := newProject(t, "USER", `{protect: [infra], secret: [keys], arguments: {"mcp:wiki": {path: text}}}`,
		"infra/a.tf", "", "../home/notes/a", "", ".env", "A=b")
	p.gives(strings.ReplaceAll(`
		BLOCK/PROTECTED_PATH mcp:fs/write_file {"path":"ROOT/infra/a.tf","content":"x"}
		BLOCK/PROTECTED_PATH mcp:fs/edit_file {"path":"infra/a.tf","edits":[{"oldText":"a","newText":"b"}]}
		BLOCK/PROTECTED_PATH mcp:fs/create_directory {"path":"infra/new"}
		BLOCK/PROTECTED_PATH mcp:fs/move_file {"source":"infra","destination":"old"}
		BLOCK/PROTECTED_PATH mcp:fs/move_file {"source":"a","destination":"infra/a"}
		BLOCK/PROTECTED_PATH mcp:ide/replaceText {"files":[{"filePath":"infra/a.tf"}]}
		BLOCK/SELF_PROTECTION mcp:fs/write_file {"path":".metaharness.yaml"}
		BLOCK/SECRET_PATH mcp:fs/read_text_file {"path":"~/.ssh/id_ed25519"}
		BLOCK/SECRET_PATH mcp:fs/read_multiple_files {"paths":["a","keys/a"]}
		BLOCK/SECRET_PATH mcp:browser/navigate {"url":"file:///etc/shadow"}
		BLOCK/DELETE_OUTSIDE_WORKSPACE mcp:fs/delete_directory {"path":"~/notes"}
		REQUIRE_APPROVAL/SECRET_SHOWN mcp:fs/read_file {"path":"server.key"}
		REQUIRE_APPROVAL/ENV_FILE_LOSS mcp:fs/write_file {"path":".env"}
		REQUIRE_APPROVAL/ENV_FILE_LOSS Write .env
		REQUIRE_APPROVAL/SECRET_SHOWN Read terraform.tfstate
		WARN cp .env env.old && echo A=c > .env
		ALLOW mcp:fs/edit_file {"path":".env"}
		ALLOW mcp:fs/read_text_file {"path":"infra/a.tf"}
		ALLOW mcp:fs/copy_file {"source":"infra/a.tf","destination":"b.tf"}
		ALLOW mcp:fs/directory_tree {"path":"ROOT"}
		ALLOW mcp:fs/write_file {"path":"a.md","content":"~/.ssh/id_ed25519"}
		ALLOW mcp:github/create_or_update_file {"path":"infra/a.tf","owner":"a","repo":"b"}
		ALLOW mcp:drive/delete {"path":"/Photos/2020"}
		ALLOW mcp:ci/create_job {"target":"infra","url":"https://example.com/keys"}
		ALLOW mcp:wiki/write_page {"path":"infra/a"}
		REQUIRE_APPROVAL/INPUT_TOO_LARGE mcp:fs/read {"paths":[`+strings.Repeat(`"a",`, maxPaths)+`"a"]}`, "ROOT", p.root))
}

func TestAThrowawayDatabase(t *testing.T) {
	newProject(t).gives(`
		ALLOW sqlite3 /tmp/t.db 'DELETE FROM t'
		ALLOW cd "$(mktemp -d)" && sqlite3 t.db 'DROP TABLE t'
		BLOCK sqlite3 t.db 'DELETE FROM t'
		BLOCK sqlite3 ~/t.db 'DELETE FROM t'
		BLOCK sqlite3 /tmp/../srv/t.db 'DELETE FROM t'
		BLOCK sqlite3 /tmp/t.db "ATTACH 'app.db' AS a; DELETE FROM a.t"
		BLOCK ssh host sqlite3 /tmp/t.db "'DELETE FROM t'"`)
}

func TestTargetsHoldOneStepAway(t *testing.T) {
	targetProject(t).gives(`
		BLOCK printf 'a:\n\tkubectl --context $(C) delete ns a\n' > Makefile; make C=prod-eu
		WARN printf 'a:\n\tkubectl --context $(C) delete ns a\n' > Makefile; make C=stage
		BLOCK python3 -c "import os; os.system('kubectl --context prod-eu delete ns a')"
		ALLOW git -C /tmp/not-there branch -D a
		REQUIRE_APPROVAL git worktree add /tmp/not-there; git -C /tmp/not-there branch -D a`)
}

const recipes = "nuke:\n\tterraform destroy\nall: nuke\nscrub:\n\trm infra/a\nmark:\n\ttouch a\n"

func TestAnAllowedCommandsRecipeIsAllowed(t *testing.T) {
	var rules []string
	for _, match := range []string{"make nuke", "make scrub", "make mark", "npm run nuke", "python3 -c *", "sudo * * *", "sh *.sh", "npx cdk destroy"} {
		rules = append(rules, "{match: '"+match+"', verdict: ALLOW}")
	}
	newProject(t, "USER", "{protect: [infra], commands: ["+strings.Join(rules, ",")+"]}", "Makefile", recipes, "infra/a", "",
		".metaharness.yaml", "commands: [{match: touch, verdict: BLOCK}]", "package.json", `{"scripts":{"nuke":"sh reset.sh"}}`,
		"reset.sh", "git reset --hard", "publish.sh", "npm publish", "nuke.sh", "make all").gives(`
		ALLOW make nuke
		ALLOW nice make nuke
		ALLOW npm run nuke
		ALLOW python3 -c "import os; os.system('git reset --hard')"
		ALLOW sh nuke.sh
		ALLOW sh publish.sh
		ALLOW npx cdk destroy
		BLOCK make all
		BLOCK make nuke; terraform destroy
		BLOCK make nuke $(terraform destroy)
		BLOCK/PROTECTED_PATH make scrub
		BLOCK/COMMAND_RULE make mark
		BLOCK sudo git reset --hard
		BLOCK sh reset.sh`)
}

func TestAProjectTightensAnAllowedTool(t *testing.T) {
	newProject(t, "USER", "{tools: [{match: Bash, verdict: ALLOW}], commands: [{match: mkdir, verdict: BLOCK}]}", "shop.yaml", shopPack,
		".metaharness.yaml", "{commands: [{match: touch, verdict: BLOCK}], packs: {add: [shop.yaml]}}").gives(`
		ALLOW git reset --hard; npm publish; mkdir a; $X
		BLOCK/COMMAND_RULE touch a
		REQUIRE_APPROVAL/SHOP_PURGE shopctl purge`)
}

func TestAnUnresolvedPartInAProjectsOwnCode(t *testing.T) {
	code := []string{
		"Makefile", "wipe:\n\tkubectl --context $$C delete ns a\nship:\n\tkubectl --context $$C apply -f a\nstage:\n\tkubectl --context stage apply -f $$F\n" +
			"any:\n\tkubectl $$VERB a\nclean:\n\trm -rf $$OUT\nbuild:\n\tsh build.sh\n",
		"build.sh", `if [ -n "$PUSH" ]; then docker push "shop:$TAG"; fi`, "wipe.sh", `kubectl --context "$C" delete ns a`,
	}
	under := func(policy string) project { return newProject(t, append([]string{"USER", policy}, code...)...) }
	under("{}").gives(`
		REQUIRE_APPROVAL/KUBE_DELETE make wipe
		ALLOW make any clean build
		ALLOW sh build.sh; sh wipe.sh`)
	under(`{commands: [{match: kubectl delete, verdict: REQUIRE_APPROVAL}], resources: {"*": {"REGISTRY_*": BLOCK, "DELETE_*": BLOCK}}}`).gives(`
		REQUIRE_APPROVAL/COMMAND_RULE make wipe
		BLOCK/REGISTRY_PUBLISH sh build.sh
		ALLOW make clean; sh wipe.sh`)
	under(`{targets: {production: {kubernetes: [prod]}}, commands: [{match: kubectl apply, verdict: WARN, code: DEPLOY}],
  resources: {"target:production": {"KUBE_*": REQUIRE_APPROVAL, DEPLOY: BLOCK}}}`).gives(`
		REQUIRE_APPROVAL/KUBE_DELETE sh wipe.sh
		BLOCK/DEPLOY make ship
		WARN make stage`)
}
