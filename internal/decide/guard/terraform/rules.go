// Package terraform guards Terraform, OpenTofu and Terragrunt: their commands
// that destroy or edit state, and what a saved plan would delete or replace.
package terraform

import (
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// Rules are the reason codes that this guard reports.
var Rules = []guard.Rule{destroy, stateCommand, unanalyzed, unresolved, planDelete, planReplace, planForget, planEmpties, planIncomplete, planInvalid}

var (
	destroy = guard.Rule{
		Code: "TF_DESTROY", Verdict: protocol.VerdictBlock,
		Meaning: "`destroy` or `apply -destroy`",
		Safer:   "Run `plan -destroy -out=FILE`, and show the user what it would remove.",
	}
	stateCommand = guard.Rule{
		Code: "TF_STATE_COMMAND", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a command edits, overwrites, deletes or unlocks state, or forces a replacement",
		Safer:   "Use a `moved`, `import` or `removed` block, so that the change shows in a plan.",
	}
	unanalyzed = guard.Rule{
		Code: "TF_HCL_UNANALYZED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "`apply` with no plan that could be read",
		Safer:   "Run `plan -out=FILE`, and show the user what it would change before you apply that file.",
	}
	unresolved = guard.Rule{
		Code: "TF_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the subcommand, or an option of `apply`, can't be resolved",
		Safer:   "Write the subcommand and its options out in full.",
	}
	planDelete = guard.Rule{
		Code: "TF_PLAN_DELETE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the plan deletes a resource",
		Safer:   "If the resource was only renamed, add a `moved` block and plan again; otherwise ask the user.",
	}
	planReplace = guard.Rule{
		Code: "TF_PLAN_REPLACE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the plan deletes a resource and creates it anew",
		Safer:   "Leave alone the attribute that forces the replacement, or ask the user.",
	}
	planForget = guard.Rule{
		Code: "TF_PLAN_FORGET", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the plan takes a resource out of state, and leaves it running",
		Safer:   "Ask the user whether the resource should no longer be managed.",
	}
	planEmpties = guard.Rule{
		Code: "TF_PLAN_EMPTIES", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the plan updates a resource so that a list of its blocks, such as rules or replicas, is left empty",
		Safer:   "Check that the blocks were meant to go, and that no `dynamic` block has lost its input; then ask the user.",
	}
	planIncomplete = guard.Rule{
		Code: "TF_PLAN_INCOMPLETE", Verdict: protocol.VerdictWarn,
		Meaning: "the plan is targeted, or defers changes to a later one",
		Safer:   "Plan again afterwards, without `-target`, to see what remains.",
	}
	planInvalid = guard.Rule{
		Code: "TF_PLAN_INVALID", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the JSON is not a plan, planning failed, or its format or an action is unknown",
		Safer:   "Make a plan that succeeds with `plan -out=FILE`, and give the output of `show -json FILE`.",
	}
)
