package codex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

const systemDir = "/etc/codex"

// fixedConfig switches off what no hook sees, and every input that was not declared
// (live: codex/ambient). Without a terminal, nothing can be typed into an allowed shell.
const fixedConfig = `web_search = "disabled"
project_doc_max_bytes = 0
allow_login_shell = false
check_for_update_on_startup = false
cli_auth_credentials_store = "ephemeral"
analytics.enabled = false
agents.enabled = false
skills.include_instructions = false
skills.bundled.enabled = false
tools.update_plan.enabled = true
features.plugins = false
features.apps = false
features.goals = false
features.image_generation = false
features.shell_snapshot = false
features.unified_exec_tty = false
features.unbounded_connection_retries = false
shell_environment_policy.ignore_default_excludes = true
`

// The hook outlasts any decision time-out, so that the deadline is ours.
type hookDefinition struct {
	Type      string `json:"type" toml:"type"`
	Command   string `json:"command" toml:"command"`
	Timeout   int    `json:"timeout" toml:"timeout"`
	OnFailure string `json:"onFailure" toml:"onFailure"`
}

var efforts = []string{"minimal", "low", "medium", "high", "xhigh", "max"}

type table = map[string]any

// A launch is a plan under construction.
type launch struct {
	spec     adapter.Spec
	host     adapter.Host
	hermetic bool
	plan     *adapter.LaunchPlan
	config   table // what follows fixedConfig
}

// Survey implements [adapter.Adapter].
func (Adapter) Survey(spec adapter.Spec, host adapter.Host) []adapter.Lookup {
	lookups := []adapter.Lookup{{Dir: systemDir, Pattern: "**"}, {Dir: "/etc", Pattern: "gitconfig"}}
	if spec.Credentials != adapter.NoCredential {
		lookups = append(lookups, adapter.Lookup{Dir: operatorsHome(host), Pattern: loginName})
	}
	return lookups
}

func operatorsHome(host adapter.Host) string {
	if home := host.Getenv("HOME"); home != "" {
		return cmp.Or(host.Getenv("CODEX_HOME"), path.Join(home, ".codex"))
	}
	return host.Getenv("CODEX_HOME")
}

// PlanLaunch implements [adapter.Adapter].
func (Adapter) PlanLaunch(spec adapter.Spec, host adapter.Host) (*adapter.LaunchPlan, error) {
	l := &launch{spec: spec, host: host, hermetic: spec.IsHermetic(), plan: adapter.NewPlan(identity.ID, []string{pin}, spec, host)}
	plan := l.plan
	plan.Argv = append(plan.Argv, "app-server", "--strict-config", "--enable", "hooks")
	plan.ProtectedNames = append(plan.ProtectedNames, ".codex", ".agents")
	plan.ProtectedDirs = slices.DeleteFunc([]string{systemDir, operatorsHome(host)}, func(dir string) bool { return dir == "" })
	for _, document := range spec.Context {
		plan.Instructions = strings.TrimPrefix(plan.Instructions+"\n\n"+string(document.Content), "\n\n")
	}
	if !spec.MayRunShell {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "NO_SHELL", Message: "Codex reads and searches only through its shell, which this run does not admit; add --allow shell"})
	}
	l.config = table{}
	for _, step := range []func() error{l.refuse, l.planCredential, l.planEnvironment, l.planModel, l.planMCP} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	l.planHook()
	if err := l.writeConfig(); err != nil {
		return nil, err
	}
	l.attest()
	return plan, nil
}

func (l *launch) refuse() error {
	spec := l.spec
	for _, flag := range []struct {
		given     bool
		name, why string
	}{
		{spec.MaxBudgetUSD > 0, "--max-budget-usd", "it reports tokens and no cost; use --timeout"},
		{spec.MaxTurns > 0, "--max-turns", "it has no limit on a turn's requests; use --timeout"},
		{spec.Offer != nil, "--offer", "the model's name picks its tools; --allow and --frame still decide each call"},
		{len(spec.PluginDirs) > 0, "--plugin-dir", "it loads a skill with no hook; pass the text with --context"},
		{spec.Resume != nil, "--resume", "a resumed thread does not report its calls' results; use --session"},
		{spec.Stock || spec.CountTokens || spec.SystemPrompt != nil || spec.Agents != nil || spec.VendorArgs != nil || spec.Images != nil, "--stock", "it is not built"},
		{spec.Sandbox, "--sandbox", "its hook and credential don't go through the broker; leave the flag out"},
	} {
		if flag.given {
			return fmt.Errorf("%s can't be honoured for Codex: %s", flag.name, flag.why)
		}
	}
	if why := whyTooOld(l.host.Version); why != "" && l.host.Version != "" {
		return errors.New(why)
	}
	return nil
}

