package runner

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metaharness/metaharness/protocol"
)

const feedLine, feedLines = eventBacklog / 16, 100

// fillFeed does as the pump does, and counts what it has put.
func fillFeed(f *feed, put *atomic.Int64) (stalled bool) {
	defer f.end()
	line := make([]byte, feedLine)
	for put.Load() < feedLines && !stalled {
		f.put(entry{protocol.Event{Seq: put.Add(1)}, line})
		stalled = f.waitBelow(eventBacklog)
	}
	return stalled
}

func TestFeedHoldsBackForASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFeed(time.Minute)
		var put atomic.Int64
		go fillFeed(f, &put)
		for read := range int64(feedLines) {
			time.Sleep(time.Minute - time.Second)
			if unread := (put.Load() - read) * feedLine; unread > eventBacklog+feedLine {
				t.Fatalf("%d bytes are unread", unread)
			}
			if e, ok := f.next(); !ok || e.event.Seq != read+1 {
				t.Fatalf("got event %d, %t; want %d", e.event.Seq, ok, read+1)
			}
		}
		if _, ok := f.next(); ok || f.backlog() != 0 {
			t.Errorf("the feed goes on, with %d bytes", f.backlog())
		}
	})
}

func TestFeedGivesUpOnAStalledReader(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*feed)
		after     time.Duration
		stalled   bool
	}{
		"patient":   {func(*feed) {}, time.Hour, true},
		"hurried":   {func(f *feed) { f.hurryAt(time.Now()) }, time.Minute + hurriedPatience, true},
		"abandoned": {(*feed).abandon, time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, began := newFeed(time.Hour), time.Now()
				time.AfterFunc(time.Minute, func() { c.meanwhile(f) })
				if stalled := fillFeed(f, new(atomic.Int64)); stalled != c.stalled || time.Since(began) != c.after {
					t.Errorf("stalled is %t after %s, want %t after %s", stalled, time.Since(began), c.stalled, c.after)
				}
				f.put(entry{line: []byte("late")})
				if f.backlog() != 0 {
					t.Errorf("%d bytes are kept for nobody", f.backlog())
				}
			})
		})
	}
}
