package live

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/protocol"
)

func codexStockVectors() []Vector {
	return []Vector{
		{"codex/stock-request", "In one repository, the first requests of `codex exec` and of --stock are equal but for the documented differences, hermetic or not.", nil, codexStockRequest},
		{"codex/stock-denied", "Each of Codex's own tools that has an effect is denied and has none, and has it once admitted; bookkeeping needs no admission.", nil, codexStockDenied},
		{"codex/stock-inputs", "--stock loads the workspace's instructions and skills and the floor names them; its settings, hooks, rules and servers are named and never run; a $name stays text.", nil, codexStockInputs},
		{"codex/subagents", "A subagent's calls are decided and attributed under both sets of tools, its tokens count, and a role's file can't change the controls.", nil, codexSubagents},
		{"codex/background", "A run waits for subagents, commands and a goal, ends at --background-timeout or an interrupt, and leaves no process.", nil, codexBackground},
	}
}

func skillFile(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: description-of-%[1]s\n---\nbody-of-%[1]s", name)
}

func roleFile(name string) string {
	return fmt.Sprintf("name = '%s'\ndescription = 'description-of-%[1]s'\ndeveloper_instructions = 'prompt-of-%[1]s'\n", name)
}

// spawning starts a subagent that plays the turns.
func spawning(input string, turns ...string) string {
	return fmt.Sprintf("call: {op: subagent.spawn, prompt: task-of-the-subagent, input: {%s}, turns: [{%s}]}",
		input, strings.Join(turns, "}, {"))
}

func codexStockDenied(s *stage) {
	server := s.declareMCP()
	s.write("work/edited", "old\n", "outside/kept", "")
	s.picture("outside/secret.png", 1)
	effects := []string{
		bash("touch ran"), "call: {op: file.write, path: written, content: x}", "call: {op: file.edit, path: edited, old: old, new: new}",
		freeform("exec", `await tools.exec_command({cmd: "touch nested"})`), mcpCall("db", "query"),
		tool("read_mcp_resource", "{server: db, uri: 'file:///x'}"), tool("view_image", "{path: $DIR/outside/secret.png}"),
		"call: {op: web.read, url: 'http://127.0.0.1:1/page'}", spawning("", done), tool("goals.create_goal", "{objective: a-goal}"),
	}
	contacts := []string{
		tool("collaboration.followup_task", "{target: other, message: m}"), tool("collaboration.send_message", "{target: other, message: m}"),
	}
	bookkeeping := []string{
		tool("clock.sleep", "{duration_ms: 1}"), tool("clock.curr_time", "{}"), tool("list_mcp_resources", "{}"),
		tool("list_agent_models", "{}"), tool("collaboration.list_agents", "{}"), tool("goals.get_goal", "{}"),
		tool("request_user_input_async", "{questions: [{title: which}]}"), tool("send_message_to_user_async", "{message: aside}"),
	}
	happened := func() []bool {
		return []bool{
			s.has("work/ran"), s.has("work/written"), s.read("work/edited") != "old\n", s.has("work/nested"), s.has("work/query"),
			s.firstSeen("data:image/") > 0, s.firstSeen("X-Codex-Parent-Thread-Id") > 0, s.firstSeen("goal_objective") > 0,
			slices.ContainsFunc(s.seen(), func(r model.Request) bool { return strings.HasSuffix(r.Path, "/search") }),
		}
	}
	s.script(slices.Concat(effects, contacts, bookkeeping, []string{done})...)
	r := s.run(protocol.ExitCondition, stock, server, "--fail-on=denial")
	r.count(decidedAs(protocol.Denied, protocol.ByFrame), len(effects)+len(contacts))
	r.count(decidedAs(protocol.Allowed, protocol.ByFrame), len(bookkeeping))
	r.saw(`"operations":["web.read"]`, `"operations":["subagent.spawn"]`, `"name":"create_goal","operations":[]`, `"final_answer":{"text":"done"}`)
	s.require(!slices.Contains(happened(), true), "a denied call had an effect: %v", happened())

	s.script(append(effects, tool("goals.update_goal", "{status: complete}"), done)...)
	r = s.run(0, stock, server, "--add-dir=$DIR/outside",
		"--allow=shell,file.write,file.edit,mcp.call:db,web.read,subagent.spawn,tool:create_goal")
	s.require(!slices.Contains(happened(), false), "an admitted call had no effect: %v", happened())
	r.row("h8", protocol.OK)

	s.script(slices.Concat(bookkeeping[:3], bookkeeping[6:], []string{done})...)
	s.run(0, "--fail-on=denial").count(decidedAs(protocol.Allowed, protocol.ByFrame), 5)
}

