package files

import "github.com/metaharness/metaharness/internal/guard/shell/options"

// ownCommand stops the agent from answering for the user, or lifting the guard.
func (c *check) ownCommand() {
	if c.Name != "metaharness" {
		return
	}
	line := options.Parse(c.Args, "--policy --resource --wait")
	if len(line.Operands) == 0 {
		return
	}
	// Only here is --help surely an option, and not another option's value.
	if len(c.Args) == 2 && line.Has("-h --help") {
		return
	}
	switch verb := line.Operands[0]; {
	case verb.Unknown || verb.Glob:
		c.report(SelfProtection, "it would run a command of metaharness that can't be resolved")
	case verb.Text == "approve" && len(line.Operands) > 1, options.Among(verb.Text, "teardown unprotect setup"):
		c.report(SelfProtection, "metaharness "+verb.Text+" is for the user to run")
	}
}
