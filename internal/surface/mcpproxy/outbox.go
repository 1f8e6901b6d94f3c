package mcpproxy

import (
	"io"
	"sync"
)

// maxQueued is how far the client may run ahead of a side that does not read.
const maxQueued = 16 << 20

// An outbox writes in order from a goroutine of its own, so that sending never waits.
type outbox struct {
	done chan struct{} // closed once all is written, or a write has failed

	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	size    int
	closed  bool
}

func newOutbox(w io.WriteCloser) *outbox {
	o := &outbox{done: make(chan struct{})}
	o.changed.L = &o.mu
	go func() {
		defer close(o.done)
		defer w.Close()
		for data, ok := o.next(); ok; data, ok = o.next() {
			if _, err := w.Write(data); err != nil {
				o.discard()
			}
		}
	}()
	return o
}

func (o *outbox) next() (data []byte, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) == 0 {
		if o.closed {
			return nil, false
		}
		o.changed.Wait()
	}
	data, o.queue[0] = o.queue[0], nil
	o.queue, o.size = o.queue[1:], o.size-len(data)
	o.changed.Broadcast()
	return data, true
}

func (o *outbox) change(apply func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	apply()
	o.changed.Broadcast()
}

// send takes data over. A closed outbox drops it.
func (o *outbox) send(data []byte) {
	o.change(func() {
		if !o.closed {
			o.queue, o.size = append(o.queue, data), o.size+len(data)
		}
	})
}

// close lets what is queued be written first; discard does not.
func (o *outbox) close()   { o.change(func() { o.closed = true }) }
func (o *outbox) discard() { o.change(func() { o.closed, o.queue, o.size = true, nil, 0 }) }

func (o *outbox) waitForRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.size > maxQueued && !o.closed {
		o.changed.Wait()
	}
}

// A clientWriter keeps our own lines out of the middle of the server's.
type clientWriter struct {
	sync.Mutex // held for a whole line
	w          io.Writer
	onFailure  func()
	midLine    bool
}

// Write writes a line of ours.
func (c *clientWriter) Write(line []byte) (int, error) {
	c.Lock()
	defer c.Unlock()
	if c.midLine { // the server died there
		c.writePart([]byte("\n"))
	}
	c.writePart(line)
	return len(line), nil
}

// Close leaves the writer to its owner.
func (*clientWriter) Close() error { return nil }

func (c *clientWriter) writePart(part []byte) {
	if len(part) == 0 {
		return
	}
	c.midLine = part[len(part)-1] != '\n'
	if _, err := c.w.Write(part); err != nil {
		c.w = io.Discard
		c.onFailure()
	}
}
