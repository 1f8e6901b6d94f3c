package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/protocol"
)

func schemaCommand() *cobra.Command {
	return alwaysJSON(&cobra.Command{
		Use:       "schema event|command|frame",
		Short:     "Print a JSON Schema",
		ValidArgs: []string{"event", "command", "frame"},
		Args:      exactly(1),
		RunE: func(_ *cobra.Command, args []string) error {
			schema, err := protocol.Schema(args[0])
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		},
	})
}
