package claude

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// interactiveTools come with --permission-prompt-tool, and the bare CLI has none of them.
const interactiveTools = "AskUserQuestion,EnterPlanMode,ExitPlanMode"

// extraInstructions has the vendor read the instruction files of each --add-dir.
const extraInstructions = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"

// firstWithConfigRoot is the first version that is known to take --project-config-root.
const firstWithConfigRoot = "v2.1.358"

// planStock gives the model what it gets bare (live: stock/same-request).
//
// The vendor has one switch for all of a project's files, and its settings run
// commands with no hook. So it never reads the workspace's own folder for them: it
// gets links to the harmless parts, in a folder of the run's (live: stock/settings).
func (l *launch) planStock() error {
	if !l.spec.Stock {
		return nil
	}
	l.arg("--disallowedTools", interactiveTools)
	l.force("CLAUDE_CODE_TMPDIR", l.host.Scratch.Tmp) // where background work writes
	l.plan.OwnDirs = []string{l.host.Scratch.Tmp}
	l.plan.InheritedNames = strings.Fields(`CLAUDE.md CLAUDE.local.md AGENTS.md .claude/CLAUDE.md
		.claude/rules .claude/skills .claude/commands .claude/agents .claude/workflows`)

	p := findProject(l.host)
	if l.hermetic {
		l.plan.OwnDirs = append(l.plan.OwnDirs, claudefiles.MemoryFolder(l.env[claudefiles.ConfigVariable].Value, p.top()))
		l.plan.Declared.InstructionDirs = append([]string{p.top()}, l.plan.OwnDirs...)
	}
	if semver.Compare("v"+l.host.Version, firstWithConfigRoot) >= 0 {
		l.planConfigRoot(p)
	} else {
		l.planAddedFolders(p)
	}
	if left := p.leftOut(l.spec); len(left) > 0 {
		l.warn("WORKSPACE_SETTINGS_IGNORED", "these parts of the workspace are left out, since they would run with no decision: %s; --mcp-config and --env declare what you need", strings.Join(left, "; "))
	}
	return nil
}

// planConfigRoot leaves the instruction files to the vendor, and moves the rest.
func (l *launch) planConfigRoot(p project) {
	root := path.Join(l.host.Scratch.Home, "project")
	l.plan.Copies = append(l.plan.Copies, adapter.Copy{To: path.Join(root, claudefiles.Folder, ".keep")})
	l.linkParts(p, path.Join(root, claudefiles.Folder))
	l.arg("--project-config-root", root)
	if !l.hermetic {
		return
	}
	l.arg("--setting-sources", "project,local")
	for _, dir := range foldersAbove(p.top(), true)[1:] {
		l.excludeInstructions(dir)
	}
}

// planAddedFolders is for a version that has no such flag. The session then gives
// the model the instruction files that lie deeper.
func (l *launch) planAddedFolders(p project) {
	l.arg("--setting-sources", "user")
	l.force(extraInstructions, "1")
	for _, dir := range p.folders {
		l.arg("--add-dir", dir)
		// A link that is followed for us could lead out of a sandbox.
		if local := p.read(dir, "CLAUDE.local.md"); local != nil && !l.spec.Sandbox {
			l.plan.Instructions = strings.TrimSpace(instructionText(path.Join(dir, "CLAUDE.local.md"), local) + "\n\n" + l.plan.Instructions)
		}
	}
	for _, dir := range l.spec.AddDirs {
		if !slices.Contains(p.folders, dir) {
			l.excludeInstructions(dir)
		}
	}
	// The vendor takes this one key from the settings of an added folder.
	for _, plugin := range p.plugins() {
		l.disablePlugin(plugin)
	}
	if l.hermetic {
		l.linkParts(p, l.env[claudefiles.ConfigVariable].Value)
		return
	}
	// The user's folder is the operator's own, so the parts come as a plugin.
	plugin := path.Join(l.host.Scratch.Home, "project")
	if l.linkParts(p, plugin) > 0 {
		l.arg("--plugin-dir-no-mcp", plugin)
	}
}

func (l *launch) disablePlugin(name string) {
	if l.settings.EnabledPlugins == nil {
		l.settings.EnabledPlugins = map[string]bool{}
	}
	l.settings.EnabledPlugins[name] = false
}

var globSyntax = text.Pattern(`[][*?{}()!+@\\]`)

func (l *launch) excludeInstructions(dir string) {
	for _, name := range []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/*.md", ".claude/rules/**"} {
		l.settings.InstructionExcludes = append(l.settings.InstructionExcludes, path.Join(globSyntax().ReplaceAllString(dir, `\$0`), name))
	}
}

// linkParts fills a folder with the project's skills, commands, subagents and
// workflows, and returns how many there are.
func (l *launch) linkParts(p project, folder string) int {
	parts := p.parts()
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part := parts[name]
		placed := adapter.Copy{To: path.Join(folder, name), From: part.path, Link: true}
		// In a hermetic run, --strict-mcp-config keeps a subagent's servers from starting.
		if part.hasServers && !l.hermetic {
			placed.Link, placed.Content = false, withoutServers(part.content)
		}
		l.plan.Copies = append(l.plan.Copies, placed)
	}
	return len(parts)
}
