package batch

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// This name still works after `go run` or an upgrade has deleted the file.
func self() string { return "/proc/self/exe" }

// A run has its own process group, so that a terminal's ^C reaches the batch alone.
func dyingWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// hideFromAgents keeps their shells from reading a credential in this process's
// environment, as a run does for its own.
func hideFromAgents() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // where this fails, every run is refused for it
}
