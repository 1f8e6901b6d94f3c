package inventory

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A Plugin is named NAME@MARKETPLACE. Its scope is that of the setting that
// decides it, and its path is the folder that the vendor loads.
type Plugin struct {
	Item
	Version string `json:"version,omitempty"`
}

// A manifest is a plugin.json, or a plugin's entry in its marketplace. Each
// part is a path, an inline value, or a list of those.
type manifest struct {
	Name           string         `json:"name"`
	Version        string         `json:"version"`
	Source         jsontext.Value `json:"source"`
	DefaultEnabled *bool          `json:"defaultEnabled"`
	Skills         jsontext.Value `json:"skills"`
	Commands       jsontext.Value `json:"commands"`
	Agents         jsontext.Value `json:"agents"`
	Hooks          jsontext.Value `json:"hooks"`
	Servers        jsontext.Value `json:"mcpServers"`
}

// A bundle is a plugin whose files are here.
type bundle struct {
	Item
	manifest     manifest
	manifestPath string
}

type installation struct {
	Scope   claudeconfig.Scope `json:"scope"`
	Path    string             `json:"installPath"`
	Version string             `json:"version"`
	Project string             `json:"projectPath"`
}

// A choice is the entry of enabledPlugins that wins.
type choice struct {
	enabled bool
	from    *claudeconfig.Source
}

func (c *census) pluginRoot() string {
	if dir := (adapter.Host{Env: c.environ}).Getenv("CLAUDE_CODE_PLUGIN_CACHE_DIR"); dir != "" {
		return c.absolute(c.Dir, dir)
	}
	return filepath.Join(c.Config, "plugins")
}

func (c *census) listPlugins() {
	choices := map[string]choice{}
	eachSetting(c, "enabledPlugins", func(entries map[string]jsontext.Value, from *claudeconfig.Source) {
		for id, value := range entries {
			choices[id] = choice{value.Kind() == 't' || value.Kind() == '[', from}
		}
	})
	var installed struct {
		Plugins map[string][]installation `json:"plugins"`
	}
	c.readJSON(filepath.Join(c.pluginRoot(), "installed_plugins.json"), &installed)
	ids := slices.Concat(slices.Collect(maps.Keys(choices)), slices.Collect(maps.Keys(installed.Plugins)))
	slices.Sort(ids)
	catalogs := c.readCatalogs()
	for _, id := range slices.Compact(ids) {
		if !strings.HasSuffix(id, "@skills-dir") {
			c.addInstalled(id, choices[id], installed.Plugins[id], catalogs)
		}
	}
	c.addSkillFolders(claudeconfig.User, c.Config, choices)
	if own := filepath.Join(c.Dir, claudefiles.Folder); own != c.Config {
		c.addSkillFolders(claudeconfig.Project, own, choices)
	}
}

// A catalog is a marketplace that the user has added.
type catalog struct {
	root    string
	inPlace bool       // a local folder, whose plugins the vendor loads from there and not from its cache
	Plugins []manifest `json:"plugins"`
}

func (c *census) readCatalogs() map[string]catalog {
	var known map[string]struct {
		Source struct {
			Kind string `json:"source"`
		} `json:"source"`
		Location string `json:"installLocation"`
	}
	c.readJSON(filepath.Join(c.pluginRoot(), "known_marketplaces.json"), &known)
	catalogs := map[string]catalog{}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		file := known[name].Location
		found := catalog{root: file, inPlace: known[name].Source.Kind == "directory"}
		if realpath.IsFolder(file) {
			file = filepath.Join(file, ".claude-plugin/marketplace.json")
		}
		if c.readJSON(file, &found) {
			catalogs[name] = found
		}
	}
	return catalogs
}

func (c *census) addInstalled(id string, chosen choice, installs []installation, catalogs map[string]catalog) {
	name, market, _ := strings.Cut(id, "@")
	install, applies := c.installationHere(installs)
	plugin := Plugin{Item{Name: id, Scope: install.Scope, Path: install.Path, Status: Active}, install.Version}
	entry, listed := manifest{Name: name}, false
	for _, candidate := range catalogs[market].Plugins {
		if candidate.Name == name {
			entry, listed = candidate, true
		}
	}
	var folder string
	if catalogs[market].inPlace && loosejson.Decode(entry.Source, &folder) == nil {
		plugin.Path, applies = filepath.Join(catalogs[market].root, folder), true
	}
	plugin.choose(chosen)
	switch {
	case chosen.from == nil:
		plugin.mark(Disabled, "no enabledPlugins here names it", "")
	case market == "builtin":
		plugin.mark(Unverified, "it is inside the vendor's binary", plugin.By)
	case plugin.Path == "" || !realpath.IsFolder(plugin.Path):
		plugin.mark(Unverified, "enabled, but its files are not here; the vendor may fetch them", plugin.By)
	case !listed:
		plugin.mark(Unverified, "no known marketplace lists it", plugin.By)
	case !applies:
		plugin.mark(Unverified, "enabled here, but installed for another project", plugin.By)
	}
	c.addPlugin(plugin, entry)
}

