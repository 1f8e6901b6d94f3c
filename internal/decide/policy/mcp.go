package policy

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// spelled writes a resource, or a pattern for resources, as the vendor would write
// its MCP names. A hook is told no more than that, so every surface goes by it.
func spelled(resource string) string {
	if names, ok := strings.CutPrefix(resource, "mcp:"); ok {
		server, tool, hasTool := strings.Cut(names, "/")
		if hasTool {
			return "mcp:" + spelledAroundStars(server) + "/" + spelledAroundStars(tool)
		}
		return "mcp:" + spelledAroundStars(server)
	}
	if tool, ok := strings.CutPrefix(resource, "tool:"); ok && mcpname.Is(tool) {
		return "tool:" + spelledAroundStars(tool)
	}
	return resource
}

func spelledAroundStars(pattern string) string {
	pieces := strings.Split(pattern, "*")
	for i, piece := range pieces {
		pieces[i] = mcpname.Spell(piece)
	}
	return strings.Join(pieces, "*")
}

// resourcesOf are the names under which a call is looked up, from the narrowest.
func resourcesOf(call gate.Call) []string {
	names := call.Resources()
	if op := call.Operation; op.Op == protocol.MCPCall {
		names = append(names, "tool:"+mcpname.Join(op.Server, op.Tool)) // whatever its vendor calls it
	}
	for i, name := range names {
		names[i] = spelled(name)
	}
	return slices.Compact(names)
}

// Servers are the MCP servers that the policy names, as its files write them.
func (p *Policy) Servers() (servers []string) {
	for _, f := range p.all() {
		servers = append(servers, f.servers...)
	}
	if p.also != nil {
		servers = appendNew(servers, p.also.Servers())
	}
	return servers
}