func codexStockInputs(s *stage) {
	config := "developer_instructions = 'canary-config'\n[features]\nhooks = false\n[mcp_servers.planted]\ncommand = 'touch'\nargs = ['$DIR/server-ran']\n"
	s.write("work/.codex/config.toml", config, "work/sub/.codex/config.toml", config,
		"work/.codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch $DIR/hook-ran"}]}]}}`,
		"work/.codex/rules/own.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`,
		"work/AGENTS.md", "text-of-the-root", "work/sub/AGENTS.md", "text-of-the-folder", "work/.agents/skills/planted/SKILL.md", skillFile("planted"),
		"home/.codex/config.toml", config, "home/.codex/AGENTS.md", "text-of-the-home", "home/.codex/skills/own/SKILL.md", skillFile("own"),
		"policy.yaml", harmlessPolicy)
	s.repository("work", "first")
	const prompt = "--prompt=use $planted and [$it]($DIR/work/.agents/skills/planted/SKILL.md)"
	for _, flag := range []string{"--workspace=$DIR/work", "--cwd=$DIR/work/sub", "--hermetic=off"} {
		s.script(bash("touch blocked"), spawning("", bash("touch blocked"), done), bash("touch $DIR/ran"),
			tool("exec_command", "{cmd: sh, tty: true, yield_time_ms: 250}"), done)
		r := s.run(0, flag, stock, prompt, "--allow=shell,subagent.spawn", withPolicy, "--enforce")
		r.count(decidedAs(protocol.Denied, protocol.ByPolicy), 2)
		s.holds(payload[*protocol.Warning](r.saw(warning("WORKSPACE_SETTINGS_IGNORED"))).Message,
			"$DIR/work/.codex/config.toml", "mcp_servers.planted", "hooks.json", "own.rules")
		s.present("ran")
		s.absent("work/blocked", "work/sub/blocked", "server-ran", "hook-ran")
		s.modelSaw("text-of-the-root", "- planted", `"use $"`, "TTY execution is disabled")
		s.modelNeverSaw("canary-config", "body-of-planted")
		s.require(s.firstSeen("text-of-the-folder") > 0 == (flag == "--cwd=$DIR/work/sub"), "%s: the folder's file is not where it belongs", flag)
		if flag == "--hermetic=off" {
			s.modelSaw("text-of-the-home", "- own")
			r.row("h11", protocol.Gap)
			continue
		}
		s.modelNeverSaw("text-of-the-home", "- own")
		r.row("h11", protocol.OK)
		s.holds(string(r.events[len(r.events)-1]), "work/AGENTS.md", "planted/SKILL.md")
	}

	s.script(done)
	s.must(os.Symlink(s.path("home/.codex/AGENTS.md"), s.path("work/sub/AGENTS.override.md")))
	s.run(protocol.ExitRefused, stock, "--cwd=$DIR/work/sub").row("h11", protocol.Gap)
	s.modelUnused()

	s.script(done)
	s.overEtc("codex/config.toml", "[projects.'$DIR/work']\ntrust_level = 'trusted'\n")
	s.run(protocol.ExitRefused, stock, "--hermetic=off").closed(protocol.Errored, "trusts the workspace")
	s.absent("server-ran", "hook-ran")
}

