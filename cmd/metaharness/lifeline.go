package main

import (
	"io"
	"os"
	"strconv"
	"syscall"
)

// lifelineVariable names a descriptor whose other end only the npm package's script holds.
const lifelineVariable = "METAHARNESS_LIFELINE"

// endWithScript lets a SIGKILL to that script, which it can't pass on, end this program too.
func endWithScript() {
	descriptor, err := strconv.Atoi(os.Getenv(lifelineVariable))
	if err != nil {
		return
	}
	// Neither is a child's.
	_ = os.Unsetenv(lifelineVariable)
	syscall.CloseOnExec(descriptor)
	go func() {
		if _, err := io.Copy(io.Discard, os.NewFile(uintptr(descriptor), "lifeline")); err == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}()
}
