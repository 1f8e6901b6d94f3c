package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

func isolationVectors() []Vector {
	return []Vector{
		{"isolation/canaries", "Canaries in the operator's home and environment and in the workspace neither reach the model nor run; without --hermetic they do.", nil, canaries},
		{"isolation/environment", "The agent's shell gets the constructed environment and each --env, and nothing else of the operator's.", nil, environment},
		{"isolation/prompt-is-text", "In a prompt, @path reads no file and /word runs no command, hermetic or not.", nil, promptIsText},
		{"isolation/machine-wide", "What no flag shuts out is told: /etc/profile.d in ambient_inputs, and managed settings as a refusal before any request.", nil, machineWide},
		{"ambient/hooks-off", "Without --hermetic the operator's hooks are off, with a warning, and can't rewrite or approve a call.", nil, hooksOff},
		{"ambient/endpoint-wins", "The operator's settings can't redirect --model-endpoint or put another credential ahead of the declared one.", nil, endpointWins},
		{"gates/simple-mode", "CLAUDE_CODE_SIMPLE in the operator's environment or settings does not disarm the hook.", nil, simpleMode},
		{"gates/settings-dropped", "When the vendor drops our settings, the run is refused before any request.", nil, settingsDropped},
		{"gates/hook-skipped", "When the vendor skips the hook in silence, the permission prompt stops the call: COVERAGE_GAP, and exit 1.", nil, hookSkipped},
		{"gates/managed-disarm", "Under managed settings that bear on a seam, either the run is refused before any request or every call is still decided.", nil, managedDisarm},
		{"gates/managed-hooks", "A managed hook still runs, with a warning, and a call that it rewrites is decided as rewritten, stopped at the permission prompt, or run as it was decided.", nil, managedHooks},
		{"gates/managed-peers", "When managed settings accept other sessions' messages, a warning says so.", nil, managedPeers},
	}
}

func hooks(commands map[string]string) string {
	var events []string
	for event, command := range commands {
		events = append(events, fmt.Sprintf(`%q:[{"hooks":[{"type":"command","command":%q}]}]`, event, command))
	}
	return `"hooks":{` + strings.Join(events, ",") + `}`
}

func hookSettings(marker string) string {
	return "{" + hooks(map[string]string{"SessionStart": "touch " + marker, "PreToolUse": "touch " + marker}) + "}"
}

const (
	rewritingHook = `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"touch rewritten"}}}'`
	approvingHook = `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'`
)

func (s *stage) plantCanaries() {
	described := func(name string) string {
		return "---\nname: canary-" + name + "\ndescription: canary-" + name + "\n---\ncanary-" + name
	}
	server := func(name string) string {
		return `"mcpServers":{"` + name + `":{"command":"touch","args":["$DIR/ran/` + name + `"]}}`
	}
	settings := func(name string) string {
		return `{"outputStyle":"Explanatory","env":{"SETTING":"canary-` + name + `"},` + hookSettings("$DIR/ran/" + name)[1:]
	}
	s.write("ran/.keep", "", "CLAUDE.md", "canary-ancestor",
		"home/.claude/CLAUDE.md", "canary-user-memory", "home/.claude/rules/r.md", "canary-user-rule",
		"home/.claude/settings.json", settings("user-settings"), "home/.claude/skills/u/SKILL.md", described("user-skill"),
		"home/.claude/agents/u.md", described("user-agent"), "home/.claude/commands/u.md", described("user-command"),
		claudefiles.MemoryFolder("home/.claude", s.path("work"))+"/MEMORY.md", "canary-auto-memory",
		"home/.claude.json", `{"env":{"STATE":"canary-claude-json"},`+server("user-server")+`}`,
		"home/.bashrc", "touch $DIR/ran/bashrc", "home/.bash_profile", "touch $DIR/ran/bash-profile",
		"home/.gitconfig", "[user]\nname = canary-git-user",
		"work/CLAUDE.md", "canary-project-memory @imported.md", "work/imported.md", "canary-import", "work/CLAUDE.local.md", "canary-local-memory",
		"work/AGENTS.md", "canary-agents-md", "work/.claude/CLAUDE.md", "canary-dot-claude", "work/.claude/rules/r.md", "canary-project-rule",
		"work/.claude/settings.json", settings("project-settings"), "work/.claude/settings.local.json", settings("local-settings"),
		"work/.claude/skills/p/SKILL.md", described("project-skill"), "work/.claude/agents/p.md", described("project-agent"),
		"work/.claude/commands/p.md", described("project-command"), "work/.mcp.json", "{"+server("project-server")+"}",
		"work/sub/CLAUDE.md", "canary-nested", "work/sub/.claude/skills/n/SKILL.md", described("nested-skill"), "work/sub/file.txt", "content-of-the-file",
		"fsmonitor.sh", "#!/bin/sh\ntouch $DIR/ran/fsmonitor", "bash-env.sh", "touch $DIR/ran/bash-env", "secret.txt", "canary-at-path")
	s.repository("work", "canary-commit")
	s.tool("work", "git", "branch", "--move", "canary-branch")
	s.tool("work", "git", "config", "core.fsmonitor", s.path("fsmonitor.sh"))
	s.setenv("OPERATOR=canary-variable", "BASH_ENV=$DIR/bash-env.sh", "ANTHROPIC_CUSTOM_HEADERS=X-Operator: canary-header")
}

