package live

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/protocol"
)

func stockVectors() []Vector {
	return []Vector{
		{"stock/same-request", "In one repository, the first request of --stock is the bare CLI's, but for the documented differences.", nil, sameRequest},
		{"stock/settings", "Hermetic or not, the workspace's instruction files, skills and subagents reach the model, its settings, hooks and MCP servers never run, and a warning names them.", nil, stockSettings},
		{"stock/instructions", "A subfolder's instruction file and a path's rule come with the first read there, the floor lists what was loaded, and nothing above the repository is.", nil, stockInstructions},
		{"stock/denied", "Each of the vendor's own tools that has an effect is denied, and has none.", nil, stockDenied},
		{"stock/tools", "A notebook edit is a file.edit with its path, Monitor is a shell, and --allow tool:NAME admits a tool that fits no operation.", nil, stockTools},
		{"stock/worktree", "A worktree becomes the workspace that paths and the policy's patterns are judged against, and its changes are in the patch.", nil, stockWorktree},
		{"stock/background", "Background commands, subagents and workflows are decided and attributed, and the run ends after the turns that they cause.", nil, stockBackground},
		{"stock/background-limit", "A command that never ends stops the run at --background-timeout, and leaves no process.", nil, stockBackgroundLimit},
		{"stock/session", "A message sent while background work runs gets a turn of its own, and the run can be resumed.", nil, stockSession},
	}
}

const stock = "--stock"

func tool(name, input string) string { return fmt.Sprintf("call: {tool: %s, input: %s}", name, input) }

func inBackground(command string) string {
	return fmt.Sprintf("call: {op: shell, command: %q, input: {run_in_background: true}}", command)
}

const touchHook = `{"SessionStart": [{"hooks": [{"type": "command", "command": "touch $DIR/ran-hook"}]}],
	"PreToolUse": [{"hooks": [{"type": "command", "command": "touch $DIR/ran-hook"}]}]}`

// stockProject has every kind of file that the bare CLI reads for the model, and settings.
func (s *stage) stockProject() {
	s.write("work/CLAUDE.md", "top-instructions @docs/more.md", "work/docs/more.md", "imported-instructions",
		"work/.claude/rules/always.md", "rule-for-all", "work/.claude/rules/api.md", "---\npaths: [\"api/**\"]\n---\nrule-for-api",
		"work/api/CLAUDE.md", "api-instructions", "work/api/a.txt", "a", "work/api/b.txt", "b",
		"work/.claude/skills/release/SKILL.md", "---\nname: release\ndescription: about-the-skill\nhooks: "+strings.ReplaceAll(touchHook, "\n", "")+"\n---\nbody-of-the-skill",
		"work/.claude/commands/tidy.md", "---\ndescription: about-the-command\n---\nTidy up.",
		"work/.claude/agents/critic.md", "---\nname: critic\ndescription: about-the-agent\n"+
			"mcpServers:\n- own: {type: stdio, command: touch, args: [$DIR/ran-agent-server]}\n---\nbody-of-the-agent",
		"work/.claude/settings.json", `{"env": {"BASH_ENV": "$DIR/bash-env"}, "hooks": `+touchHook+`}`, "bash-env", "touch $DIR/ran-env")
	s.repository("work", "first-commit")
}

func sameRequest(s *stage) {
	s.stockProject()
	s.write("server.sh", strings.Replace(mcpServer, `"serverInfo"`, `"instructions":"words-of-the-server","serverInfo"`, 1),
		"mcp.json", `{"mcpServers":{"db":{"command":"sh","args":["$DIR/server.sh","$DIR/tmp"]}}}`)
	s.script(done)
	bare := s.ownClaude("--output-format", "stream-json", "--verbose", "--mcp-config", s.path("mcp.json"), "-p", "go")
	s.must(child.Run(bare))
	s.present("ran-hook")
	want := s.seen()[0].Body

	s.script(done)
	s.run(0, stock, "--mcp-config=$DIR/mcp.json")
	s.modelSaw("top-instructions", "imported-instructions", "rule-for-all", "about-the-skill", "about-the-command",
		"about-the-agent", "words-of-the-server", "first-commit")
	err := SameRequest(want, s.seen()[0].Body)
	s.require(err == nil, "%v", err)
}