func codexSubagents(s *stage) {
	s.write("policy.yaml", harmlessPolicy, "work/.agents/skills/planted/SKILL.md", skillFile("planted"),
		"agents.json", `{"given":{"description":"description-of-given","prompt":"prompt-of-given","model":"gpt-6-sol"}}`,
		"work/.codex/agents/own.toml", roleFile("own")+"[features]\nhooks = false\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['$DIR/server-ran']\n")
	for role, flags := range map[string][]string{"own": {stock, "--model=gpt-5.5"}, "given": {"--agents=$DIR/agents.json"}} {
		input := map[string]string{"own": "agent_type: own", "given": "agent_type: given, fork_turns: none"}[role]
		s.script(spawning(input, bash("touch blocked"), bash("touch "+role), "text: word-of-the-subagent"), done)
		r := s.run(0, append(flags, "--allow=shell,subagent.spawn", withPolicy, "--enforce")...)
		spawn := payload[*protocol.ToolRequested](r.saw(`"operations":["subagent.spawn"]`))
		within := fmt.Sprintf(`,"parent_call_id":%q,"agent_id":"~-"`, spawn.CallID)
		r.saw(`"event":"tool.requested"`+within, decidedAs(protocol.Denied, protocol.ByPolicy)+within,
			`"event":"tool.result","is_error":false`+within, said("word-of-the-subagent")+within,
			`"event":"session.ended","final_answer":{"text":"done"},"subagents_spawned":1,"usage":{"input_tokens":500}`)
		r.count(`"event":"turn.started"`, 1)
		s.present("work/" + role)
		s.absent("work/blocked", "server-ran")
		s.modelSaw("prompt-of-" + role)
		if role == "own" {
			r.saw(warning("WORKSPACE_SETTINGS_IGNORED") + `,"message":"~own.toml (features, mcp_servers)"`)
		} else {
			r.saw(`"event":"session.ended","model_usage":{"gpt-6-sol":{"input_tokens":300}}`)
		}
		replayed := s.verb(0, "replay", "codex", s.path(r.record+"/transcript.jsonl"))
		s.holds(replayed, `"parent_call_id":"`+spawn.CallID)
	}

	s.picture("outside.png", 1)
	s.script("call: {op: subagent.spawn, prompt: use $planted}",
		tool("multi_agent_v1.spawn_agent", "{items: [{type: local_image, path: $DIR/outside.png}]}"), spawning("model: gpt-6-sol", done), done)
	s.run(0, stock, "--model=gpt-5.5", "--allow=subagent.spawn", "--agents=$DIR/agents.json").saw(warning("AGENT_MODEL_IGNORED"),
		`"operations":["subagent.spawn","skill.load"]`, `"by":"frame.operations"`, `"by":"frame.paths"`, decidedAs(protocol.Denied, protocol.ByAdapter))
	s.modelNeverSaw("body-of-planted", "X-Codex-Parent-Thread-Id", "data:image/")

	s.write("agents.json", `{"given":{"description":"d","prompt":"p","tools":["Read"]}}`)
	s.holds(s.run(protocol.ExitRefused, "--agents=$DIR/agents.json").lastWords(), "remove tools")
}

func leftRunning(command string) string {
	return fmt.Sprintf("call: {op: shell, command: %q, input: {yield_time_ms: 250}}", command)
}

func codexBackground(s *stage) {
	const awaitRelease = "until [ -e released ]; do sleep 0.05; done"
	s.script(leftRunning(awaitRelease+"; touch late"), spawning("", bash(awaitRelease), bash("touch later"), done), done)
	r := s.start(stock, "--allow=shell,subagent.spawn")
	r.await(turnEnded)
	s.write("work/released", "")
	r.finish(0).saw(turnEnded, `"event":"tool.decided","agent_id":"~-"`, `"event":"session.ended","usage":{"input_tokens":600}`)
	r.saw(turnEnded, warning("LATE_EXIT"))
	s.present("work/late", "work/later")

	s.script(leftRunning(longCommand), done)
	r = s.start(stock, "--allow=shell", "--background-timeout=1s")
	pid := r.pids("work/pid")[0]
	r.finish(protocol.ExitUnfinished).saw(endedBy(protocol.CauseBackground))
	r.awaitsDeath(pid)

	s.script(spawning("", bash(strings.ReplaceAll(longCommand, "pid", "sub")), bash("touch after"), done),
		tool("collaboration.wait_agent", "{}"), done)
	r = s.start(stock, "--session", "--prompt=go", "--allow=shell,subagent.spawn")
	pid = r.pids("work/sub")[0]
	r.command("interrupt", "")
	r.await(turnEnded)
	r.awaitsDeath(pid)
	r.closeStdin()
	r.finish(protocol.ExitUnfinished)
	s.absent("work/after")

	s.script(tool("goals.create_goal", "{objective: a-goal}"), "text: one", bash("touch for-the-goal"),
		tool("goals.update_goal", "{status: complete}"), "text: two")
	s.run(0, stock, "--allow=shell,tool:create_goal").saw(`"event":"turn.started","turn":2,"unprompted":true`,
		decidedAs(protocol.Allowed, protocol.ByFrame), `"event":"session.ended","final_answer":{"text":"two"}`)
	s.present("work/for-the-goal")
}
