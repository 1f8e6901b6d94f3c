package wire

import (
	"path"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// A CallState is how far a call has come through the two seams.
type CallState int

// The states of a call.
const (
	Announced CallState = iota // by the model or the vendor, and not yet at the hook
	Reported                   // its tool.requested is out, though no hook held it
	Held
	Denied
	Allowed
	Passed // the permission prompt too, which an allow does once
)

// Script gives a shell call its script.
func Script(call *adapter.Call, script string) {
	call.Command = script
	programs, _ := shell.Programs(script) // the policy, or else Report, tells of a script that can't be read
	for _, program := range programs {
		call.Subjects = append(call.Subjects, "proc:"+program)
	}
}

// Reach adds a file to a call.
func Reach(call *adapter.Call, file string, write bool) {
	call.Paths = append(call.Paths, adapter.PathUse{Path: file, Write: write})
	call.Subjects = append(call.Subjects, "file:"+path.Clean(file))
}

// MCP gives a call the operation that a tool's name stands for, if there is one.
func MCP(call *adapter.Call, name string, servers []string) {
	if call.Operation = MCPOperation(name, servers); call.Operation.Op != "" {
		call.Subjects = []string{"mcp:" + call.Operation.Server + "/" + call.Operation.Tool}
	}
}

// MCPOperation finds the server among those that the vendor started, since a
// server's name may itself hold the separator. A name that two servers could
// own has no operation.
func MCPOperation(name string, servers []string) protocol.Operation {
	var owners []protocol.Operation
	for _, server := range servers {
		if tool, ok := mcpname.ToolOf(name, server); ok {
			owners = append(owners, protocol.Operation{Op: protocol.MCPCall, Server: server, Tool: tool})
		}
	}
	if len(owners) != 1 {
		return protocol.Operation{}
	}
	return owners[0]
}
