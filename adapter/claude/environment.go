package claude

import (
	"maps"
	"path"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A switchSet is variables that the vendor reads. Those of always hold under --stock too.
type switchSet struct{ always, unlessStock map[string]string }

func (s switchSet) of(spec adapter.Spec) map[string]string {
	switches := maps.Clone(s.always)
	if !spec.Stock {
		maps.Copy(switches, s.unlessStock)
	}
	return switches
}

var seamSwitches = switchSet{
	// The hook stays armed, and the socket for other sessions' messages shut.
	always: map[string]string{"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_HARBOR_KITE": "0"},
	// The ten tools stay as they are, and each turn has one result.
	unlessStock: map[string]string{
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_ENABLE_TASKS": "0", "ENABLE_TOOL_SEARCH": "false",
	},
}

const noAttachments = "CLAUDE_CODE_DISABLE_ATTACHMENTS"

// hermeticSwitches shut out what --setting-sources doesn't (live: isolation/canaries).
var hermeticSwitches = switchSet{
	always: map[string]string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_POLICY_SKILLS": "1"},
	unlessStock: map[string]string{
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS":       "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":      "1",
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
		noAttachments:                          "1",
	},
}

// agentsFileLoader is built into 2.1.358. With memory files off it has nothing
// to load, and still hooks every call (live: isolation/canaries).
const agentsFileLoader = "cc-plugin-agents-md@builtin"

// reserved variables would load what a hermetic run did not declare.
var reserved = []string{extraInstructions, "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"}

func (l *launch) planEnvironment() error {
	if l.hermetic {
		l.env = adapter.HermeticEnv(l.host)
		l.set(claudefiles.ConfigVariable, path.Join(l.host.Scratch.Home, claudefiles.Folder))
		for name, value := range hermeticSwitches.of(l.spec) {
			l.set(name, value)
		}
		if !l.spec.Stock {
			l.disablePlugin(agentsFileLoader)
		}
	} else {
		l.env = adapter.OperatorEnv(l.host)
		// These describe the process that started us, not the one that we start.
		for _, name := range []string{"CLAUDECODE", keyDescriptor, tokenDescriptor} {
			delete(l.env, name)
		}
	}
	for name, value := range seamSwitches.of(l.spec) {
		l.force(name, value)
	}
	return nil
}

func (l *launch) set(name, value string) {
	l.env[name] = adapter.Var{Name: name, Value: value, Secret: adapter.LooksSecret(name, value)}
}

// force also sets the variable in our settings, since the env of the
// operator's settings beats the process's (live: ambient/endpoint-wins).
func (l *launch) force(name, value string) {
	l.set(name, value)
	l.settings.Env[name] = value
}

func (l *launch) planDeclaredEnv() error {
	return adapter.DeclareEnv(l.env, l.spec.Env, l.host, l.whyReserved)
}

func (l *launch) whyReserved(name string) string {
	_, forced := l.settings.Env[name]
	_, isSwitch := hermeticSwitches.of(l.spec)[name]
	switch {
	case l.plan.Credential.Kind != "" && slices.Contains(credentialSelectors, name):
		return "a run has one credential; declare it with --credentials"
	case (l.hermetic || forced) && slices.Contains(endpointVariables, name):
		return "use --model-endpoint"
	case forced:
		return "the run's controls set it; leave it out"
	case l.hermetic && (isSwitch || slices.Contains(reserved, name) || name == claudefiles.ConfigVariable || adapter.IsScratchVar(name)):
		return "it would undo --hermetic; leave it out, or run without --hermetic"
	}
	return ""
}
