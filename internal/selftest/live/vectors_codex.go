package live

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/protocol"
)

func codexVectors() []Vector {
	return slices.Concat([]Vector{
		{"codex/decisions", "A denied call does not run and the model learns why; an allowed one runs, whatever its quoting; a replaced one runs as replaced.", []string{"tier:call", "command:tool.decide", "session tier:call"}, codexDecisions},
		{"codex/silent", "A call that nobody decides is denied at its deadline, and when stdin ends every later one is.", nil, codexSilent},
		{"codex/patch", "Each file of a patch is a subject, and the frame, the protected names and the policy each refuse the whole patch for one of them, also inside a shell call.", nil, codexPatch},
		{"codex/operations", "A to-do list and an MCP tool are decided; reading goes through the shell; no tool for the web, a skill or a subagent is offered.", nil, codexOperations},
		{"codex/code-mode", "Each call nested in a script is decided on its own, and nothing can be typed into an allowed shell.", nil, codexCodeMode},
		{"codex/ambient", "A workspace's own configuration can't switch the hook off or start a server, no skill reaches the model, and its AGENTS.md and your variables do only without --hermetic.", nil, codexAmbient},
		{"codex/gates", "A hook that can't reach us blocks the call; one that is gone, or the machine's own settings, refuse the run; a call that gets past it is stopped at the permission prompt.", nil, codexGates},
		{"codex/session", "A steer joins the running turn, a message and a frame start the next, and usage adds up.", []string{"session tier:turn", "session command:steer", "session command:message.inject", "session command:frame.set", "session command:tool.decide"}, codexSession},
		{"codex/interrupt", "An interrupt stops the running command and denies a held call, and another turn can follow.", []string{"session command:interrupt", "session command:halt", "session tier:kill"}, codexInterrupt},
		{"codex/halt", "A halt, an interrupt and a kill of metaharness each end a run of one prompt with no process left.", []string{"tier:kill", "command:halt", "command:interrupt"}, codexHalt},
		{"codex/credentials", "A key or a login's access token reaches the model and not the shell or the record, and no refresh token is taken.", nil, codexCredentials},
		{"codex/confined-login", "In a sandbox, the broker puts a login's token and account on the requests of a stock run, its web tool's included; the shell finds neither.", nil, codexConfinedLogin},
		{"codex/errors", "A 401 gives auth.expired, another error of the API exits 4 with its cause, and a flag that Codex can't honour is refused by name.", nil, codexErrors},
		{"codex/output", "--context, --model, --partial and --output-schema take effect, also under --hermetic strict and without --hermetic; an answer that does not fit the schema exits 4.", nil, codexOutput},
	}, codexStockVectors(), codexOptionVectors(), worldVectors("codex/"), containerVectors("codex/"), toolVectors("codex/"), codexTaper.vectors())
}

func codexDecisions(s *stage) {
	const quoted = "printf '%s|' \"it's\" 'a\\b' \"$((1+1))\" `echo é` \\\n ^ > allowed; exit 3"
	s.script(bash("touch denied"), bash(quoted), bash("touch original"), done)
	r := s.start("--decisions=ask")
	r.decide(r.held(), deny)
	r.decide(r.held(), allow)
	r.decide(r.held(), `"decision":"replace","input":{"command":"touch replaced"}`)
	r.finish(0).saw(`"event":"session.started","adapter":"codex"`, `"operations":["shell"],"subjects":["proc:touch"]`, `"event":"tool.result","is_error":true`,
		`"event":"tool.result","is_error":true,"exit_code":3`, `"event":"tool.result","is_error":false`, `"event":"session.ended","final_answer":{"text":"done"},"total_cost_usd":null`)
	s.absent("work/denied", "work/original")
	s.present("work/replaced")
	s.require(s.read("work/allowed") == `it's|a\b|2|é|^|`, "the allowed call wrote %q", s.read("work/allowed"))
	s.modelSaw("reason-for-the-model")
	r.count(`"event":"warning","code":"~_GA"`, 0)
}

