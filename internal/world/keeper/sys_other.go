//go:build !linux

package keeper

import (
	"os"
	"syscall"
)

// Other systems have no subreaper and no /proc. Only the vendor's process group
// is killed, so a command that moved to its own session can outlive the run.

func executable() (string, error) { return os.Executable() }
func hideFromProc() error         { return nil }
func blankInProc([]byte) error    { return nil }
func newMark() uint64             { return 0 }
func becomeKeeper(uint64) error   { return nil }
func killMarked(uint64)           {}

func vendorAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killDescendants(vendor int) {
	_ = syscall.Kill(-vendor, syscall.SIGKILL) // the group may be empty
}
