package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func logRotateCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Close the journal's current segment and start the next; this also recovers from damage",
		Long: `Close the journal's current segment, and start one that is chained to it.

This is also how to recover a journal that is torn or damaged, or whose key is
lost. The loss goes on record, verify reports it for good, and log still prints
all that is whole. Sessions that are running go on in the new segment.`,
		Args: exactly(0),
		RunE: func(*cobra.Command, []string) error {
			rotation, err := journal.Rotate(os.Environ())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(os.Stdout, rotation)
			}
			fmt.Println(audit.Rotation(rotation))
			printLosses(rotation.Losses)
			if rotation.NewKey != "" {
				fmt.Println("Give the new public key to whoever verifies this journal:", rotation.NewKey)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(userOnly, cmd)
}