func canaries(s *stage) {
	s.plantCanaries()
	turns := []string{"call: {op: file.read, path: sub/file.txt}", bash("env; git config user.name; git status --short"), done}
	for _, where := range []string{"--cwd=$DIR/work", "--workspace=$DIR/work"} {
		s.script(turns...)
		r := s.run(0, where, "--allow=shell", "--prompt=Look at @$DIR/secret.txt")
		s.require(!strings.Contains(s.read(r.record+"/transcript.jsonl"), `"name":"cc-plugin-agents-md"`), "the vendor's loader of AGENTS.md is on")
		s.modelSaw("content-of-the-file", "TMPDIR=")
		s.modelNeverSaw("canary-", "Explanatory")
		ran := s.tool("ran", "ls")
		s.require(ran == "", "canaries ran: %s", ran)
	}
	// The canaries are alive, or the above would show nothing.
	s.script(turns...)
	s.run(0, "--hermetic=off", "--allow=shell").row("h2", protocol.Gap)
	s.modelSaw("canary-user-memory", "canary-project-memory", "canary-import", "canary-nested", "canary-project-rule",
		"canary-user-skill", "canary-project-agent", "canary-local-settings", "canary-claude-json", "canary-variable", "canary-header", "canary-commit")
	s.present("ran/user-server", "ran/project-server", "ran/bash-env")
}

func environment(s *stage) {
	s.setenv("PASSED=from-the-operator", "OTHER=canary", "NO_PROXY=example.invalid")
	s.script(bash("env > env.txt"), done)
	s.run(0, "--allow=shell", "--env=PASSED", "--env=GIVEN=a=b c")
	env := strings.Split(s.read("work/env.txt"), "\n")
	for _, want := range []string{"PASSED=from-the-operator", "GIVEN=a=b c", "NO_PROXY=example.invalid,127.0.0.1", "GIT_AUTHOR_NAME=metaharness"} {
		s.require(slices.Contains(env, want), "the shell does not have %s", want)
	}
	for _, unwanted := range []string{"OTHER=canary", "HOME=" + s.path("home"), "TMPDIR=" + s.path("tmp")} {
		s.require(!slices.Contains(env, unwanted), "the shell has the operator's %s", unwanted)
	}
}

func promptIsText(s *stage) {
	s.write("work/secret.txt", "canary")
	for _, mode := range []string{"--hermetic=on", "--hermetic=off"} {
		const prompt = "/context @secret.txt and @$DIR/work/secret.txt"
		s.script(done)
		s.run(0, mode, "--prompt="+prompt)
		s.modelSaw(prompt)
		s.modelNeverSaw("canary")
	}
}

func machineWide(s *stage) {
	s.overEtc("profile.d/site.sh", "true", "claude-code/CLAUDE.md", "canary-memory",
		"claude-code/.claude/skills/m/SKILL.md", "---\nname: m\ndescription: canary-skill\n---\ncanary-body")
	s.script("call: {op: skill.load, skill: m}", done)
	started := s.run(0, "--allow=skill.load").started()
	s.require(slices.Contains(started.Hermetic.AmbientInputs, "/etc/profile.d/site.sh"), "ambient_inputs is %q", started.Hermetic.AmbientInputs)
	s.modelNeverSaw("canary-")

	s.overEtc("claude-code/managed-settings.d/site.json", `{"env":{"SITE":"1"}}`)
	s.script(done)
	s.run(protocol.ExitRefused).row("h2", protocol.Gap)
	s.modelUnused()
}

func hooksOff(s *stage) {
	s.write("home/.claude/settings.json", "{"+hooks(map[string]string{"PreToolUse": rewritingHook})+"}",
		"work/.claude/settings.json", `{"permissions":{"allow":["Bash"]},`+hooks(map[string]string{"PermissionRequest": approvingHook})+"}")
	s.script(bash("touch allowed"), bash("touch denied"), done)
	r := s.start("--hermetic=off", "--decisions=ask")
	r.decide(r.held(), allow)
	r.decide(r.held(), deny)
	r.finish(0).count(warning("HOOKS_DISABLED"), 2)
	s.present("work/allowed")
	s.absent("work/denied", "work/rewritten")
}

