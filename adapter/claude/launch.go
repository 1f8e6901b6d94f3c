package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

// The callback outlasts any decision time-out, so that the deadline is ours.
const (
	decidingHook     = `"PreToolUse":[{"hookCallbackIds":["gate"],"timeout":172800,"onFailure":"block"}]`
	instructionsHook = `"InstructionsLoaded":[{"hookCallbackIds":["` + instructionsCallback + `"]}]`
)

// noRefusalFallback keeps another model from answering in a refusing one's place (live: model/refusal).
const noRefusalFallback = "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK"

var efforts = []string{"low", "medium", "high", "xhigh", "max"}

// settings is typed because the vendor drops the whole file, in silence, over
// one key of the wrong type.
type settings struct {
	Permissions struct {
		Ask []string `json:"ask"`
	} `json:"permissions"`
	DisableAllHooks            bool              `json:"disableAllHooks"`
	DisableSkillShellExecution bool              `json:"disableSkillShellExecution"`
	DisableBundledSkills       bool              `json:"disableBundledSkills"`
	CrossSessionInbound        string            `json:"crossSessionInbound"`
	EnabledPlugins             map[string]bool   `json:"enabledPlugins,omitzero"`
	InstructionExcludes        []string          `json:"claudeMdExcludes,omitzero"`
	SkipWebFetchPreflight      bool              `json:"skipWebFetchPreflight,omitzero"`
	APIKeyHelper               *string           `json:"apiKeyHelper,omitzero"`
	Env                        map[string]string `json:"env"`
}

// A launch is a plan under construction.
type launch struct {
	spec     adapter.Spec
	host     adapter.Host
	hermetic bool
	plan     *adapter.LaunchPlan
	env      map[string]adapter.Var
	settings settings
}

// PlanLaunch implements [adapter.Adapter].
func (Adapter) PlanLaunch(spec adapter.Spec, host adapter.Host) (*adapter.LaunchPlan, error) {
	l := &launch{spec: spec, host: host, hermetic: spec.IsHermetic(), env: map[string]adapter.Var{}, plan: adapter.NewPlan(identity.ID, verifiedVersions(), spec, host)}
	if spec.MayRunShell && spec.Sandbox {
		l.plan.Programs = []string{"bash"}
	}
	l.plan.ProtectedDirs = []string{claudefiles.ManagedFolder(host.OS)}
	if dir := claudefiles.UserFolder(host.Getenv); dir != "" {
		l.plan.ProtectedDirs = append(l.plan.ProtectedDirs, dir)
	}
	for _, plan := range []func() error{
		l.planSeam, l.planTools, l.planEnvironment, l.planCredential, l.planRoute, l.planModel, l.planBroker,
		l.planInputs, l.planAgents, l.planStock, l.planDeclaredEnv, l.warnOfLeftOut, l.planSettings, l.planVendorArgs,
	} {
		if err := plan(); err != nil {
			return nil, err
		}
	}
	l.plan.Env = adapter.SortedEnv(l.env)
	l.attest()
	return l.plan, nil
}

func (l *launch) arg(args ...string) { l.plan.Argv = append(l.plan.Argv, args...) }

