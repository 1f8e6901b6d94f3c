package files

import "github.com/metaharness/metaharness/internal/decide/guard/own"

// ownCommand stops the agent from answering for the user, or lifting the guard.
func (c *check) ownCommand() {
	switch c.Name {
	case "claude", "claude-code":
		c.claude()
	case own.Program:
		if call := own.Read(c.Args); call.Unresolved {
			c.report(SelfProtection, "it would run a command of metaharness that can't be resolved")
		} else if call.UserOnly {
			c.report(SelfProtection, call.Verb+" is for the user to run")
		}
	}
}

func (c *check) claude() {
	line := c.line()
	if words := line.Operands; len(words) > 2 && words[0].Text == "mcp" && words[1].Text == "remove" {
		c.report(mcpRemove, "it would remove the MCP server "+words[2].Text)
	}
}
