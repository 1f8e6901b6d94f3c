package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/inventory"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors"
)

func inventoryCommand() *cobra.Command {
	var asJSON bool
	var vendorVersion string
	cmd := &cobra.Command{
		Use:   "inventory KIND",
		Short: "List what your own agent would load in this folder, and what wins",
		Long: `List the MCP servers, hooks, plugins, skills, commands, agents, instruction files
and memory that your own agent would load in this folder, each with its source
and with what shadows or disables it. Nothing is started, and secrets are masked.`,
		ValidArgs: vendors.Attachable(),
		Args:      exactly(1),
		RunE: withAdapter(func(*cobra.Command, adapter.Adapter, []string) error {
			if vendorVersion != "" && !claudeconfig.IsVersion(vendorVersion) {
				return fmt.Errorf("--vendor-version %q is no version; give the number that `claude --version` prints", vendorVersion)
			}
			dir, err := realpath.Abs(".")
			if err != nil {
				return err
			}
			places, err := claudeconfig.Find(os.Environ(), dir)
			if err != nil {
				return err
			}
			report := inventory.Take(places, os.Environ(), vendorVersion)
			if asJSON {
				return printJSON(os.Stdout, report)
			}
			return report.Print(os.Stdout, places.Home)
		}),
	}
	cmd.Flags().StringVar(&vendorVersion, "vendor-version", "", "the vendor's `VERSION` (default: read from the install on PATH)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(harmless, cmd)
}
