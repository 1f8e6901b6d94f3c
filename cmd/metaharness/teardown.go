package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/vendors"
)

func teardownCommand() *cobra.Command {
	var names []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "teardown claude",
		Short: "Take out what setup added",
		Long: `Take out what setup added. A settings file is restored byte for byte when nothing
else has changed in it, and otherwise loses only our entries. The journal stays,
and so do hooks that came with a project's file, unless you give --scope project.`,
		ValidArgs: vendors.Attachable(),
		Args:      oneAttachable,
		RunE: func(cmd *cobra.Command, _ []string) error {
			user, noUser := currentUser()
			scopes, badScope := among("--scope", names, claudeconfig.Scopes())
			if err := errors.Join(noUser, badScope); err != nil {
				return err
			}
			removals, err := user.Teardown(cmd.Flags().Changed("scope"), scopes...)
			left := user.Attachments()
			if asJSON {
				return errors.Join(err, printJSON(os.Stdout, struct {
					Removed []attach.Removal    `json:"removed"`
					Left    []attach.Attachment `json:"still_attached"`
				}{removals, left}))
			}
			for _, removal := range removals {
				printField("detached", removal.Path+": "+removal.Did)
			}
			for _, a := range left {
				printField("attached", fmt.Sprintf("%s still has our hooks; `teardown claude --scope %s` takes them out", a.Path, a.Scope))
			}
			if len(removals)+len(left) == 0 && err == nil {
				fmt.Println("Nothing is attached here.")
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&names, "scope", []string{"user", "project", "local"}, "whose settings: `SCOPES` of user, project, local and managed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(userOnly, cmd)
}
