package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

type pruneFlags struct {
	before string
	json   bool
}

func logPruneCommand() *cobra.Command {
	f := &pruneFlags{}
	cmd := &cobra.Command{
		Use:   "prune --before DATE",
		Short: "Drop the journal's old segments, and keep their checkpoints",
		Long: `Drop each closed segment whose entries are all from before DATE. Its checkpoint
stays, so the rest of the journal still verifies. The current segment is never
dropped; "log rotate" closes it.`,
		Example: `  metaharness log prune --before 2026-01-01
  metaharness log prune --before 365d`,
		Args: exactly(0),
		RunE: f.prune,
	}
	cmd.Flags().StringVar(&f.before, "before", "", "a `DATE`, an RFC 3339 time, or how long ago (365d)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return withRole(userOnly, cmd)
}

func (f *pruneFlags) prune(*cobra.Command, []string) error {
	if f.before == "" {
		return errors.New("say what is old with --before, such as --before 2026-01-01 or --before 365d")
	}
	before, err := parseTime("--before", f.before)
	if err != nil {
		return err
	}
	pruning, err := journal.Prune(os.Environ(), before)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(os.Stdout, pruning)
	case len(pruning.Segments) == 0:
		fmt.Println("no closed segment is that old; `metaharness log rotate` closes the current one")
	default:
		fmt.Println(audit.Pruning(pruning))
	}
	return nil
}
