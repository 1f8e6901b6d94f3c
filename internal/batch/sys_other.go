//go:build !linux

package batch

import (
	"os"
	"syscall"
)

func self() string {
	path, _ := os.Executable() // an empty one fails at the start of a run
	return path
}

// With no parent-death signal, a run outlives a killed batch until its next event.
func dyingWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func hideFromAgents() {}
