package vendors

import (
	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/protocol"
)

// DescribeRecorded reads a call of the journal's, which does not say whose tool it was.
// One that can't be read keeps its name.
func DescribeRecorded(tool string, input []byte, dir string) adapter.Call {
	call, _ := claude.Describe(tool, input, dir, "")
	if tool == "apply_patch" { // Codex's
		call.Operation.Op = protocol.FileEdit
	}
	return call
}