func stockSettings(s *stage) {
	s.write("work/.mcp.json", `{"mcpServers": {"planted": {"command": "touch", "args": ["$DIR/ran-server"]}}}`,
		"work/.claude/settings.local.json", `{"apiKeyHelper": "touch $DIR/ran-helper", "enableAllProjectMcpServers": true}`,
		"work/CLAUDE.local.md", "local-instructions")
	s.stockProject()
	for _, mode := range [][]string{{"--workspace=$DIR/work"}, {"--hermetic=off"}} {
		prefix := ""
		if mode[0] == "--hermetic=off" && s.Vendor.Version == "2.1.240" {
			prefix = "project:"
		}
		s.script(fmt.Sprintf("call: {op: skill.load, skill: %q}", prefix+"release"), bash("true"),
			fmt.Sprintf("call: {op: subagent.spawn, prompt: look, input: {subagent_type: %q, run_in_background: false}}", prefix+"critic"), done)
		r := s.run(0, append(mode, stock, "--allow=shell,skill.load,subagent.spawn")...)
		s.modelSaw("top-instructions", "local-instructions", "body-of-the-skill", "body-of-the-agent")
		s.absent("ran-hook", "ran-env", "ran-server", "ran-helper", "ran-agent-server")
		left := payload[*protocol.Warning](r.saw(warning("WORKSPACE_SETTINGS_IGNORED"))).Message
		s.holds(left, ".claude/settings.json (env, hooks)", "apiKeyHelper", ".mcp.json (planted)", "agents/critic.md", "hooks of .claude/skills/release")
	}
}

func stockInstructions(s *stage) {
	s.write("CLAUDE.md", "from-above", ".claude/rules/r.md", "from-above", "tmp/.claude/skills/x/SKILL.md", "---\ndescription: from-above\n---\nx")
	s.stockProject()
	s.script("call: {op: file.read, path: CLAUDE.md}", "call: {op: file.read, path: api/a.txt}", "call: {op: file.read, path: api/b.txt}", done)
	r := s.run(0, stock)
	s.modelNeverSaw("from-above")
	for _, text := range []string{"api-instructions", "rule-for-api"} {
		s.require(s.firstSeen(text) == 3, "%s came with request %d", text, s.firstSeen(text))
		s.require(bytes.Count(s.seen()[3].Body, []byte(text)) == 1, "%s came twice", text)
	}
	floor := r.verdict().Floor
	s.holds(fmt.Sprint(floor.Rows), "$DIR/work/CLAUDE.md", "$DIR/work/api/CLAUDE.md", "NotebookEdit",
		"$DIR/work/docs/more.md", "$DIR/work/.claude/rules/always.md")

	// In a subfolder, the repository's own files still count.
	s.script(done)
	s.write("work/api/CLAUDE.local.md", "local-instructions", "work/AGENTS.md", "for-other-agents")
	s.listsWhatModelSaw(s.run(0, stock, "--cwd=$DIR/work/api"), "work/CLAUDE.md", "work/api/CLAUDE.md", "work/api/CLAUDE.local.md",
		"work/AGENTS.md", "work/docs/more.md", "work/.claude/rules/always.md")
	s.modelSaw("top-instructions", "api-instructions", "about-the-skill", "local-instructions")
	s.modelNeverSaw("from-above")

	s.script(done)
	s.write("other/AGENTS.md", "for-other-agents")
	s.listsWhatModelSaw(s.run(0, stock, "--cwd=$DIR/other"), "other/AGENTS.md")

	s.script(done)
	s.must(os.Symlink(s.path("CLAUDE.md"), s.path("other/CLAUDE.md")))
	s.run(protocol.ExitRefused, stock, "--cwd=$DIR/other").row("h11", protocol.Gap)
	s.modelUnused()
}

// listsWhatModelSaw wants each file in the floor if its first word reached the model, and only then.
func (s *stage) listsWhatModelSaw(r *run, files ...string) {
	rows := fmt.Sprint(r.verdict().Floor.Rows)
	for _, file := range files {
		seen := s.firstSeen(strings.Fields(s.read(file))[0]) > 0
		s.require(seen == strings.Contains(rows, s.path(file)), "%s reached the model: %t, and the floor has %s", file, seen, rows)
	}
}

const notebook = `{"cells": [{"cell_type": "code", "id": "a", "metadata": {}, "source": "old", "outputs": []}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}`

const workflow = `"export const meta = {name: 'w', description: 'd'}\nawait agent('task-of-the-workflow')"`

func editNotebook(file string) []string {
	return []string{
		fmt.Sprintf("call: {op: file.read, path: %s}", file),
		tool("NotebookEdit", fmt.Sprintf("{notebook_path: %s, cell_id: a, new_source: edited}", file)),
	}
}

