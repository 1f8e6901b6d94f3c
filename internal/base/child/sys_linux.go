package child

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Self names this program, even after `go run` or an upgrade has deleted its file.
func Self() string { return "/proc/self/exe" }

// Tied has the kernel send the child a signal when its parent dies. See [Start].
func Tied(orphaned syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: orphaned}
}

// HideParent keeps children from opening this process's descriptors, memory and environment.
func HideParent() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
