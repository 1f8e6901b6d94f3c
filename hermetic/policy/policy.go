// Package policy loads metaharness's own policy for a run. It is apart from the
// runner so that an embedder who has no use for it links no SQL parser.
package policy

import (
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/decide/policy"
)

// Load reads a policy file, as `run --policy` does. An empty path gives the defaults.
func Load(path string) (runner.Policy, error) {
	loaded, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	return loaded, nil
}