// installationHere prefers this project's installation to the user's, and that to any.
func (c *census) installationHere(installs []installation) (best installation, applies bool) {
	for _, install := range installs {
		if install.Project == c.Dir || install.Project == c.places.Project() {
			return install, true
		}
		if !applies {
			best, applies = install, install.Project == ""
		}
	}
	return best, applies
}

func (p *Plugin) choose(chosen choice) {
	if chosen.from != nil && p.inPlay() {
		p.Scope, p.By = chosen.from.Scope, chosen.from.Path
		if !chosen.enabled {
			p.mark(Disabled, "false in enabledPlugins", chosen.from.Path)
		}
	}
}

// addSkillFolders finds the plugins that need no installing: a folder among the
// skills that has a manifest.
func (c *census) addSkillFolders(scope claudeconfig.Scope, base string, choices map[string]choice) {
	for _, dir := range c.list(filepath.Join(base, "skills")) {
		var own manifest
		if !c.readJSON(filepath.Join(dir, claudefiles.PluginManifest), &own) {
			continue
		}
		entry := manifest{Name: cmp.Or(own.Name, filepath.Base(dir))}
		plugin := Plugin{Item: Item{Name: entry.Name + "@skills-dir", Scope: scope, Path: dir, Status: Active}}
		c.lockToPlugins(&plugin.Item, "")
		chosen := choices[plugin.Name]
		if plugin.choose(chosen); chosen.from == nil && own.DefaultEnabled != nil && !*own.DefaultEnabled {
			plugin.mark(Disabled, "defaultEnabled is false", filepath.Join(dir, claudefiles.PluginManifest))
		}
		if scope == claudeconfig.Project {
			plugin.mark(Unverified, "it depends on whether the folder is trusted", "")
		}
		c.addPlugin(plugin, entry)
	}
}

func (c *census) addPlugin(plugin Plugin, entry manifest) {
	for _, key := range []string{"strictKnownMarketplaces", "blockedMarketplaces"} {
		if from := c.managedSetting(key, new([]jsontext.Value)); from != nil {
			plugin.mark(Unverified, key+" may rule out its marketplace", from.Path)
		}
	}
	if realpath.IsFolder(plugin.Path) {
		var own manifest
		path := filepath.Join(plugin.Path, claudefiles.PluginManifest)
		if !c.readJSON(path, &own) && realpath.Leads(path) {
			plugin.mark(Invalid, "its manifest can't be read", path)
		}
		own.Name, plugin.Version = cmp.Or(own.Name, entry.Name), cmp.Or(own.Version, plugin.Version)
		for mine, listed := range map[*jsontext.Value]jsontext.Value{
			&own.Skills: entry.Skills, &own.Commands: entry.Commands, &own.Agents: entry.Agents, &own.Hooks: entry.Hooks, &own.Servers: entry.Servers,
		} {
			if *mine == nil {
				*mine = listed
			}
		}
		c.bundles = append(c.bundles, bundle{plugin.Item, own, path})
	}
	c.Plugins = append(c.Plugins, plugin)
}

// origin is the start of an item that the plugin brings.
func (b bundle) origin(path string) Item {
	item := Item{Scope: FromPlugin, Plugin: b.Name, Path: path, Status: Active}
	if b.Status != Active {
		item.mark(b.Status, "its plugin is "+string(b.Status), b.By)
	}
	return item
}

// parts splits a manifest's value into paths, after the usual ones, and inline objects.
func (c *census) parts(b bundle, value jsontext.Value, usual ...string) (paths []string, inline []jsontext.Value) {
	var list []jsontext.Value
	if loosejson.Decode(value, &list) != nil {
		list = []jsontext.Value{value}
	}
	for _, part := range list {
		var name string
		if part.Kind() == '{' {
			inline = append(inline, part)
		} else if loosejson.Decode(part, &name) == nil {
			usual = append(usual, name)
		}
	}
	for _, name := range usual {
		if path := filepath.Join(b.Path, name); !realpath.Within(b.Path, path) {
			c.problem("%s: %q leads out of the plugin", b.manifestPath, name)
		} else if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, inline
}