func (l *launch) planEnvironment() error {
	env := adapter.OperatorEnv(l.host)
	if l.hermetic {
		env = adapter.HermeticEnv(l.host)
	} else {
		l.plan.Warnings = append(l.plan.Warnings, protocol.Warning{Code: "SETTINGS_IGNORED", Message: "Codex has your home and environment, but a configuration of this run's own, since yours could switch the hook off"})
	}
	for _, name := range credentialVariables {
		delete(env, name)
	}
	env["CODEX_HOME"] = adapter.Var{Name: "CODEX_HOME", Value: path.Join(l.host.Scratch.Home, ".codex")}
	err := adapter.DeclareEnv(env, l.spec.Env, l.host, func(name string) string {
		switch {
		case slices.Contains(credentialVariables, name):
			return "a run has one credential; declare it with --credentials"
		case name == "OPENAI_BASE_URL":
			return "use --model-endpoint"
		case name == "CODEX_HOME" || l.hermetic && adapter.IsScratchVar(name):
			return "the run's controls set it; leave it out"
		}
		return ""
	})
	l.plan.Env = adapter.SortedEnv(env)
	return err
}

func (l *launch) planModel() error {
	if l.spec.Model != "" {
		l.config["model"] = l.spec.Model
	}
	if effort := l.spec.Effort; effort != "" {
		if !slices.Contains(efforts, effort) {
			return fmt.Errorf("%w: unknown value %q; use one of %s", advice.Flag("effort"), effort, text.List(efforts))
		}
		l.config["model_reasoning_effort"] = effort
	}
	if endpoint := strings.TrimSuffix(strings.TrimSuffix(l.spec.ModelEndpoint, "/"), "/v1"); endpoint != "" {
		provider := table{"name": "endpoint", "base_url": endpoint + "/v1", "requires_openai_auth": true}
		l.config["model_provider"], l.config["model_providers"] = "endpoint", table{"endpoint": provider}
		l.config["chatgpt_base_url"] = endpoint // or a login would also go there
	}
	return nil
}

func (l *launch) planMCP() error {
	filled, err := adapter.FillMCPConfigs(l.spec, l.host)
	err = cmp.Or(err, filled.Unset)
	servers := filled.Servers
	filled.MaskIn(l.plan)
	l.plan.Declared.MCPServers = slices.Sorted(maps.Keys(servers))
	planned := table{}
	for _, name := range l.plan.Declared.MCPServers {
		server := servers[name]
		switch {
		case strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" || strings.Contains(name, " "):
			return fmt.Errorf("%w: Codex takes only letters, digits, _ and - in a server's name; rename %q",
				advice.Flag("mcp-config"), name)
		case server.Type == "sse" || server.Type == "ws":
			return fmt.Errorf("%w: Codex can't reach the %s server %q; use stdio or http",
				advice.Flag("mcp-config"), server.Type, name)
		case server.URL != "":
			planned[name] = table{"required": true, "url": server.URL, "http_headers": server.Headers}
		default:
			planned[name] = table{"required": true, "command": server.Command, "args": server.Args, "env": server.Env}
		}
	}
	l.config["mcp_servers"] = planned
	return err
}

func (l *launch) planHook() {
	// Left alone, Codex trusts the workspace, whose own configuration can then switch hooks off.
	projects := table{}
	for dir := l.host.Workdir.Path; len(dir) > 1; dir = path.Dir(dir) {
		projects[dir] = table{"trust_level": "untrusted"}
	}
	hook := hookDefinition{"command", shell.Join(l.host.HookCommand), 172800, "block"}
	l.config["projects"], l.config["hooks"] = projects, table{"PreToolUse": []table{{"hooks": []hookDefinition{hook}}}}
	l.plan.Hook, l.plan.HookLines = encode(hook), true
}

func (l *launch) writeConfig() error {
	whole, err := toml.Marshal(l.config)
	l.plan.Copies = append(l.plan.Copies, adapter.Copy{To: configFile(l.plan), Content: []byte(fixedConfig + string(whole))})
	delete(l.config, "mcp_servers")    // a server's variables may be secrets, and the plan is printed
	shown, _ := toml.Marshal(l.config) // a part of the whole
	l.plan.Settings = encode(strings.FieldsFunc(fixedConfig+string(shown), func(r rune) bool { return r == '\n' }))
	return err
}

func configFile(plan *adapter.LaunchPlan) string {
	return path.Join(plan.Scratch.Home, ".codex/config.toml")
}

func (l *launch) attest() {
	var ambient, system string
	inputs := slices.DeleteFunc(slices.Sorted(maps.Keys(l.host.Found)), func(file string) bool { return !strings.HasPrefix(file, "/etc/") })
	if slices.ContainsFunc(inputs, func(file string) bool { return path.Dir(file) == systemDir && path.Ext(file) == ".toml" }) {
		system = "no flag shuts out the settings in " + systemDir
	}
	if !l.hermetic {
		ambient, inputs = "the run uses the operator's home and environment", append(inputs, "the operator's home and environment")
	}
	l.plan.Attest(l.spec, inputs, map[string][2]string{
		"h1a": {"plugins are switched off", ""},
		"h1b": {"Codex has no output styles", ""},
		"h2":  {"a scratch CODEX_HOME, and the workspace pinned as untrusted", system},
		"h3":  {"an environment built from a fixed list, with a scratch HOME and TMPDIR", ambient},
		"h5":  {"only this run's configuration names MCP servers", ""},
		"h8":  {"a PreToolUse hook that blocks when it fails, then an approval request", ""},
		"h11": {"project_doc_max_bytes = 0, and each skill that Codex finds is disabled", ""},
	})
}
