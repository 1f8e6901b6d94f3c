package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// A topic is a kind of change. The page's script has the same order.
type topic int

const (
	ofApprovals topic = iota
	ofEntries
	ofTeam // people and machines
	topics
)

// versions go up with each change.
type versions [topics]int64

// news wakes whoever waits for a change. It says only that there was one; the store says what.
type news struct {
	mu       sync.Mutex
	versions versions
	changed  chan struct{}
}

func newNews() *news {
	start := time.Now().UnixMilli() // so that a restart is a change
	return &news{versions: versions{start, start, start}, changed: make(chan struct{})}
}

func (n *news) tell(about ...topic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, topic := range about {
		n.versions[topic]++
	}
	close(n.changed)
	n.changed = make(chan struct{})
}

func (n *news) now() (versions, <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.versions, n.changed
}

// await returns once the versions are new, or else false when ctx ends.
func (n *news) await(ctx context.Context, areNew func(versions) bool) bool {
	for {
		now, changed := n.now()
		if areNew(now) {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// watch returns a wait for the first change of a topic after this call.
func (n *news) watch(about topic) (await func(context.Context) bool) {
	seen, _ := n.now()
	return func(ctx context.Context) bool {
		return n.await(ctx, func(now versions) bool { return now[about] != seen[about] })
	}
}

// told passes on the result of a change, and tells of it if it was made.
func (s *Server) told(err error, about ...topic) (wire.Nothing, error) {
	if err == nil {
		s.news.tell(about...)
	}
	return wire.Nothing{}, err
}

type headlines struct {
	Versions versions     `json:"versions"`
	Seen     string       `json:"seen"` // for the next request
	Now      int64        `json:"now"`
	Me       store.Person `json:"me"`
	Waiting  int          `json:"waiting"`
	Alarms   int          `json:"alarms"`
}

func (s *Server) awaitNews(ctx context.Context, v visit) (h headlines, err error) {
	poll, cancel := context.WithTimeout(ctx, wire.LongestPoll)
	defer cancel()
	s.news.await(poll, func(now versions) bool { return fmt.Sprint(now) != v.FormValue("seen") })
	h.Versions, _ = s.news.now()
	h.Seen, h.Now = fmt.Sprint(h.Versions), s.store.Now().UnixMilli()
	if h.Me, err = s.store.SignedIn(ctx, s.secretOf(v.Request)); err != nil { // the news may be that it ended
		return h, err
	}
	h.Waiting, h.Alarms, err = s.store.Attention(ctx)
	return h, err
}
