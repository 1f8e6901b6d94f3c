package inventory

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A Server is an MCP server, with its secrets masked.
type Server struct {
	Item
	Type    string            `json:"type"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// A candidate is a server before it is masked.
type candidate struct {
	Item
	entry claudeconfig.MCPServer
}

func (s candidate) argv() []string {
	if s.entry.Command == "" {
		return nil
	}
	return append([]string{s.entry.Command}, s.entry.Args...)
}

// sameAs is how the vendor spots a plugin's server that is there already.
func (s candidate) sameAs(other candidate) bool {
	ownFiles := s.Plugin != other.Plugin && strings.Contains(string(s.entry.Raw), "${CLAUDE_PLUGIN_")
	return !ownFiles && s.entry.URL == other.entry.URL && slices.Equal(s.argv(), other.argv())
}

func (c *census) listServers() {
	entries, errs := c.places.MCPServers()
	for _, err := range errs {
		c.problem("%v", err)
	}
	var all []candidate
	for _, entry := range entries {
		all = append(all, candidate{Item{Name: entry.Name, Scope: entry.Scope, Path: entry.Path, Status: Active}, entry})
	}
	for _, b := range c.bundles {
		all = append(all, c.pluginServers(b)...)
	}
	policy, winners := c.readServerPolicy(), map[string]Item{}
	var started []candidate
	for _, server := range all {
		c.skip(&server)
		if winner, taken := winners[server.Name]; taken {
			server.mark(Shadowed, "the "+string(winner.Scope)+" one wins", winner.Path)
		} else if server.inPlay() {
			winners[server.Name] = server.Item
		}
		policy.apply(&server)
		if server.Scope == FromPlugin {
			if at := slices.IndexFunc(started, server.sameAs); at >= 0 {
				server.mark(Shadowed, "the same command or URL as "+started[at].Name, started[at].Path)
			}
		}
		if server.inPlay() {
			started = append(started, server)
		}
		c.Servers = append(c.Servers, Server{
			Item: server.Item, Type: server.entry.Type,
			Command: c.masker.argv(server.argv()), Env: c.masker.values(server.entry.Env),
			URL: c.masker.redactor.Text(c.masker.address(server.entry.URL)), Headers: c.masker.values(server.entry.Headers),
		})
	}
	slices.SortStableFunc(c.Servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
}

// skip marks the entries that leave their name to the next one.
func (c *census) skip(server *candidate) {
	managed := c.places.ManagedMCP()
	switch err := server.entry.Err; {
	case errors.Is(err, claudeconfig.ErrRejected):
		by := c.places.State
		eachSetting(c, "disabledMcpjsonServers", func(names []string, from *claudeconfig.Source) {
			if slices.Contains(names, server.Name) {
				by = from.Path
			}
		})
		server.mark(Disabled, err.Error(), by)
	case err != nil && !errors.Is(err, claudeconfig.ErrManagedOnly):
		server.mark(Invalid, err.Error(), "")
	case server.Scope == claudeconfig.Managed || !realpath.Leads(managed):
	case c.readJSON(managed, new(struct{})):
		server.mark(Disabled, claudeconfig.ErrManagedOnly.Error(), managed)
	default:
		c.onlyOlder(&server.Item, "a managed-mcp.json that can't be read", managed)
	}
	c.lockToPlugins(&server.Item, "mcp")
}

// pluginServers puts the last of equal names first, since it wins.
func (c *census) pluginServers(b bundle) (servers []candidate) {
	add := func(path string, raw jsontext.Value) {
		var entries claudeconfig.MCPEntries
		err := loosejson.Decode(raw, &entries)
		if wrapped := entries["mcpServers"]; wrapped != nil {
			entries = nil
			err = loosejson.Decode(wrapped, &entries)
		}
		if err != nil {
			c.problem("%s: the MCP servers must be an object", path)
		}
		for _, entry := range entries.Parse(FromPlugin, path) {
			server := candidate{b.origin(path), entry}
			server.Name = "plugin:" + b.manifest.Name + ":" + entry.Name
			servers = append(servers, server)
		}
	}
	paths, inline := c.parts(b, b.manifest.Servers, claudefiles.ProjectServers)
	for _, raw := range slices.Backward(inline) {
		add(b.manifestPath, raw)
	}
	for _, path := range slices.Backward(paths) {
		var raw jsontext.Value
		if !strings.HasSuffix(path, ".json") {
			c.Unverified = append(c.Unverified, c.masker.text("the MCP servers packed in "+path))
		} else if c.readJSON(path, &raw) && raw != nil {
			add(path, raw)
		}
	}
	return servers
}