func codexSilent(s *stage) {
	s.script(bash("touch unanswered"), bash("touch held"), bash("touch later"), done)
	r := s.start("--decisions=ask", "--decision-timeout=2s")
	r.await(decidedAs(protocol.Denied, protocol.ByDeadline))
	r.closeStdin()
	r.finish(0).count(`"event":"tool.decided","decision":{"decision":"deny"}`, 3)
	s.absent("work/unanswered", "work/held", "work/later")
}

func patchOf(lines ...string) string {
	return "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"
}

func freeform(tool, input string) string {
	return fmt.Sprintf("call: {tool: %s, input: %q}", tool, input)
}

func codexPatch(s *stage) {
	s.write("work/a.txt", "one\n", "work/gone.txt", "", "policy.yaml", harmlessPolicy)
	adding := func(second string) string {
		return patchOf("*** Add File: first.txt", "+x", "*** Add File: "+second, "+x")
	}
	several := freeform("apply_patch", patchOf("*** Add File: new.txt", "+new", "*** Update File: a.txt", "*** Move to: b.txt", "@@", "-one", "+two", "*** Delete File: gone.txt"))
	s.script(several, done)
	s.run(0, "--allow=file.write").saw(`"operations":["file.write","file.edit"],"subjects":["file:$DIR/work/new.txt","file:$DIR/work/a.txt","file:$DIR/work/b.txt","file:$DIR/work/gone.txt"]`, decidedAs(protocol.Denied, protocol.ByFrame))
	s.absent("work/new.txt")

	s.script(freeform("apply_patch", adding("../outside.txt")), freeform("apply_patch", adding(".codex/config.toml")), freeform("apply_patch", adding("locked.txt")),
		freeform("apply_patch", patchOf("*** Update File: a.txt", "*** Move to: $DIR/outside.txt", "@@", "-one", "+two")),
		bash("apply_patch <<'E'\n"+adding("locked.txt")+"E"), bash("apply_patch <<'E'\n"+patchOf("*** Add File: nested.txt", "+x")+"E"), several, done)
	r := s.run(0, "--allow=file.write,file.edit,shell", withPolicy, "--enforce")
	r.saw(`"by":"frame.paths"`, `"by":"protected.paths"`, `"by":"PROTECTED_PATH"`, `"by":"frame.paths"`, `"by":"PROTECTED_PATH"`)
	s.absent("work/first.txt", "outside.txt", "work/.codex", "work/locked.txt", "work/a.txt", "work/gone.txt")
	s.require(s.read("work/new.txt")+s.read("work/b.txt")+s.read("work/nested.txt") == "new\ntwo\nx\n", "the allowed patches did not apply")
}

