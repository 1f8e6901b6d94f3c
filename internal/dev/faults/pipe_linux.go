package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// shrinkPipe lets a stalled reader hold up a short run.
func shrinkPipe(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 4096) // else that fault is only milder
}
