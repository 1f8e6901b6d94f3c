package codex

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// surveyWorkspace asks for Codex's own files in the workspace and the folders above it.
func surveyWorkspace(spec adapter.Spec, host adapter.Host) (lookups []adapter.Lookup) {
	if spec.IsHermetic() && !spec.Stock {
		return nil
	}
	const settings = "{config.toml,hooks.json,rules/*.rules,agents/**/*.toml}"
	for _, dir := range upwards(host.Workdir) {
		lookups = append(lookups,
			adapter.Lookup{Dir: dir, Pattern: "{.git,.git/HEAD}"},
			adapter.Lookup{Dir: path.Join(dir, ".codex"), Pattern: settings})
	}
	if !spec.IsHermetic() && spec.Stock {
		const own = "{AGENTS.md,AGENTS.override.md,agents/**/*.toml,skills/*/**/SKILL.md}"
		lookups = append(lookups, adapter.Lookup{Dir: operatorsHome(host), Pattern: own})
	}
	return lookups
}

// upwards lists the user's folder, and those above it unless the agent works in a copy.
func upwards(workdir adapter.Workdir) (dirs []string) {
	for dir := workdir.Original(); len(dir) > 1; dir = path.Dir(dir) {
		if dirs = append(dirs, dir); workdir.Scratch {
			break
		}
	}
	return dirs
}

// projectDirs are those in which Codex looks: the user's folder, and up to its repository's root.
func (l *launch) projectDirs() []string {
	dirs := upwards(l.host.Workdir)
	root := slices.IndexFunc(dirs, func(dir string) bool {
		_, isWorktree := l.host.Found[dir+"/.git"]
		_, isRepository := l.host.Found[dir+"/.git/HEAD"]
		return isWorktree || isRepository
	})
	return dirs[:min(len(dirs), max(root, 0)+1)]
}

// planWorkspace takes what instructs the model, and names what would have run by itself.
func (l *launch) planWorkspace() error {
	if !readsAgentsFiles(l.plan) {
		return nil
	}
	if l.spec.Stock && !l.hermetic {
		l.takeOperatorsFiles()
	}
	var ignored []string
	for _, dir := range slices.Backward(l.projectDirs()) {
		if dir += "/.codex"; dir == operatorsHome(l.host) {
			continue
		}
		for _, file := range wire.FoundUnder(l.host, dir+"/") {
			if l.spec.Stock && strings.HasPrefix(file, dir+"/agents/") {
				ignored = append(ignored, l.takeRole(file)...)
			} else {
				ignored = append(ignored, withKeys(file, settingsIn(l.host.Found[file])))
			}
		}
	}
	if len(ignored) > 0 {
		l.warn("WORKSPACE_SETTINGS_IGNORED", "the workspace's own settings could run commands with no decision, "+
			"so these are left out: "+text.Line(strings.Join(ignored, "; "), 2000))
	}
	if l.spec.Stock {
		l.plan.InheritedNames = strings.Fields("AGENTS.md AGENTS.override.md .agents/skills .codex/skills .codex/agents")
		l.plan.Declared.InstructionDirs = l.projectDirs()
		if l.host.Workdir.Scratch {
			l.plan.Declared.InstructionDirs = []string{l.host.Workdir.Path}
		}
	}
	return nil
}

// takeOperatorsFiles brings their instructions, skills and subagents into the run's own CODEX_HOME.
func (l *launch) takeOperatorsFiles() {
	home := operatorsHome(l.host)
	link := func(name string) {
		copied := adapter.Copy{To: path.Join(codexHome(l.host.Scratch), name), From: path.Join(home, name), Link: true}
		if !slices.ContainsFunc(l.plan.Copies, func(c adapter.Copy) bool { return c.To == copied.To }) {
			l.plan.Copies = append(l.plan.Copies, copied)
		}
	}
	for _, file := range wire.FoundUnder(l.host, home+"/") {
		switch parts := strings.Split(strings.TrimPrefix(file, home+"/"), "/"); {
		case parts[0] == "agents":
			for _, left := range l.takeRole(file) {
				l.warn("SETTINGS_IGNORED", "this is left out of your subagents: "+left)
			}
		case parts[0] == "skills" && parts[1] != ".system": // Codex writes that one itself
			link(path.Join(parts[:2]...))
		case strings.HasPrefix(parts[0], "AGENTS."):
			link(parts[0])
		}
	}
}

// settingsIn names what a TOML file sets, and each of its MCP servers.
func settingsIn(content []byte) (keys []string) {
	settings, _ := readTOML(content) // another kind of file is named alone
	for key, value := range settings {
		servers, isTable := value.(table)
		if key != "mcp_servers" || !isTable {
			keys = append(keys, key)
			continue
		}
		for name := range servers {
			keys = append(keys, key+"."+name)
		}
	}
	return keys
}

func readTOML(content []byte) (settings table, err error) {
	if content, err = text.Decode(content); err == nil {
		err = toml.Unmarshal(content, &settings)
	}
	return settings, err
}

func withKeys(file string, keys []string) string {
	if len(keys) == 0 {
		return file
	}
	return file + " (" + text.List(slices.Sorted(slices.Values(keys))) + ")"
}

func (l *launch) warn(code, message string) {
	l.plan.Warnings = append(l.plan.Warnings, protocol.Warning{Code: code, Message: message})
}
