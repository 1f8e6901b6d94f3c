package claude

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A project is what the survey found of the workspace's own configuration.
type project struct {
	host adapter.Host
	// folders are those whose configuration the bare CLI reads, as the agent sees
	// them: from the top of the repository down to the working folder.
	folders []string
}

var projectPatterns = []string{
	".git", ".git/HEAD", "CLAUDE.local.md", claudefiles.ProjectServers, claudefiles.ProjectSettings, claudefiles.LocalSettings,
	".claude/skills/*/SKILL.md", ".claude/skills/*/" + claudefiles.PluginManifest,
	".claude/agents/**/*.md", ".claude/commands/**/*.md", ".claude/workflows/*.js",
}

func projectLookups(workdir adapter.Workdir) (lookups []adapter.Lookup) {
	for _, dir := range foldersAbove(workdir.Original(), !workdir.Scratch) {
		for _, pattern := range projectPatterns {
			lookups = append(lookups, adapter.Lookup{Dir: dir, Pattern: pattern})
		}
	}
	return lookups
}

// foldersAbove begins with dir itself.
func foldersAbove(dir string, toTheRoot bool) []string {
	folders := []string{dir}
	for toTheRoot && len(dir) > 1 {
		dir = path.Dir(dir)
		folders = append(folders, dir)
	}
	return folders
}

func findProject(host adapter.Host) project {
	p := project{host: host}
	above := foldersAbove(host.Workdir.Path, !host.Workdir.Scratch)
	top := slices.IndexFunc(above, func(dir string) bool { return p.has(dir, ".git") || p.has(dir, ".git/HEAD") })
	p.folders = above[:max(top, 0)+1]
	slices.Reverse(p.folders)
	// A home's folder is the user's configuration, and no project's.
	if len(p.folders) > 1 && p.top() == host.Getenv("HOME") {
		p.folders = p.folders[1:]
	}
	return p
}

func (p project) top() string { return p.folders[0] }

// surveyed is where the survey looked for one of the folders.
func (p project) surveyed(dir string) string {
	if p.host.Workdir.Scratch {
		return p.host.Workdir.Source
	}
	return dir
}

func (p project) has(dir, name string) bool {
	_, found := p.host.Found[path.Join(p.surveyed(dir), name)]
	return found
}

func (p project) read(dir, name string) []byte { return p.host.Found[path.Join(p.surveyed(dir), name)] }

// A part is a skill's folder, or the file of a command, a subagent or a workflow.
type part struct {
	path       string
	content    []byte
	hasServers bool
}

// parts are by their name within the configuration folder. The nearest one wins.
func (p project) parts() map[string]part {
	parts := map[string]part{}
	if p.host.Workdir.Original() == "" { // a script's files are not there yet
		for _, name := range []string{"skills", "commands", "agents"} {
			parts[name] = part{path: path.Join(p.top(), claudefiles.Folder, name)}
		}
		return parts
	}
	for _, dir := range p.folders {
		prefix := path.Join(p.surveyed(dir), claudefiles.Folder) + "/"
		for _, file := range wire.FoundUnder(p.host, prefix) {
			name, content := strings.TrimPrefix(file, prefix), p.host.Found[file]
			kind, _, _ := strings.Cut(name, "/")
			switch {
			case kind == "skills" && path.Base(name) == "SKILL.md":
				name = path.Dir(name)
				if p.has(dir, path.Join(claudefiles.Folder, name, claudefiles.PluginManifest)) {
					name += "/SKILL.md" // the rest of it would be loaded as a plugin
				}
			case kind != "agents" && kind != "commands" && kind != "workflows":
				continue
			}
			parts[name] = part{path.Join(dir, claudefiles.Folder, name), content, kind == "agents" && mayNameServers().Match(header(content))}
		}
	}
	return parts
}

// mayNameServers also takes an escape that could spell the key.
var mayNameServers = text.Pattern(`mcpServers|\\[xuU\r\n]`)

var namesHooks = text.Pattern(`(?m)^["']?hooks["']? *:`)

// withoutServers writes a subagent again with no MCP servers. One whose header
// doesn't parse becomes an empty file, which the vendor passes over.
func withoutServers(agent []byte) []byte {
	var keys map[string]yaml.Node
	head, body := splitHeader(agent)
	if yaml.Unmarshal(head, &keys) != nil {
		return nil
	}
	delete(keys, "mcpServers")
	head, err := yaml.Marshal(keys)
	if err != nil || bytes.Contains(head, []byte("mcpServers")) {
		return nil
	}
	return slices.Concat([]byte("---\n"), head, []byte("---"), body)
}

type projectSettings map[string]jsontext.Value

func (p project) settings(dir, file string) (keys projectSettings) {
	decode(text.TrimBOM(p.read(dir, file)), &keys)
	return keys
}

// plugins are those that the project's settings would enable.
func (p project) plugins() (names []string) {
	for _, dir := range p.folders {
		for _, file := range []string{claudefiles.ProjectSettings, claudefiles.LocalSettings} {
			var enabled map[string]jsontext.Value
			decode(p.settings(dir, file)["enabledPlugins"], &enabled)
			names = slices.AppendSeq(names, maps.Keys(enabled))
		}
	}
	return names
}

// leftOut names what the bare CLI would have run.
func (p project) leftOut(spec adapter.Spec) (left []string) {
	named := func(dir, file string, within projectSettings) {
		file = strings.TrimPrefix(path.Join(dir, file), p.host.Workdir.Path+"/")
		if len(within) > 0 {
			file += " (" + text.List(slices.Sorted(maps.Keys(within))) + ")"
		}
		left = append(left, text.Line(file, 300))
	}
	for _, dir := range p.folders {
		for _, file := range []string{claudefiles.ProjectSettings, claudefiles.LocalSettings} {
			if p.has(dir, file) {
				named(dir, file, p.settings(dir, file))
			}
		}
		declared := slices.ContainsFunc(spec.MCPConfigs, func(config adapter.Document) bool {
			return config.Path == path.Join(p.surveyed(dir), claudefiles.ProjectServers)
		})
		if p.has(dir, claudefiles.ProjectServers) && !declared {
			var servers projectSettings
			decode(p.settings(dir, claudefiles.ProjectServers)["mcpServers"], &servers)
			named(dir, claudefiles.ProjectServers, servers)
		}
	}
	parts := p.parts()
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, shown := parts[name], text.Line(path.Join(claudefiles.Folder, name), 200)
		if part.hasServers {
			left = append(left, "any MCP servers of "+shown)
		}
		if namesHooks().Match(header(part.content)) {
			left = append(left, "the hooks of "+shown)
		}
		if path.Base(name) == "SKILL.md" {
			left = append(left, "the plugin beside "+shown)
		}
	}
	return left
}
