package gate

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Call is what every surface makes of its input: an agent's tool call, or else
// one of Argv, SQL and Plan.
type Call struct {
	adapter.Call
	// Resource is the operator's name for what the call acts on, as in db:prod.
	Resource string

	AgentType    string   // of the subagent that makes it
	Instructions []string // the instruction files that its agent has loaded

	Argv  []string    // a command that no shell reads
	Stdin guard.Input // what that command would read
	Plan  []byte      // the JSON of a Terraform plan, which the command would apply
	SQL   string
	// Changed, if set, reports whether the file that Stdin or Plan came from is now another.
	Changed func() bool
}

// Resources are the names under which a policy can bind the call, from the narrowest.
func (c Call) Resources() (names []string) {
	if c.Resource != "" {
		names = append(names, c.Resource)
	}
	switch {
	case c.Argv != nil:
		names = append(names, "exec:"+filepath.Base(c.Argv[0]))
	case c.Name != "" || c.Operation.Op != "":
		names = append(names, c.Call.Resources()...)
	}
	return names
}

// entry describes the call for the journal. What it would write to a file is left out.
func (c Call) entry() journal.Entry {
	asked := journal.Asked{Tool: c.Name, Dir: c.Dir, Command: c.Command, Argv: c.Argv}
	if names := c.Resources(); names != nil {
		asked.Resource = strings.TrimSuffix(names[0], "/") // an MCP message may name no tool
	}
	for _, use := range c.Paths {
		asked.Paths = append(asked.Paths, use.Path)
	}
	switch c.Operation.Op {
	case protocol.Shell, protocol.FileRead, protocol.FileWrite, protocol.FileEdit:
	default:
		asked.Input = c.Input
	}
	return journal.Entry{Call: c.ID, Agent: c.AgentID, AgentType: c.AgentType, Parent: c.ParentCallID, Asked: asked}
}
