package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

func capabilitiesCommand() *cobra.Command {
	var render, session, asJSON bool
	cmd := &cobra.Command{
		Use:       "capabilities KIND",
		Short:     "Print what can be controlled with a vendor, as JSON",
		ValidArgs: vendors.Kinds(),
		Args:      exactly(1),
		RunE: withAdapter(func(_ *cobra.Command, a adapter.Adapter, _ []string) error {
			capabilities := a.Capabilities(session)
			if !render || asJSON {
				return printJSON(os.Stdout, capabilities)
			}
			const row = "%-16s%s\n"
			fmt.Printf(row, "OPERATION", "TOOL")
			for _, op := range protocol.Ops() {
				none := map[adapter.Reach]string{adapter.ThroughShell: "(only through shell)", adapter.Disabled: "(disabled)"}[capabilities.Operations[op]]
				fmt.Printf(row, op, *cmp.Or(capabilities.Rendering[op], new(cmp.Or(none, "(none)"))))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&render, "render", false, "print the table of operations and the vendor's tools")
	cmd.Flags().BoolVar(&session, "session", false, "describe a run with --session")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, even with --render")
	return withRole(harmless, cmd)
}
