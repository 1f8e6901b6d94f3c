package runner

import (
	"os"
	"sync"
	"syscall"
)

// An outbox writes to the vendor without ever making the run wait for it. What
// the socket takes at once is written on the spot, so that a decision is not
// handed to another goroutine.
type outbox struct {
	socket *os.File

	mu       sync.Mutex
	pending  []byte
	draining bool
	closing  bool
}

func (o *outbox) put(lines [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing {
		return
	}
	for _, line := range lines {
		o.pending = append(append(o.pending, line...), '\n')
	}
	if o.draining {
		return
	}
	if raw, err := o.socket.SyscallConn(); err == nil {
		// Whatever is left, for any reason, is drain's to deal with.
		_ = raw.Write(func(fd uintptr) bool {
			written, _ := syscall.Write(int(fd), o.pending)
			o.pending = o.pending[max(written, 0):]
			return true
		})
	}
	if o.draining = len(o.pending) > 0; o.draining {
		go o.drain()
	}
}

func (o *outbox) drain() {
	for data := o.take(); data != nil; data = o.take() {
		_, _ = o.socket.Write(data) // a vendor that is gone shows on its output
	}
}

func (o *outbox) take() (data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.draining = len(o.pending) > 0; o.draining {
		data, o.pending = o.pending, nil
	}
	o.closeIfDrained()
	return data
}

// close ends the vendor's stdin after all that was put.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closing = true
	o.closeIfDrained()
}

func (o *outbox) closeIfDrained() {
	if o.closing && !o.draining {
		_ = o.socket.Close() // the keeper may have closed it
	}
}
