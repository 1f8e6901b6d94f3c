package runner

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// An admission is the operations in force, and the tools that are admitted by name.
type admission struct {
	operations []protocol.Operation
	tools      []string
	given      bool // by a frame or --allow, and not just the default
}

func (o *Options) admission() admission {
	if o.Frame != nil {
		return admission{operations: o.Frame.Operations, given: true}
	}
	operations := append(protocol.DefaultOperations(), o.Allow...)
	if len(o.Tools) > 0 || o.ToolsFile != "" {
		operations = append(operations, protocol.Operation{Op: protocol.MCPCall, Server: protocol.EmbedderServer})
	}
	return admission{operations, o.AllowTools, len(o.Allow)+len(o.AllowTools) > 0}
}

func (a admission) covers(call protocol.Operation) bool {
	return slices.ContainsFunc(a.operations, func(o protocol.Operation) bool {
		// A vendor may know an MCP tool only as it has respelled it.
		respelled := protocol.Operation{Op: o.Op, Server: o.Server, Tool: mcpname.Spell(o.Tool)}
		return o.Admits(call) || respelled.Admits(call)
	})
}

func (a admission) hasAny() bool { return len(a.operations)+len(a.tools) > 0 }

// String lists what is admitted, as --allow takes it.
func (a admission) String() string {
	return strings.Join(append([]string{protocol.FormatOperations(a.operations)}, a.tools...), ", tool:")
}
