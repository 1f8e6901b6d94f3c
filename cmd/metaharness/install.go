package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/install"
)

func installCommand() *cobra.Command {
	var version, from string
	var asJSON bool
	cmd := &cobra.Command{
		Use:       "install KIND",
		Short:     "Fetch the tested version of Claude Code or Codex into your cache, and print its path",
		ValidArgs: vendors.Kinds(),
		Args:      exactly(1),
		RunE: withAdapter(func(cmd *cobra.Command, a adapter.Adapter, _ []string) (err error) {
			if cmd.Flags().Changed("from") && from == "" {
				return errors.New("--from is empty; give it a file, or leave it out")
			}
			ctx, stop := untilSignalled(cmd)
			defer stop()
			store := install.NewStore(a.Distribution(), os.Environ())
			var binary string
			if from == "" {
				version = cmp.Or(version, store.Pin())
				binary, err = store.Install(ctx, version, os.Stderr)
			} else {
				version, binary, err = store.InstallFile(ctx, from, version, os.Stderr)
			}
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(os.Stdout, map[string]string{"version": version, "path": binary})
			}
			_, err = fmt.Println(binary)
			return err
		}),
	}
	cmd.Flags().StringVar(&version, "version", "", "another tested version, `V`")
	cmd.Flags().StringVar(&from, "from", "", "take the vendor's npm package from `FILE`, with no npm and no network")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(harmless, cmd)
}
