package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/protocol"
)

type setupFlags struct {
	attach.Request
	vendor           vendorFlags
	scope, tokenFile string
	approvalTimeout  time.Duration
	json             bool
}

func setupCommand() *cobra.Command {
	f := &setupFlags{}
	cmd := &cobra.Command{
		Use:   "setup claude",
		Short: "Put your own Claude Code under the policy and in the journal",
		Long: `Add hooks to your own Claude Code's settings, and prove in a scratch home that
they fire. It observes unless you add --enforce. Running it again replaces what it
added before, and teardown takes that out.`,
		Example: `  metaharness setup claude
  metaharness setup claude --enforce --policy policy.yaml`,
		ValidArgs: vendors.Attachable(),
		Args:      oneAttachable,
		RunE:      f.run,
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.BoolVar(&f.Enforce, "enforce", false, enforceUsage)
	set.StringVar(&f.Policy, "policy", "", policyUsage)
	(*failModeFlag)(&f.FailOpen).register(set)
	set.DurationVar(&f.approvalTimeout, "approval-timeout", 0, "let a call wait this long for the console's approvers (default: 2m, if the policy names them)")
	set.StringVar(&f.scope, "scope", "user", "whose settings: `SCOPE` is user, project, local or managed")
	set.StringVar(&f.VersionFloor, "version-floor", "", "with --scope managed, the lowest `VERSION` of Claude Code that may start")
	set.StringVar(&f.Endpoint, "otlp-endpoint", "", "send Claude Code's own logs and metrics to the OTLP/HTTP collector at `URL`")
	set.StringVar(&f.tokenFile, "otlp-token-file", "", "the `FILE` with that collector's bearer token; - is stdin")
	f.vendor.registerOwn(set)
	set.BoolVar(&f.DryRun, "dry-run", false, "print what would be added, and change nothing")
	set.BoolVar(&f.json, "json", false, "print JSON")
	return withRole(userOnlyUnlessDryRun, cmd)
}

func currentUser() (attach.User, error) {
	dir, err := realpath.Abs(".")
	if err != nil {
		return attach.User{}, fmt.Errorf("finding the current folder: %w", err)
	}
	return attach.FindUser(os.Environ(), dir)
}

// own finds the Claude Code that the user would start, which is the one on PATH
// before the installed pin.
func (v *vendorFlags) own(ctx context.Context) (vendor install.Vendor, named bool, err error) {
	command, err := v.command()
	if err != nil {
		return vendor, true, err
	}
	attachable, _ := vendors.Find(vendors.Attachable()[0])
	distribution := attachable.Distribution()
	named = command != nil
	if path, err := exec.LookPath(distribution.Program); !named && err == nil {
		command = []string{path}
	}
	vendor, err = install.NewStore(distribution, os.Environ()).Locate(ctx, command)
	return vendor, named, err
}

func (f *setupFlags) complete(ctx context.Context) error {
	scopes, err := among("--scope", []string{f.scope}, claudeconfig.Scopes())
	if err != nil {
		return err
	}
	f.Scope = scopes[0]
	if f.WaitSeconds = int(f.approvalTimeout.Seconds()); f.approvalTimeout != 0 && (f.WaitSeconds < 1 || f.approvalTimeout > 24*time.Hour) {
		return errors.New("--approval-timeout must be from 1s to 24h")
	}
	if f.tokenFile != "" {
		token, err := readFileOrStdin(f.tokenFile)
		if f.Token = strings.TrimPrefix(strings.TrimSpace(string(token)), "Bearer "); err != nil {
			return fmt.Errorf("--otlp-token-file %w", err)
		} else if f.Token == "" {
			return errors.New("--otlp-token-file is empty; put the bearer token in it")
		}
	}
	if vendor, named, err := f.vendor.own(ctx); err == nil {
		f.Vendor = vendor
	} else if named {
		return err
	}
	f.Program, err = selfpath.Lasting(os.Environ())
	return err
}

func (f *setupFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := untilSignalled(cmd)
	defer stop()
	user, err := currentUser()
	if err = errors.Join(refuseEmpty(cmd.Flags()), err); err != nil {
		return err
	}
	if err := f.complete(ctx); err != nil {
		return err
	}
	result, err := user.Setup(ctx, f.Request)
	switch {
	case err != nil:
	case f.json:
		err = printJSON(os.Stdout, result)
	default:
		f.print(result)
	}
	return failsIf(result.Proof == protocol.Gap, err)
}

func printField(name, words string) { fmt.Printf("%-10s %s\n", name, text.Line(words, 8192)) }

func (f *setupFlags) print(result attach.Result) {
	summary := fmt.Sprintf("%s: %d events, %s", result.Path, len(result.Events), result.Mode)
	switch {
	case f.DryRun:
		printField("would add", summary)
		fmt.Print(text.Inert(result.Added))
	case result.Written:
		printField("attached", summary)
		printField("binary", result.Binary)
	default:
		printField("unchanged", result.Path)
	}
	for _, change := range result.Changes {
		printField("changes", change)
	}
	for _, warning := range result.Warnings {
		printField("warning", warning)
	}
	if !f.DryRun {
		printField(map[protocol.Verdict]string{protocol.OK: "proved", protocol.Gap: "FAILED", protocol.Unknown: "NOT PROVED"}[result.Proof], result.ProofDetail)
	}
	if result.Written && result.Portable {
		printField("next", "commit that file, and the policy; each teammate needs metaharness on the PATH")
	}
	if result.Written && !result.Enforce {
		printField("next", "start Claude Code as usual; `metaharness log --would-block` shows what --enforce would stop")
	}
}
