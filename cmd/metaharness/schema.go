package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/protocol"
)

func schemaCommand() *cobra.Command {
	return withRole(harmless, alwaysJSON(&cobra.Command{
		Use:       "schema event|command|frame|policy|suite",
		Short:     "Print a JSON Schema",
		ValidArgs: []string{"event", "command", "frame", "policy", "suite"},
		Args:      exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			schema, err := protocol.Schema(args[0])
			switch {
			case args[0] == "policy":
				schema, err = policy.Schema()
			case args[0] == "suite":
				schema, err = batch.Schema(suiteVocabulary())
			case err != nil:
				err = fmt.Errorf("unknown schema %q; use %s", args[0], text.List(cmd.ValidArgs))
			}
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		},
	}))
}
