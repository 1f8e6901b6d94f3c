package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/inventory"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/hook"
	"github.com/metaharness/metaharness/internal/vendors"
)

func hookCommand() *cobra.Command {
	f := &gateFlags{}
	f.Surface = journal.Hook
	var failMode failModeFlag
	var acknowledge bool
	cmd := &cobra.Command{
		Use:   "hook claude",
		Short: "Answer one hook event of your own Claude Code; setup registers this",
		Long: `Answer one hook event of your own Claude Code, read from stdin, and record it.

Under --enforce it denies what the policy blocks, and brings up the vendor's own
prompt for what needs approval, or waits for the console. Otherwise it says nothing.`,
		ValidArgs: vendors.Attachable(),
		Args:      oneAttachable,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := f.here(cmd.Flags()); err != nil {
				return err
			}
			search := attach.PolicySearch{Named: f.policyFile, Environ: f.Environ, ForHook: true}
			running := &attach.RunningHook{Search: search, Enforce: f.Enforce}
			f.FindPolicy = running.FindPolicy
			reply := hook.Answer(hook.Options{
				Options: f.Options, FailOpen: bool(failMode),
				Line: strings.Join(os.Args, "\x00"), Company: running.Company, Memory: loadedMemory,
			}, os.Stdin)
			if acknowledge {
				reply = cmp.Or(reply, hook.NoObjection)
			}
			if reply != "" {
				fmt.Println(reply)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&f.Enforce, "enforce", false, enforceUsage)
	f.registerPolicy(cmd.Flags())
	failMode.register(cmd.Flags())
	cmd.Flags().DurationVar(&f.ApprovalTimeout, "approval-timeout", 0, "wait this long for the console's approvers, where the policy names them")
	cmd.Flags().BoolVar(&acknowledge, "acknowledge", false, "print {} in place of nothing, so that a caller can tell it from a crash")
	return withRole(harmless, cmd)
}

func loadedMemory(project string) []string {
	places, err := claudeconfig.Find(os.Environ(), project)
	if err != nil || project == "" {
		return nil
	}
	return inventory.LoadedMemory(places, os.Environ())
}

// oneAttachable is for the verbs that attach to a user's own agent.
func oneAttachable(cmd *cobra.Command, args []string) error {
	if err := exactly(1)(cmd, args); err != nil || slices.Contains(cmd.ValidArgs, args[0]) {
		return err
	}
	return fmt.Errorf("%s knows no kind %q; use %s", cmd.Name(), args[0], text.List(cmd.ValidArgs))
}

// A failModeFlag is true for open.
type failModeFlag bool

func (f *failModeFlag) register(set *pflag.FlagSet) {
	set.Var(f, "fail-mode", "what a call does under --enforce when the hook fails: `MODE` is closed, or open to let it go on")
}

func (f *failModeFlag) String() string {
	return map[failModeFlag]string{true: "open", false: "closed"}[*f]
}
func (*failModeFlag) Type() string { return "string" }

func (f *failModeFlag) Set(value string) error {
	if *f = value == "open"; f.String() != value {
		return fmt.Errorf("use open or closed, not %q", value)
	}
	return nil
}
