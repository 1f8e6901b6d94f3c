package inventory

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

const maxSlug = 200 // the vendor cuts a longer name and adds a hash

// LoadedMemory lists the memory files that a session in places.Dir loads as it starts.
func LoadedMemory(places claudeconfig.Places, environ []string) (paths []string) {
	c := newCensus(places, environ, "")
	c.readSettings()
	c.listMemory()
	for _, item := range c.Memory {
		if item.Status == Active {
			paths = append(paths, item.Path)
		}
	}
	return paths
}

func (c *census) listMemory() {
	start := Item{Scope: claudeconfig.User, Status: Active}
	for _, name := range []string{"CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_CLAUDE_MDS"} {
		if on, by := c.switchedOn(name); on {
			start.mark(Disabled, name, by)
		}
	}
	if enabled, from := setting[bool](c, "autoMemoryEnabled"); from != nil && !enabled {
		start.mark(Disabled, "autoMemoryEnabled is false", from.Path)
	}
	usual := start
	if dir, from := setting[string](c, "autoMemoryDirectory"); filepath.IsAbs(dir) || strings.HasPrefix(dir, "~/") {
		chosen := start.in(from.Scope)
		chosen.mark(Active, "", from.Path)
		c.addMemory(chosen, c.absolute("", dir))
		usual.mark(Shadowed, "autoMemoryDirectory names another folder", from.Path)
	}
	projects, name := filepath.Join(c.Config, "projects"), claudefiles.Slug(c.places.Project())
	if len(name) <= maxSlug {
		c.addMemory(usual, filepath.Join(projects, name, "memory"))
	} else {
		usual.mark(Unverified, "the folder's name ends in a hash, so it may be another project's", "")
		for _, dir := range c.list(projects) {
			if strings.HasPrefix(filepath.Base(dir), name[:maxSlug]+"-") {
				c.addMemory(usual, filepath.Join(dir, "memory"))
			}
		}
	}
	start.mark(Unverified, "an agent's memory, read if that agent's front matter asks for it", "")
	c.addMemory(start, filepath.Join(c.Config, "agent-memory"))
	if own := filepath.Join(c.Dir, claudefiles.Folder); own != c.Config {
		c.addMemory(start.in(claudeconfig.Project), filepath.Join(own, "agent-memory"))
	}
	c.addMemory(start.in(claudeconfig.Local), filepath.Join(c.Dir, claudefiles.Folder, "agent-memory-local"))
}

func (c *census) addMemory(start Item, dir string) {
	for _, path := range c.markdownUnder(dir) {
		item := start
		item.Name, item.Path = strings.TrimPrefix(path, dir+"/"), path
		if item.Name != "MEMORY.md" && item.Status == Active {
			item.mark(OnDemand, "when the agent looks it up", item.By)
		}
		c.Memory = append(c.Memory, item)
	}
}