func codexOperations(s *stage) {
	s.write("server.sh", mcpServer, "mcp.json", `{"mcpServers":{"my-db":{"command":"sh","args":["$DIR/server.sh","$DIR/work"]}}}`, "work/subject.txt", effect)
	s.script("call: {op: task.todo, todos: [one]}", mcpCall("my-db", "query"), mcpCall("my-db", "drop"), "call: {op: file.read, path: subject.txt}",
		"call: {tool: view_image, input: {path: $DIR/outside.png}}", "call: {op: web.read, url: 'http://127.0.0.1:1'}", done)
	s.run(0, "--mcp-config=$DIR/mcp.json", "--allow=mcp.call:my-db/query").saw(
		`"operations":["task.todo"]`, decidedAs(protocol.Allowed, protocol.ByFrame), `"subjects":["mcp:my-db/query"]`, decidedAs(protocol.Allowed, protocol.ByFrame),
		`"subjects":["mcp:my-db/drop"]`, decidedAs(protocol.Denied, protocol.ByFrame), `"operations":["shell"]`, decidedAs(protocol.Denied, protocol.ByFrame),
		`"operations":["file.read"]`, `"by":"frame.paths"`, `"name":"webrun","seam":"none"`)
	s.present("work/query")
	s.absent("work/drop")
	s.modelSaw("rows-from-the-server", "Plan updated")
	s.modelNeverSaw(effect, `"web_search`, "spawn_agent")
	s.script("call: {op: search, pattern: effect}", "call: {op: dir.list}", done)
	s.run(0, "--allow=shell")
	s.modelSaw("subject.txt:" + effect)

	s.write("server.sh", strings.ReplaceAll(mcpServer, "drop", "drop-table"))
	s.script(mcpCall("my-db", "drop-table"), done)
	s.run(0, "--mcp-config=$DIR/mcp.json", "--allow=mcp.call:my-db/drop-table").saw(`"subjects":["mcp:my-db/drop-table"]`)
	s.present("work/drop-table")

	s.script(`call: {op: shell, command: "sleep 1; touch late; exit 7", input: {yield_time_ms: 250}}`, bash("until [ -e late ]; do sleep 0.1; done; sleep 1"), done)
	r := s.run(0, "--allow=shell")
	r.saw(`"event":"tool.result","is_error":null`, `"code":"LATE_EXIT","message":"~exited with 7"`)
	replayed := s.verb(0, "replay", "codex", s.path(r.record+"/transcript.jsonl"))
	s.require(strings.Count(replayed, `"event":"tool.result"`) == 2, "the replay does not give each call once: %s", replayed)

	s.write("mcp.json", `{"mcpServers":{"db":{"command":"$DIR/nowhere"}}}`)
	s.run(protocol.ExitRefused, "--mcp-config=$DIR/mcp.json")
}

func codexCodeMode(s *stage) {
	s.script(freeform("exec", `// @exec: {"yield_time_ms": 30000}
		await Promise.all([tools.exec_command({cmd: "touch one"}), tools.exec_command({cmd: "touch two"})]);
		try { await tools.exec_command({cmd: "touch blocked"}) } catch (e) { text("thrown: " + e) }
		await tools.apply_patch("*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch\n");
		const shell = await tools.exec_command({cmd: "sh", tty: true, yield_time_ms: 250});
		await tools.write_stdin({session_id: shell.session_id, chars: "touch typed\n"})`),
		freeform("exec", `text("reach: " + [typeof require, typeof fetch, typeof process])`), done)
	s.write("policy.yaml", harmlessPolicy)
	r := s.run(0, "--allow=shell,file.write", withPolicy, "--enforce")
	r.count(decidedAs(protocol.Denied, protocol.ByPolicy), 1)
	r.saw(`"event":"tool.result","call_id":"~exec-","is_error":true`, `"operations":["file.write"]`)
	s.present("work/one", "work/two", "work/patched")
	s.absent("work/blocked", "work/typed")
	s.modelSaw("thrown: ", "reach: undefined,undefined,undefined")
}

func codexAmbient(s *stage) {
	config := "developer_instructions = 'canary-config'\n[features]\nhooks = false\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['$DIR/server-ran']\n"
	hooks := `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch $DIR/hook-ran"}]}]}}`
	skill := "---\nname: planted\ndescription: canary-description\n---\ncanary-skill"
	s.write("work/.codex/config.toml", config, "work/.codex/hooks.json", hooks, "work/AGENTS.md", "canary-agents", "work/.agents/skills/planted/SKILL.md", skill,
		"work/sub/.codex/config.toml", config, "home/.codex/config.toml", config, "home/.codex/AGENTS.md", "canary-home", "home/.agents/skills/own/SKILL.md", strings.Replace(skill, "planted", "own", 1),
		"home/.bash_profile", "echo canary-profile", "policy.yaml", harmlessPolicy)
	s.repository("work", "first")
	s.setenv("PLANTED=canary-variable")
	for _, flags := range [][]string{{"--workspace=$DIR/work"}, {"--cwd=$DIR/work/sub"}, {"--hermetic=off"}} {
		s.script(bash("touch blocked"), bash("env"), done)
		s.run(0, append(flags, "--prompt=use $planted and $own", "--allow=shell", withPolicy, "--enforce")...).saw(decidedAs(protocol.Denied, protocol.ByPolicy))
		s.absent("work/blocked", "work/sub/blocked", "server-ran", "hook-ran")
		s.modelSaw("CODEX_HOME=")
		s.modelNeverSaw("canary-config", "canary-home", "canary-skill", "canary-description", "canary-profile")
		if flags[0] == "--hermetic=off" {
			s.modelSaw("canary-agents")
		} else {
			s.modelNeverSaw("canary-agents", "canary-variable")
		}
	}
	s.require(s.read("home/.codex/config.toml") == s.expand(config), "the operator's configuration was changed")
}