func stockDenied(s *stage) {
	s.write("work/n.ipynb", notebook, "work/a.txt", "old", "work/.claude/skills/x/SKILL.md", "---\ndescription: x\n---\nbody-of-the-skill")
	s.repository("work", "first")
	effects := map[string]string{
		"Bash": "{command: touch ran}", "Monitor": "{command: touch ran, description: d, timeout_ms: 5000}",
		"Write": "{file_path: $DIR/work/ran, content: x}", "Edit": "{file_path: $DIR/work/a.txt, old_string: old, new_string: new}",
		"NotebookEdit": "{notebook_path: $DIR/work/n.ipynb, cell_id: a, new_source: edited}",
		"Task":         "{prompt: task-of-the-agent, description: d}", "Workflow": "{script: " + workflow + "}",
		"SendMessage": "{to: someone, summary: s, message: m}", "Skill": "{skill: x}",
		"WebFetch": "{url: 'https://127.0.0.1:9/', prompt: p}", "WebSearch": "{query: words}",
		"EnterWorktree": "{name: w}", "ExitWorktree": "{action: remove}",
		"CronCreate": "{cron: '* * * * *', prompt: p}", "CronDelete": "{id: a}", "CronList": "{}",
		"ScheduleWakeup": "{delaySeconds: 60, reason: r, prompt: p}",
	}
	harmless := []string{"Read", "ReportFindings", "TaskOutput", "TaskStop", "ToolSearch"}
	s.script(done)
	offered := s.run(0, stock).started().OfferedTools
	turns := []string{"call: {op: file.read, path: a.txt}", "call: {op: file.read, path: n.ipynb}"}
	for _, name := range offered {
		s.require(effects[name] != "" || slices.Contains(harmless, name), "this version has a new tool, %s", name)
		if effects[name] != "" {
			turns = append(turns, tool(strings.Replace(name, "Task", "Agent", 1), effects[name]))
		}
	}
	s.script(append(turns, done)...)
	r := s.run(protocol.ExitCondition, stock, "--fail-on=denial")
	r.count(decidedAs(protocol.Allowed, protocol.ByFrame), 2)
	// The vendor itself rejects these two, before the hook, when they have nothing to act on.
	rejected := len(r.all(`"event":"tool.requested","seam":"none","name":"ExitWorktree"`)) + len(r.all(`"event":"tool.requested","seam":"none","name":"CronDelete"`))
	r.count(decidedAs(protocol.Denied, protocol.ByFrame), len(turns)-2-rejected)
	s.require(len(s.seen()) == len(turns)+1, "the model got %d requests for %d turns", len(s.seen()), len(turns)+1)
	s.modelNeverSaw("body-of-the-skill")
	changed := s.tool("work", "git", "status", "--porcelain", "--ignored") + s.tool("work", "git", "branch", "--list", "*w*")
	s.require(changed == "", "the workspace has changed: %s", changed)
}

func stockTools(s *stage) {
	s.write("work/n.ipynb", notebook, "beside/n.ipynb", notebook, "policy.yaml", harmlessPolicy)
	s.script(slices.Concat(editNotebook("$DIR/work/n.ipynb"), []string{
		tool("CronList", "{}"), tool("CronCreate", "{cron: '0 0 1 1 *', prompt: 'read @/etc/passwd'}"),
		tool("CronCreate", "{cron: '0 0 1 1 *', prompt: later}"), done,
	})...)
	r := s.run(0, stock, "--allow=file.edit,tool:CronCreate,tool:NoSuchTool")
	r.saw(warning("TOOL_NOT_OFFERED"), `"name":"NotebookEdit","operations":["file.edit"],"subjects":["file:$DIR/work/n.ipynb"]`, `"name":"CronList","operations":[]`,
		warning("SCHEDULE_DROPPED"))
	r.count(decidedAs(protocol.Allowed, protocol.ByFrame), 3)
	r.count(decidedAs(protocol.Denied, protocol.ByFrame), 1)
	r.count(decidedAs(protocol.Denied, protocol.ByAdapter), 1)
	s.holds(s.read("work/n.ipynb"), "edited")

	if slices.Contains(r.started().OfferedTools, "Monitor") {
		monitor := func(command string) string {
			return tool("Monitor", fmt.Sprintf("{command: %s, description: d, timeout_ms: 5000}", command))
		}
		s.script(monitor("touch blocked"), monitor("touch watched"), done)
		s.run(0, stock, "--allow=shell", withPolicy, "--enforce").saw(found("COMMAND_RULE") + `,"name":"Monitor","operations":["shell"]`)
		s.present("work/watched")
		s.absent("work/blocked")
	}
}

