package runner

import (
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const readerWentAway = "the reader of the events went away"

// watchReader ends the run when the other end of a pipe or socket is closed,
// which a run that has nothing to write would not find out.
func (r *Run) watchReader(events io.Writer) {
	file, ok := events.(syscall.Conn)
	if !ok {
		return
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	// A poll that waited would keep the caller from closing the file.
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for hungUp := false; !hungUp; {
		select {
		case <-r.closed:
			return
		case <-ticker.C:
		}
		if raw.Control(func(fd uintptr) {
			polled := []unix.PollFd{{Fd: int32(fd)}}
			_, err := unix.Poll(polled, 0)
			hungUp = err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}) != nil {
			return
		}
	}
	r.endNow(killed(readerWentAway))
}