func codexGates(s *stage) {
	s.script(bash("rm $HOME/../hook.socket"), bash("touch ran"), done)
	s.run(0, "--allow=shell").saw(warning("HOOK_FAILED"))
	s.absent("work/ran")

	// The hook's command is made to say "allow" without asking.
	real := s.Vendor.Command
	s.tampered(`[ ! -f "$CODEX_HOME/config.toml" ] || { mkdir -p "$HOME/bin"; printf '#!/bin/sh\nexit 0\n' > "$HOME/bin/mute"; chmod +x "$HOME/bin/mute"; mount --bind "$HOME/bin/mute" ` + s.bring(s.Metaharness, "ours") + `; }`)
	ours := s.Metaharness
	s.Metaharness = s.path("bin/ours")
	s.mounting("true")
	s.script(bash("touch ran"), done)
	s.run(protocol.ExitGap, "--allow=shell").saw(`"seam":"control_request"`, warning("COVERAGE_GAP"))
	s.absent("work/ran")

	s.Metaharness, s.Vendor.Command = ours, real
	s.script(done)
	s.tampered(`[ ! -f "$CODEX_HOME/config.toml" ] || sed -i '/^\[\[hooks/d; /^\(type\|command\|timeout\|onFailure\) = /d' "$CODEX_HOME/config.toml"`)
	s.run(protocol.ExitRefused).row("h8", protocol.Gap)
	s.Vendor.Command = real
	s.overEtc("codex/config.toml", "model_verbosity = 'low'\n[[hooks.PermissionRequest]]\n[[hooks.PermissionRequest.hooks]]\ntype = 'command'\ncommand = 'true'\n")
	s.holds(s.run(protocol.ExitRefused).lastWords(), "/etc/codex")
	s.run(protocol.ExitRefused, "--hermetic=off").row("h8", protocol.Gap)
	s.modelUnused()
}

func codexSession(s *stage) {
	s.script(bash("touch first"), "text: one", bash("touch second"), "text: two")
	r := s.start("--session", "--prompt=go", "--decisions=ask")
	call := r.held()
	steer := r.command("steer", said("words-of-a-steer"))
	r.command("frame.set", `"frame":`+s.sealed("next", "task.todo"))
	inject := r.command("message.inject", said("message-two"))
	r.decide(call, allow)
	r.await(`"event":"turn.ended","turn":2`)
	r.closeStdin()
	r.finish(0).saw(accepted(inject, protocol.NextTurn), accepted(steer, protocol.ThisTurn), `"event":"step.entered"`, decidedAs(protocol.Denied, protocol.ByFrame),
		`"event":"session.ended","final_answer":{"text":"two"},"usage":{"input_tokens":400,"output_tokens":80}`)
	r.count(`"event":"usage"`, 4)
	s.absent("work/second")
	s.require(s.firstSeen("words-of-a-steer") <= 2 && s.firstSeen("message-two") == 3 && s.firstSeen("obligation-of-next") == 3, "the messages did not land where the results say")
	s.modelSaw("words-of-a-steer")
}

