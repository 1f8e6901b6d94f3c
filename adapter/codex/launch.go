package codex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

const systemDir = "/etc/codex"

var efforts = []string{"minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent", "none"}

// A launch is a plan under construction.
type launch struct {
	spec     adapter.Spec
	host     adapter.Host
	hermetic bool
	plan     *adapter.LaunchPlan
	config   table            // what follows the switches
	roles    map[string]table // by name
}

// Survey implements [adapter.Adapter].
func (Adapter) Survey(spec adapter.Spec, host adapter.Host) []adapter.Lookup {
	lookups := []adapter.Lookup{{Dir: systemDir, Pattern: "**"}, {Dir: "/etc", Pattern: "gitconfig"}}
	if spec.Credentials != adapter.NoCredential {
		lookups = append(lookups, adapter.Lookup{Dir: operatorsHome(host), Pattern: loginName})
	}
	return append(lookups, surveyWorkspace(spec, host)...)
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
	plan.ProtectedNames = append(plan.ProtectedNames, ".codex", ".agents")
	plan.ProtectedDirs = slices.DeleteFunc([]string{systemDir, operatorsHome(host)}, func(dir string) bool { return dir == "" })
	for _, document := range spec.Context {
		plan.Instructions = strings.TrimPrefix(plan.Instructions+"\n\n"+string(document.Content), "\n\n")
	}
	if !spec.MayRunShell {
		l.warn("NO_SHELL", "Codex reads and searches only through its shell, which this run does not admit; add --allow shell")
	}
	plan.PackageFile = "codex-package.json" // its rg and the host of its scripts lie beside the binary
	plan.Hermetic.Mode, plan.MaxTurns = spec.Hermetic, spec.MaxTurns
	if spec.SystemPrompt != nil {
		plan.SystemPrompt = string(spec.SystemPrompt.Content)
	}
	l.config, l.roles = table{}, map[string]table{}
	for _, step := range []func() error{
		l.refuse, l.planCredential, l.planEnvironment, l.planModel, l.planEndpoint, l.planMCP,
		l.planWorkspace, l.planRoles, l.planSchema, l.planResume, l.planArguments,
	} {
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
		{spec.MaxBudgetUSD > 0, "--max-budget-usd", "it reports tokens and no cost; use --max-tokens-total"},
		{spec.Offer != nil, "--offer", "the model's name picks its tools; --allow and --frame still decide each call"},
		{len(spec.PluginDirs) > 0, "--plugin-dir", "it loads a skill with no hook; pass the text with --context"},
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
		l.warn("SETTINGS_IGNORED", "Codex has your home and environment, but a configuration of this run's own, since yours could switch the hook off")
	}
	for _, name := range credentialVariables {
		delete(env, name)
	}
	env["CODEX_HOME"] = adapter.Var{Name: "CODEX_HOME", Value: codexHome(l.host.Scratch)}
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
	l.warnOfLeftOut(env)
	return err
}

// warnOfLeftOut names each of the vendor's variables that the operator has set and a hermetic run won't heed.
func (l *launch) warnOfLeftOut(env map[string]adapter.Var) {
	if !l.hermetic {
		return
	}
	var names, parts []string
	for _, name := range slices.Sorted(maps.Keys(adapter.OperatorEnv(l.host))) {
		_, carried := env[name]
		switch {
		case carried || !strings.HasPrefix(name, "OPENAI_") || l.host.Getenv(name) == "" || slices.Contains(credentialVariables, name):
		case name != "OPENAI_BASE_URL":
			names = append(names, name)
		case l.spec.ModelEndpoint == "":
			parts = append(parts, name+" (use --model-endpoint)")
		}
	}
	if len(names) > 0 {
		parts = append(parts, text.List(names)+" (--env NAME passes one on)")
	}
	if len(parts) > 0 {
		l.warn("ENV_LEFT_OUT", "a hermetic run leaves out your "+text.Inert(strings.Join(parts, "; ")))
	}
}

func (l *launch) planModel() error {
	if l.spec.Model != "" {
		l.config["model"] = l.spec.Model
	}
	if effort := l.spec.Effort; effort != "" {
		if err := wire.CheckEffort(effort, efforts); err != nil {
			return err
		}
		l.config["model_reasoning_effort"] = effort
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

func (l *launch) attest() {
	var ambient, system string
	inputs := slices.DeleteFunc(slices.Sorted(maps.Keys(l.host.Found)), func(file string) bool {
		return file != "/etc/gitconfig" && !strings.HasPrefix(file, systemDir+"/")
	})
	if slices.ContainsFunc(inputs, func(file string) bool { return path.Dir(file) == systemDir && path.Ext(file) == ".toml" }) {
		system = "no flag shuts out the settings in " + systemDir
	}
	if !l.hermetic {
		ambient, inputs = "the run uses the operator's home and environment", append(inputs, "the operator's home and environment")
	}
	trust := "a scratch CODEX_HOME, and the workspace pinned as untrusted"
	instructions := [2]string{"project_doc_max_bytes = 0, and each skill that Codex finds is disabled", ""}
	if readsAgentsFiles(l.plan) {
		trust = "a scratch CODEX_HOME, in which the workspace is never trusted"
		instructions[0] = "--stock loads the workspace's instruction files and skills"
	}
	switch {
	case !l.hermetic && l.spec.Stock:
		instructions[1] = "the operator's instruction files and skills are loaded, and the workspace's"
	case !l.hermetic:
		instructions[1] = "the workspace's AGENTS.md files are loaded"
	}
	l.plan.Attest(l.spec, inputs, map[string][2]string{
		"h1a": {"plugins are switched off", ""},
		"h1b": {"Codex has no output styles", ""},
		"h2":  {trust, system},
		"h3":  {"an environment built from a fixed list, with a scratch HOME and TMPDIR", ambient},
		"h5":  {"only this run's configuration names MCP servers", ""},
		"h8":  {"a PreToolUse hook that blocks when it fails, then an approval request", ""},
		"h11": instructions,
	})
}
