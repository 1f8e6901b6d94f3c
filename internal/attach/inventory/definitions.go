package inventory

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A definition is a skill, a command or an agent.
type definition struct {
	Item
	hooks hookEvents
}

const skillFile = "SKILL.md"

// root is a folder of definitions, which start with its scope and status.
func root(scope claudeconfig.Scope, path ...string) Item {
	return Item{Scope: scope, Path: filepath.Join(path...), Status: Active}
}

// roots returns the folders of one kind. The project's go from Dir up to the
// top of the repository, or without one to just below the home folder.
func (c *census) roots(kind string) (managed, user Item, project []Item) {
	for _, dir := range realpath.Upward(c.Dir) {
		if dir == resolved(c.places.Home) {
			break
		}
		project = append(project, root(claudeconfig.Project, dir, claudefiles.Folder, kind))
		if dir == c.top {
			break
		}
	}
	if main := c.places.Project(); c.top != "" && c.top != main && !realpath.Leads(filepath.Join(c.top, claudefiles.Folder, kind)) {
		borrowed := root(claudeconfig.Project, main, claudefiles.Folder, kind)
		if kind == "skills" {
			c.onlyNewer(&borrowed, "the main worktree's skills")
		}
		project = append(project, borrowed)
	}
	return root(claudeconfig.Managed, c.places.Managed, claudefiles.Folder, kind), root(claudeconfig.User, c.Config, kind), project
}

// pluginRoots are the manifest's paths, or else the usual folder.
func (c *census) pluginRoots(b bundle, value jsontext.Value, usual string) (roots []Item) {
	paths, _ := c.parts(b, value)
	if value == nil || usual == "skills" { // only skills are added to the usual ones
		paths, _ = c.parts(b, value, usual)
	}
	for _, path := range paths {
		roots = append(roots, b.origin(path))
	}
	return roots
}

func (c *census) listSkillsAndCommands() {
	var skills, commands []definition
	managed, user, project := c.roots("skills")
	if on, by := c.switchedOn("CLAUDE_CODE_DISABLE_POLICY_SKILLS"); on {
		managed.mark(Disabled, "CLAUDE_CODE_DISABLE_POLICY_SKILLS", by)
	}
	for _, from := range append([]Item{managed, user}, project...) {
		skills = append(skills, c.skillsIn(from, "")...)
	}
	managed, user, project = c.roots("commands")
	for _, from := range append([]Item{managed, user}, project...) {
		commands = append(commands, c.commandsIn(from, "")...)
	}
	for _, b := range c.bundles {
		skills, commands = append(skills, c.pluginSkills(b)...), append(commands, c.pluginCommands(b)...)
	}
	overrides := map[string]choice{}
	eachSetting(c, "skillOverrides", func(values map[string]string, from *claudeconfig.Source) {
		for name, value := range values {
			overrides[name] = choice{value != "off", from}
		}
	})
	all := slices.Concat(skills, commands) // any skill comes before any command
	c.rank(all, "skills")
	for i := range all {
		if chosen, ok := overrides[all[i].Name]; ok && !chosen.enabled && all[i].Scope != FromPlugin {
			all[i].mark(Disabled, "off in skillOverrides", chosen.from.Path)
		}
	}
	c.Commands = c.finish(all[len(skills):])
	c.Skills = c.finish(append(all[:len(skills)], c.nestedSkills()...))
}

func (c *census) nestedSkills() (skills []definition) {
	for _, dir := range c.nested {
		from := root(claudeconfig.Project, dir, claudefiles.Folder, "skills")
		from.mark(OnDemand, "once a file in its folder is read, unless git ignores the folder", "")
		c.lockToPlugins(&from, "skills")
		skills = append(skills, c.skillsIn(from, "")...)
	}
	return skills
}

// skillsIn names a skill by its folder, whatever its front matter says.
func (c *census) skillsIn(from Item, prefix string) (skills []definition) {
	for _, dir := range c.list(from.Path) {
		if skill, doc, ok := c.define(from, filepath.Join(dir, skillFile)); ok {
			skill.Name = prefix + filepath.Base(dir)
			if doc.conditional && skill.Status == Active && prefix == "" {
				skill.mark(OnDemand, "once a file that matches its paths is touched", "")
			}
			skills = append(skills, skill)
		}
	}
	return skills
}

func (c *census) pluginSkills(b bundle) (skills []definition) {
	roots := c.pluginRoots(b, b.manifest.Skills, "skills")
	if b.manifest.Skills == nil && !realpath.Leads(roots[0].Path) && !strings.HasSuffix(b.Name, "@skills-dir") {
		roots = []Item{b.origin(b.Path)}
	}
	for _, from := range roots {
		if skill, doc, ok := c.define(from, filepath.Join(from.Path, skillFile)); ok {
			skill.Name = b.manifest.Name + ":" + cmp.Or(doc.name, filepath.Base(from.Path))
			skills = append(skills, skill)
		} else if from.Path != b.Path || b.manifest.Skills != nil {
			skills = append(skills, c.skillsIn(from, b.manifest.Name+":")...)
		}
	}
	return skills
}