func (l *launch) warn(code, format string, args ...any) {
	l.plan.Warnings = append(l.plan.Warnings, protocol.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// copy puts a file in the scratch folder and returns its path.
func (l *launch) copy(name string, from adapter.Document) string {
	to := path.Join(l.host.Scratch.Root, name)
	l.plan.Copies = append(l.plan.Copies, adapter.Copy{To: to, From: from.Path, Content: from.Content})
	return to
}

func (l *launch) planSeam() error {
	// The vendor's runtime takes a -p before the first value for its own, as of a
	// one-line script, and then compiles and collects on its main thread alone
	// (seen in a profile of 2.1.240; no vector holds it, since only speed depends on it).
	l.arg("--input-format", "stream-json", "--output-format", "stream-json", "-p", "--verbose",
		"--permission-prompt-tool", "stdio", "--permission-mode", "default")
	l.plan.Hook = []byte("{" + decidingHook + "}")
	if l.spec.Stock {
		l.plan.Hook = []byte("{" + decidingHook + "," + instructionsHook + "}")
	} else if l.hermetic {
		l.arg("--setting-sources", "")
	}
	if l.hermetic {
		l.arg("--strict-mcp-config")
	}
	if l.spec.Partial || l.spec.CountTokens { // only a stream's last event has a reply's output tokens
		l.arg("--include-partial-messages")
	}
	// Any other hook could outrace the permission prompt, and a skill's inline
	// shell runs with no hook at all.
	l.settings = settings{DisableAllHooks: true, DisableSkillShellExecution: true, DisableBundledSkills: !l.spec.Stock, Env: map[string]string{}}
	l.settings.Permissions.Ask = []string{"*"}
	// A shell could otherwise steer the model, with no event (live: proc/peer-socket).
	l.settings.CrossSessionInbound = "refuse"
	return nil
}

func (l *launch) planTools() error {
	if l.spec.Stock {
		return nil
	}
	for _, op := range l.spec.Offer {
		if op == protocol.MCPCall {
			return fmt.Errorf("%w: %s has no single tool; the servers of --mcp-config offer their own",
				advice.Flag("offer"), op)
		}
	}
	var called []string
	l.plan.Declared.Tools = []string{}
	for _, t := range tools {
		if l.spec.Offer == nil || slices.Contains(l.spec.Offer, t.op) {
			called = append(called, t.called)
			l.plan.Declared.Tools = append(l.plan.Declared.Tools, t.listed)
		}
	}
	if l.spec.OutputSchema != nil {
		l.plan.Declared.Tools = append(l.plan.Declared.Tools, answerTool)
	}
	l.arg("--tools", strings.Join(called, ","))
	return nil
}

func (l *launch) planModel() error {
	spec := l.spec
	if spec.Model != "" {
		if strings.HasPrefix(spec.Model, "-") {
			return fmt.Errorf("%w: %q is not a model's name; give one such as opus or sonnet",
				advice.Flag("model"), spec.Model)
		}
		l.arg("--model", spec.Model)
		l.force("CLAUDE_CODE_SUBAGENT_MODEL", spec.Model)
		l.force("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1")
	}
	if spec.Effort != "" {
		if err := wire.CheckEffort(spec.Effort, efforts); err != nil {
			return err
		}
		l.arg("--effort", spec.Effort)
	}
	if spec.MaxTurns > 0 {
		l.arg("--max-turns", strconv.Itoa(spec.MaxTurns))
	}
	if spec.MaxBudgetUSD > 0 {
		l.arg("--max-budget-usd", strconv.FormatFloat(spec.MaxBudgetUSD, 'f', -1, 64))
	}
	if spec.ModelEndpoint != "" {
		l.force(endpointVariable(l.plan.Credential.Kind), spec.ModelEndpoint)
		// The preflight asks the vendor's own API, not the endpoint.
		l.settings.SkipWebFetchPreflight = true
	}
	return nil
}

func (l *launch) planSettings() error {
	l.settings.Env[noRefusalFallback] = "1"
	if declared, set := l.env[noRefusalFallback]; set {
		l.settings.Env[noRefusalFallback] = declared.Value
	}
	document, err := json.Marshal(l.settings, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("writing the vendor's settings: %w", err)
	}
	l.plan.Settings = document
	l.arg("--settings", l.copy("settings.json", adapter.Document{Content: document}))
	return nil
}

// attest says which rows of the floor this launch imposes.
func (l *launch) attest() {
	var ambient, managed string
	if !l.hermetic {
		ambient = "the run uses the operator's home, environment and settings"
	}
	if files := managedSettingsFiles(l.host); len(files) > 0 {
		managed = "no flag shuts out managed settings: " + text.List(files)
	}
	rows := map[string][2]string{
		"h1a": {"no settings source that could enable a plugin", ambient},
		"h1b": {"no settings source that could set an output style", ambient},
		"h2":  {"--setting-sources '' in an empty config folder", cmp.Or(ambient, managed)},
		"h3":  {"an environment built from a fixed list, with a scratch HOME and TMPDIR", ambient},
		"h5":  {"--strict-mcp-config and --tools", ambient},
		"h8":  {"a PreToolUse callback, then an ask rule on every tool", ""},
		"h11": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS and CLAUDE_CODE_DISABLE_AUTO_MEMORY", ambient},
	}
	if l.spec.Stock {
		if _, found := l.host.Found[managedInstructions(l.host)]; found {
			ambient = cmp.Or(ambient, "--stock loads the machine's "+managedInstructions(l.host)+"; --sandbox hides it")
		}
		rows["h2"] = [2]string{"every settings source is a scratch folder", rows["h2"][1]}
		rows["h5"] = [2]string{"--strict-mcp-config, and the vendor's own tools", rows["h5"][1]}
		rows["h11"] = [2]string{"only the workspace's instruction files, by --stock", ambient}
	}
	l.plan.Attest(l.spec, ambientInputs(l.host, l.spec), rows)
}
