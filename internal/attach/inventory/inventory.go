// Package inventory lists what a user's own Claude Code would load in a folder,
// and which of two equal names wins. It reads files and starts nothing.
//
// TestAgainstVendor holds the order of precedence against the real binaries.
package inventory

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/gitdir"
)

// Format tags a report.
const Format = "metaharness.inventory/1"

// A Report is safe to share as far as secrets can be recognized.
type Report struct {
	Format       string   `json:"format"`
	Dir          string   `json:"dir"`
	Config       string   `json:"config_dir"`
	Version      string   `json:"vendor_version"` // empty when no file tells
	Settings     []Item   `json:"settings"`
	Servers      []Server `json:"mcp_servers"`
	Hooks        []Hook   `json:"hooks"`
	Skills       []Item   `json:"skills"`
	Commands     []Item   `json:"commands"`
	Agents       []Item   `json:"agents"`
	Plugins      []Plugin `json:"plugins"`
	Instructions []Item   `json:"instructions"`
	Memory       []Item   `json:"memory"`
	Problems     []string `json:"problems"`   // files not read, and limits reached
	Unverified   []string `json:"unverified"` // what no file here can tell
}

// An Item is one thing that the vendor could load.
type Item struct {
	Name   string             `json:"name"`
	Scope  claudeconfig.Scope `json:"scope"`
	Plugin string             `json:"plugin,omitempty"`
	Path   string             `json:"path"`
	Status Status             `json:"status"`
	Reason string             `json:"reason,omitempty"`
	By     string             `json:"by,omitempty"` // the file that decided the status
}

// FromPlugin is the scope of what a plugin brings.
const FromPlugin claudeconfig.Scope = "plugin"

// A Status is what the vendor does with an item.
type Status string

// The statuses. Each but Active comes with a reason.
const (
	Active     Status = "active"
	OnDemand   Status = "on-demand"
	Unapproved Status = "unapproved"
	Unverified Status = "unverified"
	Shadowed   Status = "shadowed"
	Disabled   Status = "disabled"
	Invalid    Status = "invalid"
)

// inPlay reports whether the vendor may yet load the item.
func (i Item) inPlay() bool {
	return i.Status != Shadowed && i.Status != Disabled && i.Status != Invalid
}

// mark keeps the first reason for which an item is out of play.
func (i *Item) mark(status Status, reason, by string) {
	if i.inPlay() {
		i.Status, i.Reason, i.By = status, reason, by
	}
}

// A census is an inventory being taken.
type census struct {
	Report
	places  claudeconfig.Places
	environ []string
	sources []claudeconfig.Source // the usable ones, from the one that the others override
	state   claudeconfig.ProjectState
	masker  masker
	top     string   // of the git worktree that holds Dir, if one does
	nested  []string // folders below Dir that hold something of the vendor's
	budget  int      // entries of the vendor's folders that may still be listed
	bundles []bundle
	carried []carriedHooks
}

func newCensus(places claudeconfig.Places, environ []string, version string) *census {
	return &census{
		Report: Report{Format: Format, Dir: places.Dir, Config: places.Config, Version: version},
		places: places, environ: environ, masker: newMasker(environ), top: gitdir.Top(places.Dir), budget: maxEntries,
	}
}

// Take reads everything that applies in places.Dir. With an empty version it
// looks for that of the `claude` on the environment's PATH.
func Take(places claudeconfig.Places, environ []string, version string) Report {
	if version == "" {
		version = versionOnPath(adapter.Host{Env: environ}.Getenv("PATH"))
	}
	c := newCensus(places, environ, version)
	c.readSettings()
	c.findNested()
	c.listPlugins()
	c.listServers()
	c.listSkillsAndCommands()
	c.listAgents()
	c.listHooks()
	c.listInstructions()
	c.listMemory()
	c.listDoubts()
	return c.Report
}

func (c *census) problem(format string, args ...any) {
	if message := c.masker.text(fmt.Sprintf(format, args...)); !slices.Contains(c.Problems, message) {
		c.Problems = append(c.Problems, message)
	}
}

// doubtAll is for a cause that can change anything.
func (c *census) doubtAll(reason, by string) {
	c.Unverified = append(c.Unverified, reason)
	for _, section := range c.sections()[1:] { // the settings files are read regardless
		for _, row := range section.rows {
			if row.Status == Active {
				row.mark(Unverified, reason, by)
			}
		}
	}
}

func (c *census) listDoubts() {
	if from := c.managedSetting("policyHelper", new(struct{})); from != nil {
		c.doubtAll("policyHelper computes the managed settings at each start, and was not run", from.Path)
	}
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		if on, by := c.switchedOn(name); on {
			c.doubtAll(name+" is set, which turns most customization off", by)
		}
	}
	if c.Version == "" {
		c.Unverified = append(c.Unverified, "the vendor's version: no file on PATH tells it; give --vendor-version")
	} else if c.Version != olderMeasured && c.Version != newerMeasured {
		c.Unverified = append(c.Unverified, fmt.Sprintf("version %s: precedence was measured on %s and %s", c.Version, olderMeasured, newerMeasured))
	}
	c.Unverified = append(c.Unverified,
		"what a session adds: --settings, --mcp-config, --agents, --plugin-dir, --add-dir",
		"what is in no file here: claude.ai connectors, settings from a server or MDM, the vendor's built-in items")
}
