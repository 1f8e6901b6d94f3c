package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/wrap"
)

func execCommand() *cobra.Command {
	f := &gateFlags{}
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND…",
		Short: "Run one command through the policy, and record it",
		Long: `Run one command through the policy, and record it.

Its stdio, signals and exit code pass through. The exit code is 20 when the
command was stopped, and 127 when it could not be started.`,
		Example: `  metaharness exec --enforce --resource cloud:prod -- tofu apply tfplan`,
		RunE: func(cmd *cobra.Command, argv []string) error {
			dir, err := f.here(cmd.Flags())
			if err != nil {
				return err
			}
			if len(argv) == 0 {
				return errors.New("there is no command; give it after --, as in `metaharness exec -- git push`")
			}
			f.Surface = journal.Exec
			f.RefusalsAreTold = true
			g, _ := f.Open(dir)
			ending := wrap.Exec(g, dir, argv)
			g.Close()
			ending.Raise()
			return exitStatus(ending.Code)
		},
	}
	cmd.Flags().SetInterspersed(false)
	f.register(cmd.Flags())
	return withRole(runsOperands, cmd)
}
