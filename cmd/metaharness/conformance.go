package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/selftest/live"
	"github.com/metaharness/metaharness/internal/selftest/pack/walk"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/install"
)

type conformanceFlags struct {
	vendor              vendorFlags
	offline, live, json bool
	only, pack          string
}

func conformanceCommand() *cobra.Command {
	flags := &conformanceFlags{}
	cmd := &cobra.Command{
		Use:   "conformance KIND",
		Short: "Run the self-tests for a vendor: offline, or live on its real binary",
		Long: `Run the self-tests for a vendor.

The offline ones need no model, network, credential or vendor binary. The
live ones drive the real binary against the scripted model and judge effects,
which qualifies a new vendor release in a few minutes, free.

With --pack it runs the MCP proxy's eight cases instead, in the interactive
client on a pseudo-terminal, and leaves the evidence for verify.`,
		ValidArgs: vendors.Kinds(),
		Args:      exactly(1),
		RunE:      withAdapter(flags.run),
	}
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "run the tests that need no binary (the default)")
	cmd.Flags().BoolVar(&flags.live, "live", false, "run the tests on the real binary")
	cmd.Flags().StringVar(&flags.only, "only", "", "run the tests whose id matches `REGEXP`")
	cmd.Flags().StringVar(&flags.pack, "pack", "", "with --live, run the MCP proxy's eight cases and write their evidence to a new `DIR`")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	flags.vendor.register(cmd.Flags())
	return withRole(harmless, cmd)
}

type conformanceReport struct {
	Vendor  string               `json:"vendor_version,omitempty"`
	Vectors []conformance.Result `json:"vectors"`
	Label   string               `json:"label,omitempty"` // of a pack
}

func (f *conformanceFlags) run(cmd *cobra.Command, a adapter.Adapter, _ []string) error {
	if cmd.Flags().Changed("pack") && f.pack == "" {
		return errors.New("--pack is empty; name a new folder")
	}
	ctx, stop := untilSignalled(cmd)
	defer stop()
	var report conformanceReport
	results, err := f.vectors(ctx, a, &report)
	if err != nil {
		return err
	}
	tally := map[string]int{}
	for result := range results {
		report.Vectors = append(report.Vectors, result)
		status, detail := "FAIL", "\n      "+text.Inert(result.Detail)
		if result.Passed {
			status, detail = "ok", ""
		} else if result.Skipped {
			status = "skip"
		}
		if tally[status]++; !f.json {
			fmt.Printf("%-5s %s%s\n", status, result.ID, detail)
		}
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("stopped before the last test: %w", context.Cause(ctx))
	case len(report.Vectors) == 0:
		return fmt.Errorf("--only %q matches no test; leave it out to see their ids", f.only)
	case f.json:
		err = printJSON(os.Stdout, report)
	case tally["skip"] > 0:
		fmt.Printf("%d passed, %d failed, %d skipped\n", tally["ok"], tally["FAIL"], tally["skip"])
	default:
		fmt.Printf("%d passed, %d failed\n", tally["ok"], tally["FAIL"])
	}
	if report.Label != "" && !f.json {
		fmt.Println(text.Inert(report.Label))
	}
	return failsIf(tally["FAIL"] > 0, err)
}

func (f *conformanceFlags) vectors(ctx context.Context, a adapter.Adapter, report *conformanceReport) (iter.Seq[conformance.Result], error) {
	only, err := regexp.Compile(f.only)
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	kind := a.Capabilities(false).Adapter.ID
	command, err := f.vendor.command()
	switch {
	case err != nil:
		return nil, err
	case f.live && f.offline:
		return nil, errors.New("--live and --offline are two sets of tests; give one of them")
	case f.pack != "" && !f.live:
		return nil, errors.New("a pack is evidence from the real binary; add --live")
	case f.pack != "" && !slices.Contains(vendors.Attachable(), kind):
		return nil, errors.New("a pack is evidence from Claude Code's own dialog; use `conformance claude`")
	case f.pack != "" && f.only != "":
		return nil, errors.New("a pack has all eight cases; leave out --only")
	case f.pack != "" && len(command) > 1:
		return nil, errors.New("a pack records the digest of the client's binary; name that with --vendor-bin")
	case !f.live && command != nil:
		return nil, errors.New("the offline tests start no vendor binary; add --live")
	case !f.live:
		return conformance.Run(ctx, a, only.MatchString), nil
	}
	vendor, err := install.NewStore(a.Distribution(), os.Environ()).Locate(ctx, command)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if report.Vendor = vendor.Version; f.pack == "" {
		return live.Run(ctx, live.Target{Metaharness: self, Kind: kind, Vendor: vendor}, only.MatchString), nil
	}
	made, err := walk.Pack(ctx, f.pack, walk.Binary{Path: self, Version: cmp.Or(build.Stamped().Version, "(devel)")}, walk.Binary{Path: vendor.Command[0], Version: vendor.Version})
	report.Label = made.Label
	return slices.Values(made.Cases), err
}
