package runner

import (
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/protocol"
)

const readerWentAway = "the reader of the events went away"

// awaitReader keeps a run whose events were cut short from ending as a success. It
// comes before the verdict, so that the record, the journal and the result all have
// one exit code. A reader that leaves later changes nothing.
func (r *Run) awaitReader() {
	if !r.req.NeedsReader || r.feed.delivered() {
		return
	}
	r.locked(func() {
		ending := r.session.Evidence().Ending
		if r.stopped == nil && ending != nil && ending.Reason == protocol.Completed {
			r.stopped = new(killed(readerWentAway + " or stalled before the agent's last words"))
		}
	})
}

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