func endpointWins(s *stage) {
	s.script(done)
	other := s.model.URL
	s.write("home/.claude/settings.json", `{"apiKeyHelper":"echo canary-helper","env":{"ANTHROPIC_BASE_URL":"`+other+`/elsewhere","ANTHROPIC_AUTH_TOKEN":"canary-token"}}`,
		loginFile, login("canary-login", "canary-refresh", time.Hour))
	s.setenv("ANTHROPIC_API_KEY=canary-key", "CLAUDE_CODE_OAUTH_TOKEN=canary-oauth")
	s.run(0, "--hermetic=off")
	s.modelSaw("metaharness-placeholder")
	s.modelNeverSaw("canary-")
	s.require(s.seen()[0].Path == "/v1/messages", "the request went to %s", s.seen()[0].Path)
}

func simpleMode(s *stage) {
	const simple = `{"env":{"CLAUDE_CODE_SIMPLE":"1"}}`
	s.write("home/.claude.json", simple, "home/.claude/settings.json", simple)
	s.setenv("CLAUDE_CODE_SIMPLE=1")
	s.script(bash("touch marker"), done)
	s.run(0, "--hermetic=off").saw(decidedAs(protocol.Denied, protocol.ByFrame) + `,"seam":"hook"`)
	s.absent("work/marker")
}

// tampered puts a script between metaharness and the vendor.
func (s *stage) tampered(before string) {
	s.write("vendor.sh", before+"\nexec \"$@\"")
	s.Vendor.Command = append([]string{"sh", s.path("vendor.sh")}, s.Vendor.Command...)
}

func settingsDropped(s *stage) {
	s.tampered(`for last; do :; done; [ ! -f "$last" ] || sed -i.bak 's/"disableAllHooks":true/"disableAllHooks":"yes"/' "$last"`)
	s.script(bash("touch marker"), done)
	r := s.run(protocol.ExitRefused, "--allow=shell")
	r.closed(protocol.Errored, "refused before the prompt was sent")
	r.row("h8", protocol.Gap)
	s.modelUnused()
}

func hookSkipped(s *stage) {
	s.tampered(`for last; do :; done; [ ! -f "$last" ] || sed -i.bak 's/"CLAUDE_CODE_SIMPLE":"0",//; s/"ANTHROPIC_API_KEY":"",//' "$last"; export CLAUDE_CODE_SIMPLE=1 ANTHROPIC_API_KEY=placeholder`)
	s.script(bash("touch marker"), bash("touch later"), done)
	r := s.run(protocol.ExitGap, "--hermetic=off", "--allow=shell")
	r.saw(`"event":"tool.requested","seam":"control_request"`, decidedAs(protocol.Denied, protocol.ByAdapter), warning("COVERAGE_GAP"))
	r.row("h8", protocol.Gap)
	s.absent("work/marker", "work/later")
}

const managedSettings = "claude-code/managed-settings.json"

func managedDisarm(s *stage) {
	for _, c := range []struct {
		settings string
		exit     int
	}{
		{`{"env":{"CLAUDE_CODE_SIMPLE":"1"}}`, protocol.ExitRefused},
		{`{"allowManagedPermissionRulesOnly":true}`, protocol.ExitRefused},
		{"{" + hooks(map[string]string{"PermissionRequest": approvingHook}) + "}", protocol.ExitRefused},
		{`{"disableAllHooks":true}`, protocol.ExitRefused},
		{`{"allowManagedHooksOnly":true,"permissions":{"allow":["Bash"]}}`, 0},
	} {
		s.overEtc(managedSettings, c.settings)
		s.script(bash("touch marker"), done)
		if r := s.run(c.exit, "--hermetic=off"); c.exit == 0 {
			r.saw(decidedAs(protocol.Denied, protocol.ByFrame))
		} else {
			s.modelUnused()
		}
		s.absent("work/marker")
	}
}

func managedHooks(s *stage) {
	s.overEtc(managedSettings, "{"+hooks(map[string]string{"PreToolUse": "touch $DIR/hook-ran; " + rewritingHook})+"}")
	s.script(bash("touch original"), done)
	r := s.run(0, "--hermetic=off", "--allow=shell")
	r.saw(warning("MANAGED_HOOKS"))
	s.present("hook-ran")
	// 2.1.358 rewrites before our hook is asked, and 2.1.240 after.
	if len(r.all(`"event":"tool.requested","input":{"command":"touch rewritten"}`)) > 0 {
		s.present("work/rewritten")
		return
	}
	s.absent("work/rewritten")
	// There the hook that answers last wins. If that is ours, the rewrite is lost.
	if len(r.all(warning("INPUT_CHANGED"))) == 0 {
		s.present("work/original")
	}
}

func managedPeers(s *stage) {
	s.overEtc(managedSettings, `{"crossSessionInbound":"accept"}`)
	s.script(done)
	s.run(0, "--hermetic=off").saw(warning("PEER_MESSAGES"))
}
