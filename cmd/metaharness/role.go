package main

import (
	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/decide/guard/own"
)

// What a verb means when an agent runs it; package own describes each.
const (
	harmless             = own.Harmless
	runsOperands         = own.RunsOperands
	userOnly             = own.UserOnly
	userOnlyWithOperand  = own.UserOnlyWithOperand
	userOnlyUnlessDryRun = own.UserOnlyUnlessDryRun
)

const roleAnnotation = "role"

// withRole tells the guards what a verb is. Every verb needs one. The guards also
// judge the value of any flag whose usage calls it a `COMMAND`. After a change to a
// verb or a flag, write their table again:
//
//	go test ./cmd/metaharness -run TestGuardsTable -update-table
func withRole(role own.Role, cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{roleAnnotation: string(role)}
	return cmd
}
