package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/loosejson"
)

func (c *census) readSettings() {
	for _, source := range c.places.Sources() {
		item := Item{Name: filepath.Base(source.Path), Scope: source.Scope, Path: source.Path, Status: Active}
		if source.Err != nil {
			c.problem("%v", source.Err)
			item.mark(Invalid, "it can't be read, so nothing in it is listed", "")
		} else {
			c.sources = append(c.sources, source)
		}
		c.Settings = append(c.Settings, item)
	}
	slices.Reverse(c.Settings)
	_, c.state, _ = c.places.ReadState() // listServers reports the error
}

// eachSetting visits a key's values, from the one that the others override.
func eachSetting[T any](c *census, key string, visit func(value T, from *claudeconfig.Source)) {
	for i, source := range c.sources {
		if raw := source.Rest[key]; raw != nil {
			var value T
			if loosejson.Decode(raw, &value) != nil {
				c.problem("%s: %q has the wrong type, for which the vendor may drop the whole file", source.Path, key)
				continue
			}
			visit(value, &c.sources[i])
		}
	}
}

// setting returns the value that wins, and no source if there is none.
func setting[T any](c *census, key string) (value T, from *claudeconfig.Source) {
	eachSetting(c, key, func(v T, source *claudeconfig.Source) { value, from = v, source })
	return value, from
}

// managedSetting reads a key that only an administrator can set.
func (c *census) managedSetting(key string, into any) *claudeconfig.Source {
	for i, source := range slices.Backward(c.sources) {
		if source.Scope == claudeconfig.Managed && loosejson.Decode(source.Rest[key], into) == nil {
			return &c.sources[i]
		}
	}
	return nil
}

func (c *census) switchedOn(name string) (on bool, by string) {
	return claudeconfig.SwitchedOn(name, c.environ, c.sources)
}

// lockToPlugins applies the administrator's ban on a user's own skills, agents,
// hooks or mcp. The empty surface is one that any such ban takes in.
func (c *census) lockToPlugins(item *Item, surface string) {
	const key = "strictPluginOnlyCustomization"
	if item.Scope == claudeconfig.Managed || item.Scope == FromPlugin {
		return
	}
	var all bool
	var surfaces []string
	if from := c.managedSetting(key, &all); all {
		item.mark(Disabled, key, from.Path)
	} else if from := c.managedSetting(key, &surfaces); len(surfaces) > 0 && (surface == "" || slices.Contains(surfaces, surface)) {
		item.mark(Disabled, key, from.Path)
	}
}

// absolute reads a path as the vendor does, with ~ for the home folder.
func (c *census) absolute(base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.places.Home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
