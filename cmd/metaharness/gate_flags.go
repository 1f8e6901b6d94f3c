package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface"
)

const policyUsage = "the policy's `FILE` (default: the one given to setup, else your own, else the built-in one)"

const enforceUsage = "stop what the policy blocks, and hold what needs approval; without it, verdicts are only recorded"

// gateFlags are those of every verb that puts a call to the policy.
type gateFlags struct {
	surface.Options
	policyFile string
}

func (f *gateFlags) registerPolicy(set *pflag.FlagSet) {
	set.StringVar(&f.policyFile, "policy", "", policyUsage)
}

func (f *gateFlags) registerResource(set *pflag.FlagSet) {
	set.StringVar(&f.Resource, "resource", "", "the `NAME` under which the policy binds the call, as in db:prod")
}

func (f *gateFlags) register(set *pflag.FlagSet) {
	set.BoolVar(&f.Enforce, "enforce", false, enforceUsage)
	f.registerPolicy(set)
	f.registerResource(set)
	registerApprovalTimeout(set, &f.ApprovalTimeout)
}

func registerApprovalTimeout(set *pflag.FlagSet, timeout *time.Duration) {
	set.DurationVar(timeout, "approval-timeout", runner.DefaultApprovalTimeout, "deny a call that nobody approves in this long")
}

// here completes the options, and returns the current folder.
func (f *gateFlags) here(set *pflag.FlagSet) (dir string, err error) {
	f.Environ, f.Tell = os.Environ(), complain
	f.Console = machine.Console{Environ: f.Environ}
	f.FindPolicy = attach.PolicySearch{Named: f.policyFile, Environ: f.Environ}.Find
	if err := refuseEmpty(set); err != nil {
		return "", err
	}
	if f.ApprovalTimeout < 0 {
		return "", errors.New("--approval-timeout must be positive, such as 10m")
	}
	if err := policy.CheckResource(f.Resource); f.Resource != "" && err != nil {
		return "", fmt.Errorf("--resource: %w", err)
	}
	dir, _ = realpath.Abs(".") // the guards take an empty one as not known
	return dir, nil
}