// commandsIn takes a folder with a SKILL.md as one command.
func (c *census) commandsIn(from Item, prefix string) (commands []definition) {
	for _, path := range c.filesOf(from) {
		named := strings.TrimSuffix(path, ".md")
		if filepath.Base(path) == skillFile {
			named = filepath.Dir(path)
		} else if realpath.Leads(filepath.Join(filepath.Dir(path), skillFile)) {
			continue
		}
		if command, _, ok := c.define(from, path); ok {
			command.Name = prefix + namespace(from.Path, named) + filepath.Base(named)
			commands = append(commands, command)
		}
	}
	return commands
}

func (c *census) pluginCommands(b bundle) (commands []definition) {
	for _, from := range c.pluginRoots(b, b.manifest.Commands, "commands") {
		commands = append(commands, c.commandsIn(from, b.manifest.Name+":")...)
	}
	var inline map[string]jsontext.Value
	if loosejson.Decode(b.manifest.Commands, &inline) == nil {
		for _, name := range slices.Sorted(maps.Keys(inline)) {
			command := definition{Item: b.origin(b.manifestPath)}
			command.Name = b.manifest.Name + ":" + name
			commands = append(commands, command)
		}
	}
	return commands
}

func (c *census) listAgents() {
	var agents []definition
	managed, user, project := c.roots("agents")
	for _, from := range slices.Concat([]Item{managed}, project, []Item{user}) {
		agents = append(agents, c.agentsIn(from)...)
	}
	for _, b := range c.bundles {
		for _, from := range c.pluginRoots(b, b.manifest.Agents, "agents") {
			for _, path := range c.filesOf(from) {
				if agent, doc, ok := c.define(from, path); ok {
					agent.Name = b.manifest.Name + ":" + namespace(from.Path, path) + cmp.Or(doc.name, stem(path))
					agents = append(agents, agent)
				}
			}
		}
	}
	c.rank(agents, "agents")
	c.Agents = c.finish(agents)
}

// agentsIn names an agent by its front matter, whatever its file is called.
func (c *census) agentsIn(from Item) (agents []definition) {
	first := map[string]int{}
	for _, path := range c.filesOf(from) {
		agent, doc, ok := c.define(from, path)
		if !ok {
			continue
		}
		agent.Name = cmp.Or(doc.name, stem(path))
		if doc.unparsed {
			agent.mark(Unverified, "its front matter doesn't parse here", "")
		} else if doc.name == "" || doc.description == "" {
			agent.mark(Invalid, "its front matter needs a name and a description", "")
		} else if twin, taken := first[agent.Name]; taken {
			agents[twin].mark(Unverified, sameFolder, path)
			agent.mark(Unverified, sameFolder, agents[twin].Path)
		} else {
			first[agent.Name] = len(agents)
		}
		agents = append(agents, agent)
	}
	return agents
}

const sameFolder = "two files in one folder have this name, and either may win"

func (c *census) filesOf(from Item) []string {
	if strings.HasSuffix(from.Path, ".md") && !realpath.IsFolder(from.Path) {
		return []string{from.Path}
	}
	return c.markdownUnder(from.Path)
}

func (c *census) define(from Item, path string) (definition, document, bool) {
	doc, ok := c.readDocument(path)
	from.Path = path
	return definition{from, doc.hooks}, doc, ok
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), ".md") }

// namespace is "a:b:" for root/a/b/file.
func namespace(root, path string) string {
	below, ok := strings.CutPrefix(filepath.Dir(path)+"/", root+"/")
	if !ok {
		return ""
	}
	return strings.ReplaceAll(below, "/", ":")
}

// rank lets the first of each name win, and the first way to each file.
func (c *census) rank(definitions []definition, surface string) {
	byName, byFile := map[string]Item{}, map[string]Item{}
	for i := range definitions {
		d := &definitions[i]
		c.lockToPlugins(&d.Item, surface)
		file := resolved(d.Path)
		if winner, taken := byFile[file]; taken && d.Scope != FromPlugin {
			d.mark(Shadowed, "the same file as "+winner.Name, winner.Path)
		}
		if winner, taken := byName[d.Name]; taken && winner.By != d.Path {
			d.mark(Shadowed, "the "+string(winner.Scope)+" one wins", winner.Path)
		} else if d.inPlay() && !taken {
			byName[d.Name], byFile[file] = d.Item, d.Item
		}
	}
}

// finish sorts by name, which leaves each winner before those that it shadows.
func (c *census) finish(definitions []definition) (items []Item) {
	for _, d := range definitions {
		items = append(items, d.Item)
		if d.hooks != nil {
			c.carried = append(c.carried, carriedHooks{d.Item, d.hooks})
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return items
}
