package claude

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// serverFaults say, by its status, why a declared server is of no use. The vendor waits for
// it before the first turn, so one that is still pending has had its time (live: mcp/silent).
var serverFaults = map[string]string{
	"failed": "failed to start; its command runs in the agent's folder with the run's environment, " +
		"so give absolute paths, and pass what it needs with --env, or in a sandbox with --mount",
	"pending": "did not answer in time; check that it speaks MCP, " +
		"or give it more than 30 s, as with --env MCP_TIMEOUT=90000",
	"needs-auth": `wants a login, which a run can't make; give it a token in its "headers"`,
}

func (s *session) checkServers(servers []protocol.MCPServer) {
	for _, server := range servers {
		status := optional.Value(server.Status)
		if fault := serverFaults[status]; fault != "" && slices.Contains(s.plan.Declared.MCPServers, server.Name) {
			s.Step.Refusal = fmt.Errorf("%w: the server %q %s", advice.Flag("mcp-config"), server.Name, fault)
		} else if status != "connected" {
			s.Warn("MCP_NOT_CONNECTED", "the MCP server %q is %q, so the model may lack its tools", server.Name, status)
		}
	}
}
