// Package own reads metaharness's own command line, for the guards.
//
// The guards also run inside embedders, which have no command tree. So what they
// know of it is a table, which a test in cmd/metaharness writes from the tree and
// holds to it.
package own

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A Role says what a verb means when an agent runs it.
type Role string

// The roles.
const (
	// Harmless verbs may be run by an agent.
	Harmless Role = "harmless"
	// RunsOperands verbs run their operands as a command, which is judged in turn.
	RunsOperands Role = "runs its operands"
	// UserOnly verbs answer for the user, lift a guard or change the record.
	UserOnly Role = "user only"
	// UserOnlyWithOperand verbs only list things until they are given one.
	UserOnlyWithOperand Role = "user only, with an operand"
	// UserOnlyUnlessDryRun verbs change nothing under --dry-run.
	UserOnlyUnlessDryRun Role = "user only, unless a dry run"
)

// A verb is one command of the tree. Its lists are parted by spaces.
type verb struct {
	names          string // and its aliases
	role           Role
	flags          string // as in options.Spec, without --help
	commandFlags   string // whose value is a command that the verb runs
	scriptFlags    string // whose value it gives to a shell
	stopsAtOperand bool
	verbs          []verb
}

func (v verb) below(name string) (verb, bool) {
	at := slices.IndexFunc(v.verbs, func(sub verb) bool { return options.Among(name, sub.names) })
	if at < 0 {
		return verb{}, false
	}
	return v.verbs[at], true
}

// leadsToHarm reports whether there is anything to judge in a verb below this one.
func (v verb) leadsToHarm() bool {
	return slices.ContainsFunc(v.verbs, func(sub verb) bool {
		return sub.role != Harmless || sub.commandFlags+sub.scriptFlags != "" || sub.leadsToHarm()
	})
}