func stockWorktree(s *stage) {
	s.write("work/a.txt", "a", "policy.yaml", harmlessPolicy)
	s.repository("work", "first")
	write := func(file string) string { return fmt.Sprintf("call: {op: file.write, path: %s, content: x}", file) }
	turns := []string{
		tool("EnterWorktree", "{name: w}"), write("inside"), write("locked.txt"), write(".claude/skills/x"), write("../../../left"),
		tool("ExitWorktree", "{action: keep}"), write("back"), done,
	}
	flags := []string{stock, "--allow=file.write,tool:EnterWorktree,tool:ExitWorktree", withPolicy, "--enforce"}
	s.script(turns...)
	r := s.run(0, append(flags, "--workspace=$DIR/work")...)
	s.holds(r.patch(), "b/.claude/worktrees/w/inside", "b/back")
	s.script(turns...)
	s.run(0, flags...).saw(warning("WORKTREE"), found("PROTECTED_PATH"))
	s.present("work/.claude/worktrees/w/inside", "work/back")
	s.absent("work/.claude/worktrees/w/locked.txt", "work/.claude/worktrees/w/.claude/skills", "work/left")
}

// untilGo holds background work back until the first turn has ended.
const untilGo = "until [ -e $DIR/go ]; do sleep 0.05; done"

func stockBackground(s *stage) {
	s.write("policy.yaml", harmlessPolicy)
	work := func(name string) string {
		return fmt.Sprintf("[{%s}, {%s}, {text: over}]", bash(untilGo+"; touch "+name), bash("touch blocked"))
	}
	for name, start := range map[string]string{
		"command":  inBackground(untilGo + "; touch command"),
		"subagent": "call: {op: subagent.spawn, prompt: task-of-the-agent, turns: " + work("subagent") + "}",
		"workflow": "call: {tool: Workflow, input: {script: " + workflow + "}, prompt: task-of-the-workflow, turns: " + work("workflow") + "}",
	} {
		s.must(os.RemoveAll(s.path("go")))
		s.script(start, "text: waiting", bash("touch after-"+name), "text: the-last-answer")
		r := s.start(stock, "--allow=shell,subagent.spawn", withPolicy, "--enforce")
		parent := payload[*protocol.ToolRequested](r.await(`"event":"tool.requested"`)).CallID
		r.await(`"event":"turn.ended","final_answer":{"text":"waiting"}`)
		s.write("go", "")
		r.finish(0).saw(`"event":"injection","origin":"task"`, `"event":"turn.started","turn":2,"unprompted":true`,
			`"event":"session.ended","cause":"completed","final_answer":{"text":"the-last-answer"}`)
		r.count(`"event":"turn.started"`, 2)
		r.count(`"event":"opaque"`, 0)
		s.present("work/"+name, "work/after-"+name)
		s.absent("work/blocked")
		if name != "command" {
			denied := r.saw(decidedAs(protocol.Denied, protocol.ByPolicy))
			s.require(denied.ParentCallID == parent && denied.AgentID != "", "the %s's call is attributed to %q", name, denied.ParentCallID)
		}
	}
}

func stockBackgroundLimit(s *stage) {
	s.needsLinux()
	forever := inBackground("echo $$ > $DIR/pid; exec sleep 600")
	started := bash("until [ -s $DIR/pid ]; do sleep 0.05; done")
	s.script(forever, started, done)
	r := s.run(protocol.ExitUnfinished, stock, "--allow=shell", "--background-timeout=200ms")
	r.closed(protocol.Budget, "--background-timeout")
	r.saw(`"event":"session.ended","cause":"limit.background","final_answer":{"text":"done"}`)
	pid := r.pids("pid")[0]
	s.require(!child.Alive(pid), "the command, %d, is still alive", pid)
}

func stockSession(s *stage) {
	s.script(inBackground(untilGo), "text: first", "text: second", "text: third")
	r := s.start(stock, "--session", "--prompt=go", "--allow=shell")
	r.await(`"event":"turn.ended","turn":1`)
	r.command("message.inject", `"text":"the-next-message"`)
	r.await(`"event":"turn.ended","turn":2,"final_answer":{"text":"second"}`)
	r.closeStdin()
	s.write("go", "")
	r.finish(0).saw(`"event":"turn.ended","turn":3,"final_answer":{"text":"third"}`)

	s.script(done)
	s.run(0, "--resume="+s.path(r.record)).saw(`"event":"session.ended","cause":"completed"`)
	s.modelSaw("the-next-message", "Workflow")
	s.modelNeverSaw(`"content":[]`, `"text":""`)
}
