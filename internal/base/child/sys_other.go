//go:build !linux

package child

import (
	"os"
	"syscall"
)

// Self names this program.
func Self() string {
	path, _ := os.Executable() // an empty one fails to start
	return path
}

// Tied does nothing here: with no parent-death signal, a child outlives a killed parent.
func Tied(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

// HideParent has no /proc to hide from.
func HideParent() error { return nil }