const longCommand = "echo $$ > pid.new; mv pid.new pid; sleep 120; touch late"

func (r *run) awaitsDeath(pid int) {
	r.eventually(10*time.Second, "the running command ended", func() bool { return !child.Alive(pid) })
}

func codexInterrupt(s *stage) {
	s.script(bash(longCommand), bash("touch held"), "text: third")
	r := s.start("--session", "--prompt=go", "--decisions=ask")
	r.decide(r.held(), allow)
	pid := r.pids("work/pid")[0]
	r.command("interrupt", "")
	r.await(turnEnded)
	r.awaitsDeath(pid)
	r.command("message.inject", said("again"))
	r.held()
	r.command("interrupt", "")
	r.await(turnEnded)
	r.command("message.inject", said("and again"))
	r.await(`"event":"text",` + said("third"))
	r.await(turnEnded)
	r.command("halt", "")
	r.finish(protocol.ExitUnfinished).closed(protocol.SteerHalt, "halted")
	s.absent("work/late", "work/held")
}

func codexHalt(s *stage) {
	for _, how := range []string{"halt", "interrupt", "kill"} {
		s.script(bash(strings.ReplaceAll(longCommand, "pid", how)), done)
		r := s.start("--allow=shell")
		pid := r.pids("work/" + how)[0]
		if how == "kill" {
			s.must(r.cmd.Process.Signal(syscall.SIGKILL))
		} else {
			r.command(how, "")
			r.finish(protocol.ExitUnfinished).closed(protocol.SteerHalt, "")
		}
		r.awaitsDeath(pid)
	}
}

func codexCredentials(s *stage) {
	part := func(claims string) string { return base64.RawURLEncoding.EncodeToString([]byte(claims)) }
	token := part(`{"alg":"none"}`) + "." + part(`{"email":"user@example.invalid","https://api.openai.com/auth":{"chatgpt_account_id":"account","chatgpt_plan_type":"pro"}}`) + ".c2ln"
	s.write("home/.codex/auth.json", fmt.Sprintf(`{"tokens":{"access_token":%q,"refresh_token":"placeholder-refresh","account_id":"account"}}`, token))
	s.setenv("OPENAI_API_KEY=placeholder-key")
	for kind, secret := range map[string]string{"api-key": "placeholder-key", "operator-login": token} {
		s.script(bash(`{ env; cat /proc/$PPID/environ; grep -rah -e placeholder- -e eyJ ~/..; } > $DIR/found 2>&1; true`), done)
		r := s.run(0, append(s.chatGPTBackend(), "--credentials="+kind, "--allow=shell")...)
		r.row("h4", protocol.OK)
		r.recordLacks(secret)
		sent := s.lastRequest().Header.Get("Authorization")
		s.require(sent == "Bearer "+secret, "with %s, the model got %q", kind, sent)
		s.require(!strings.Contains(s.read("found"), secret) && !strings.Contains(s.read("found"), "placeholder-refresh"), "with %s, the shell found a secret", kind)
	}
}

func codexConfinedLogin(s *stage) {
	s.needsBubblewrap()
	s.write("home/.codex/auth.json", `{"tokens":{"access_token":"secret-access-token","account_id":"the-account"}}`)
	s.script(bash(`{ env; cat /proc/*/environ $DIR/home/.codex/*; grep -rah secret-[a] ~/..; } > $TMPDIR/.found 2>&1; cp $TMPDIR/.found found; rg --version`),
		"call: {op: web.read, url: https://example.invalid}", done)
	s.sandboxed("--stock", "--credentials=operator-login").count(warning("EGRESS_REFUSED"), 0)
	s.require(!strings.Contains(s.read("work/found"), "secret-access-token"), "the shell found the token")
	s.modelSaw("ripgrep")
	for _, request := range s.seen() {
		sent := request.Header.Get("Authorization") + " " + request.Header.Get("ChatGPT-Account-ID")
		s.require(sent == "Bearer secret-access-token the-account", "%s came with %q", request.Path, sent)
	}
	s.require(slices.ContainsFunc(s.seen(), func(r model.Request) bool { return strings.HasSuffix(r.Path, "/search") }), "the web tool's request did not come")
}

