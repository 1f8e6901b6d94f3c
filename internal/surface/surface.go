// Package surface has what the ways in to the gate share, apart from a run: the
// hook, the MCP proxy and exec, which are its subpackages.
package surface

import (
	"fmt"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// Options are the gate's, and the way to find its policy.
type Options struct {
	gate.Options
	// FindPolicy loads the policy that holds in some folders.
	FindPolicy func(dirs ...string) (*policy.Policy, error)
}

// Open opens the gate for the calls of a project, which may also be made in more
// folders. A policy that fails to load shows in each call's fate.
func (o Options) Open(project string, more ...string) (*gate.Gate, *policy.Policy) {
	found, err := o.FindPolicy(append([]string{project}, more...)...)
	if err != nil {
		found = policy.Broken(err)
		if !o.Enforce {
			o.Tell(fmt.Sprintf("%v; going on with the defaults, since nothing is enforced", err))
		}
	}
	if o.Surface != journal.Hook { // that is started for each call, and setup has told of them
		for _, warning := range found.Warnings(project) {
			o.Tell(warning)
		}
	}
	o.Policy, o.Site = found, policy.Here(o.Environ, project)
	o.Approvers = found.Approvers()
	return gate.Open(o.Options), found
}
