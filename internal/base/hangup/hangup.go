// Package hangup finds out that the other end of a pipe or socket is closed, which
// a writer that has nothing to write would not.
package hangup

import (
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Await reports whether the reader of w went away before done was closed.
func Await(w io.Writer, done <-chan struct{}) (hungUp bool) {
	file, ok := w.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	// A poll that waited would keep the caller from closing the file.
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for !hungUp {
		select {
		case <-done:
			return false
		case <-ticker.C:
		}
		if raw.Control(func(fd uintptr) {
			polled := []unix.PollFd{{Fd: int32(fd)}}
			_, err := unix.Poll(polled, 0)
			hungUp = err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}) != nil {
			return false
		}
	}
	return true
}