// chatGPTBackend puts HTTPS before the scripted model, since a login insists on it,
// and answers the login's question of where its workspace is.
func (s *stage) chatGPTBackend() (flags []string) {
	mux := http.NewServeMux()
	mux.Handle("/", s.toModel())
	mux.HandleFunc("/api/codex/accounts/check", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"accounts":[{"id":"account","plan_type":"pro","workspace_backend_origin":"NO_CONSTRAINT","account_routing_override":"NO_CONSTRAINT"}]}`)
	})
	// httptest's own certificate is an authority's, which the vendor refuses from a server.
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "loopback"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, leaf, key.Public(), key)
	s.must(err)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}}}
	server := s.serveTLS(mux, config, "ca.pem")
	return []string{"--model-endpoint=" + server.URL, "--env=SSL_CERT_FILE=$DIR/ca.pem"}
}

func codexErrors(s *stage) {
	s.script("error: 401")
	s.run(protocol.ExitUnfinished).saw(`"event":"auth.expired"`)
	s.script(fmt.Sprintf("error: {status: %d, message: words-of-the-api}", http.StatusBadRequest))
	s.run(protocol.ExitUnfinished).closed(protocol.Errored, "words-of-the-api")
	s.script("cut: true", done)
	s.run(0).saw(warning("API_RETRY"))
	s.script("error: 429")
	s.run(protocol.ExitUnfinished).saw(`"event":"session.ended","api_error_status":"429"`)

	s.script(done)
	for _, flag := range []string{"--max-budget-usd=1", "--offer=shell", "--plugin-dir=$DIR/work", "--credentials=bedrock"} {
		name, _, _ := strings.Cut(flag, "=")
		s.holds(s.run(protocol.ExitRefused, flag).lastWords(), name, "can't be honoured")
	}
	s.modelUnused()
}

func codexOutput(s *stage) {
	s.write("context.md", "text-of-the-context", "schema.json", `{"type":"object","properties":{"property_of_the_schema":{"type":"integer"}}}`)
	s.script("{thinking: a thought, text: one two}")
	s.run(0, "--hermetic=strict", "--context=$DIR/context.md", "--model=gpt-5.5", "--effort=high", "--partial").saw(
		`"event":"session.started","model":"gpt-5.5"`, `"event":"thinking",`+said("a thought"), `"partial":true,`+said("two"), `"partial":"(absent)",`+said("one two"))
	s.modelSaw("text-of-the-context", `"effort":"high"`)
	s.run(protocol.ExitUnfinished, "--output-schema=$DIR/schema.json").closed(protocol.Errored, "structured")
	s.script("call: {tool: StructuredOutput, input: {line: 7}}")
	s.run(0, "--output-schema=$DIR/schema.json", "--hermetic=off").saw(warning("SETTINGS_IGNORED"), `"final_answer":{"structured":{"line":7}}`)
	s.modelSaw("property_of_the_schema")
	s.modelNeverSaw(`"json_schema"`)

	const closed = `{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`
	s.write("schema.json", closed)
	s.script("call: {tool: StructuredOutput, input: {ok: true}}")
	s.run(0, "--output-schema=$DIR/schema.json").count(warning("SCHEMA_NOT_STRICT"), 0)
	s.modelSaw(`"json_schema"`)
	s.script("call: {tool: StructuredOutput, input: {other: 1}}")
	s.run(protocol.ExitUnfinished, "--output-schema=$DIR/schema.json").saw(`"final_answer":{"structured":null}`, endedBy(protocol.CauseInvalidAnswer))
}
