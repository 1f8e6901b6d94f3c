package claude

import (
	"path"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// Survey implements [adapter.Adapter].
func (Adapter) Survey(spec adapter.Spec, host adapter.Host) []adapter.Lookup {
	lookups := credentialLookups(spec, host)
	if !spec.Sandbox { // which has none of these
		for _, pattern := range []string{
			claudefiles.ManagedSettings, claudefiles.ManagedDropIns + "/*.json", claudefiles.ManagedServers, claudefiles.Folder + "/agents/*",
		} {
			lookups = append(lookups, adapter.Lookup{Dir: claudefiles.ManagedFolder(host.OS), Pattern: pattern})
		}
		for _, pattern := range []string{"profile", "profile.d/*.sh", "bash.bashrc", "zshenv", "zprofile", "gitconfig"} {
			lookups = append(lookups, adapter.Lookup{Dir: "/etc", Pattern: pattern})
		}
	}
	for _, file := range ownSettingsFiles(spec, host) {
		lookups = append(lookups, adapter.Lookup{Dir: path.Dir(file), Pattern: path.Base(file)})
	}
	if spec.Stock {
		lookups = append(lookups, projectLookups(host.Workdir)...)
	}
	if spec.Stock && !spec.Sandbox {
		lookups = append(lookups, adapter.Lookup{Dir: claudefiles.ManagedFolder(host.OS), Pattern: "CLAUDE.md"})
	}
	for _, dir := range spec.PluginDirs {
		for _, pattern := range []string{claudefiles.PluginManifest, ".lsp.json", "skills/*/SKILL.md"} {
			lookups = append(lookups, adapter.Lookup{Dir: dir, Pattern: pattern})
		}
	}
	return lookups
}

func managedInstructions(host adapter.Host) string {
	return path.Join(claudefiles.ManagedFolder(host.OS), "CLAUDE.md")
}

func managedSettingsFiles(host adapter.Host) []string {
	return wire.FoundUnder(host, path.Join(claudefiles.ManagedFolder(host.OS), "managed-settings"))
}

// ambientInputs are the files that reach the vendor or its shell whatever the
// flags say (live: isolation/machine-wide).
func ambientInputs(host adapter.Host, spec adapter.Spec) []string {
	inputs := append([]string{}, wire.FoundUnder(host, "/etc/")...)
	if dir := claudefiles.ManagedFolder(host.OS); !strings.HasPrefix(dir, "/etc/") {
		inputs = append(inputs, wire.FoundUnder(host, dir)...)
	}
	if !spec.IsHermetic() {
		inputs = append(inputs, "the operator's home and environment")
	}
	if !spec.IsHermetic() && !spec.Stock {
		inputs = append(inputs, "the workspace's settings and instruction files")
	}
	return inputs
}
