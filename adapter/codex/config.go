package codex

import (
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
)

// commonConfig switches off what would act with no hook to see it (live: codex/ambient).
// Without a terminal, nothing can be typed into an allowed shell.
const commonConfig = `check_for_update_on_startup = false
cli_auth_credentials_store = "ephemeral"
analytics.enabled = false
features.plugins = false
features.apps = false
features.image_generation = false
features.shell_snapshot = false
features.skill_mcp_dependency_install = false
features.unified_exec_tty = false
features.unbounded_connection_retries = false
shell_environment_policy.ignore_default_excludes = true
`

// narrowConfig leaves a run without --stock only the tools and inputs that were declared.
const narrowConfig = `web_search = "disabled"
skills.include_instructions = false
skills.bundled.enabled = false
tools.update_plan.enabled = true
features.goals = false
`

// stockConfig gives every model the web tool that the hook sees. Some would otherwise
// get a search that the provider runs by itself (live: codex/stock-request).
const stockConfig = `features.standalone_web_search = true
suppress_unstable_features_warning = true
`

// The hook outlasts any decision time-out, so that the deadline is ours.
type hookDefinition struct {
	Type      string `json:"type" toml:"type"`
	Command   string `json:"command" toml:"command"`
	Timeout   int    `json:"timeout" toml:"timeout"`
	OnFailure string `json:"onFailure" toml:"onFailure"`
}

type table = map[string]any

func codexHome(scratch adapter.Scratch) string { return path.Join(scratch.Home, ".codex") }

func configFile(plan *adapter.LaunchPlan) string {
	return path.Join(codexHome(plan.Scratch), "config.toml")
}

// readsAgentsFiles reports whether a run loads the workspace's AGENTS.md files. Codex
// loads none from a workspace that is marked untrusted, so such a run can't mark it.
func readsAgentsFiles(plan *adapter.LaunchPlan) bool {
	return plan.Stock || !adapter.Spec{Hermetic: plan.Hermetic.Mode}.IsHermetic()
}

// switches are the lines of the configuration that depend only on the kind of run.
func (l *launch) switches() string {
	lines := commonConfig + narrowConfig
	if l.spec.Stock {
		lines = commonConfig + stockConfig
	}
	if !l.spec.Stock && l.spec.Agents == nil {
		lines += "agents.enabled = false\n"
	}
	if !l.spec.Stock || l.hermetic {
		lines += "allow_login_shell = false\n" // it would read the machine's profile, which resets PATH
	}
	if !readsAgentsFiles(l.plan) {
		lines += "project_doc_max_bytes = 0\n"
	}
	return lines
}

func (l *launch) planHook() {
	hook := hookDefinition{"command", shell.Join(l.host.HookCommand), 172800, "block"}
	l.config["hooks"] = table{"PreToolUse": []table{{"hooks": []hookDefinition{hook}}}}
	l.plan.Hook, l.plan.HookLines = encode(hook), true
	if readsAgentsFiles(l.plan) {
		return // the handshake keeps the workspace from being trusted
	}
	// Left alone, Codex trusts the workspace, whose own configuration can then switch hooks off.
	projects := table{}
	for dir := l.host.Workdir.Path; len(dir) > 1; dir = path.Dir(dir) {
		projects[dir] = table{"trust_level": "untrusted"}
	}
	l.config["projects"] = projects
}

func (l *launch) writeConfig() error {
	whole, err := toml.Marshal(l.config)
	content := []byte(l.switches() + string(whole))
	l.plan.Copies = append(l.plan.Copies, adapter.Copy{To: configFile(l.plan), Content: content})
	delete(l.config, "mcp_servers")    // a server's variables may be secrets, and the plan is printed
	shown, _ := toml.Marshal(l.config) // a part of the whole
	l.plan.Settings = encode(strings.FieldsFunc(l.switches()+string(shown), func(r rune) bool { return r == '\n' }))
	return err
}
