//go:build !linux

package keeper

import (
	"syscall"

	"github.com/metaharness/metaharness/internal/base/child"
)

// Other systems have no subreaper and no /proc. Only the vendor's process group
// is killed, so a command that moved to its own session can outlive the run.

func blankInProc([]byte) error  { return nil }
func newMark() uint64           { return 0 }
func becomeKeeper(uint64) error { return nil }
func killMarked(uint64)         {}

func children() map[int]bool { return nil }

func killDescendants(groups []int, _ map[int]bool) {
	for _, leader := range groups {
		child.SignalGroup(leader, syscall.SIGKILL)
	}
}
