package files

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// ownCommand stops the agent from answering for the user, or lifting the guard.
func (c *check) ownCommand() {
	if c.Name == "claude" || c.Name == "claude-code" {
		c.claude()
	}
	if c.Name != "metaharness" {
		return
	}
	line := c.line()
	if len(line.Operands) == 0 {
		return
	}
	// Only here is --help surely an option, and not another option's value.
	if len(c.Args) == 2 && line.Has("help") {
		return
	}
	switch verb := line.Operands[0]; {
	case verb.Unknown || verb.Glob:
		c.report(SelfProtection, "it would run a command of metaharness that can't be resolved")
	case verb.Text == "setup" && isDryRun(c.Args):
	case verb.Text == "approve" && len(line.Operands) > 1, options.Among(verb.Text, "teardown unprotect setup"):
		c.report(SelfProtection, "metaharness "+verb.Text+" is for the user to run")
	}
}

// isDryRun holds only where --dry-run is no option's value, and is not taken back.
func isDryRun(args []guard.Word) (dry bool) {
	mayBeValue := false
	for _, arg := range args {
		if arg.Unknown || arg.Glob || arg.Text == "--" || strings.HasPrefix(arg.Text, "--dry-run=") {
			return false
		}
		dry = dry || arg.Text == "--dry-run" && !mayBeValue
		mayBeValue = strings.HasPrefix(arg.Text, "-") && !strings.Contains(arg.Text, "=") && !options.Among(arg.Text, "--enforce --json")
	}
	return dry
}

func (c *check) claude() {
	line := c.line()
	if words := line.Operands; len(words) > 2 && words[0].Text == "mcp" && words[1].Text == "remove" {
		c.report(mcpRemove, "it would remove the MCP server "+words[2].Text)
	}
}
