package runner

import (
	"sync"
	"time"

	"github.com/metaharness/metaharness/protocol"
)

// With this many bytes of events unread, the run stops taking in the vendor's
// output, and then commands. The gap lets an embedder answer before it reads on.
const (
	eventBacklog   = 1 << 20
	commandBacklog = 8 << 20
)

// hurriedPatience is how long a run that must end waits for a stalled reader.
const hurriedPatience = time.Second

type entry struct {
	event protocol.Event
	line  []byte // with its newline
}

// A feed carries events to their one reader. Putting never waits; those who
// bring in more work wait instead, which bounds the memory.
type feed struct {
	mu      sync.Mutex
	changed sync.Cond

	queue   []entry
	bytes   int // queued, or in the reader's hands
	reading int

	patience  time.Duration
	hurried   time.Time // from then on, hurriedPatience holds
	progress  time.Time
	ended     bool
	abandoned bool
	stalled   bool
	lost      bool // some event did not reach the reader
}

func newFeed(patience time.Duration) *feed {
	f := &feed{patience: patience}
	f.changed.L = &f.mu
	return f
}

func (f *feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

// put leaves the reader asleep until wake, so that it doesn't compete with a
// reply that is still to be written.
func (f *feed) put(e entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bytes == 0 {
		f.progress = time.Now()
	}
	if f.abandoned {
		f.lost = true
		return
	}
	f.queue, f.bytes = append(f.queue, e), f.bytes+len(e.line)
}

func (f *feed) wake()    { f.update(func() {}) }
func (f *feed) end()     { f.update(func() { f.ended = true }) }
func (f *feed) abandon() { f.update(f.drop) }

func (f *feed) drop() {
	f.lost = f.lost || f.bytes > 0
	f.abandoned, f.queue, f.bytes, f.reading = true, nil, 0, 0
}

// delivered waits for the reader, and reports whether it has taken every event so far.
func (f *feed) delivered() bool {
	f.waitBelow(0)
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.lost
}

func (f *feed) hurryAt(when time.Time) {
	f.update(func() {
		if f.hurried.IsZero() || when.Before(f.hurried) {
			f.hurried = when
		}
	})
}

func (f *feed) calm() { f.update(func() { f.hurried = time.Time{} }) }

func (f *feed) backlog() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.bytes
}

// next also says that the reader is done with the entry before.
func (f *feed) next() (entry, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bytes, f.reading, f.progress = f.bytes-f.reading, 0, time.Now()
	f.changed.Broadcast()
	for len(f.queue) == 0 {
		if f.ended || f.abandoned {
			return entry{}, false
		}
		f.changed.Wait()
	}
	e := f.queue[0]
	f.queue[0], f.queue, f.reading = entry{}, f.queue[1:], len(e.line)
	return e, true
}

// waitBelow waits until at most limit bytes are unread, or gives up on the
// reader. It reports whether the reader has been given up on.
func (f *feed) waitBelow(limit int) (stalled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.bytes > limit {
		left := time.Until(f.deadline())
		if left <= 0 {
			f.stalled = true
			f.drop()
			f.changed.Broadcast()
			break
		}
		alarm := time.AfterFunc(left, f.wake)
		f.changed.Wait()
		alarm.Stop()
	}
	return f.stalled
}

func (f *feed) deadline() time.Time {
	deadline := f.progress.Add(f.patience)
	if f.hurried.IsZero() {
		return deadline
	}
	hurried := f.hurried
	if f.progress.After(hurried) {
		hurried = f.progress
	}
	if hurried = hurried.Add(hurriedPatience); hurried.Before(deadline) {
		return hurried
	}
	return deadline
}
