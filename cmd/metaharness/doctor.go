package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/selftest/doctor"
	"github.com/metaharness/metaharness/internal/vendors"
)

func doctorCommand() *cobra.Command {
	var vendor vendorFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:       "doctor KIND",
		Short:     "Check that this machine is fit to run, and say what to do if not",
		ValidArgs: vendors.Kinds(),
		Args:      exactly(1),
		RunE: withAdapter(func(cmd *cobra.Command, a adapter.Adapter, _ []string) error {
			command, err := vendor.command()
			if err != nil {
				return err
			}
			ctx, stop := untilSignalled(cmd)
			defer stop()
			report := doctor.Examine(ctx, a, command, os.Environ())
			if asJSON {
				err = printJSON(os.Stdout, report)
			} else {
				printChecks(report.Checks)
			}
			return failsIf(!report.Fit, err)
		}),
	}
	vendor.register(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(harmless, cmd)
}

func printChecks(checks []doctor.Check) {
	const row = "%-5s %-12s %s\n"
	for _, check := range checks {
		fmt.Printf(row, check.Status, check.Name, text.Inert(check.Detail))
		if check.Fix != "" {
			fmt.Printf(row, "", "", "fix: "+check.Fix)
		}
	}
}
