package mcpproxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

// A session is one client's traffic with one server.
type session struct {
	Options
	// mark begins each id and requestState of ours. The server never sees it, so
	// none of its own can be taken for one.
	mark string

	toServer, toClient *outbox
	client             *clientWriter

	open  context.Context // ends when nothing more is forwarded
	shut  context.CancelCauseFunc
	abort func()         // has the server ended at once
	work  sync.WaitGroup // lines being handled, and calls that are held

	calls int                 // the client's reader owns it
	pages map[string][]string // the tools before each cursor; the server's reader owns it

	mu        sync.Mutex
	requests  map[idKey]*request
	tracked   int
	questions map[string]*question
	resumable []resumption
	heldCalls int
	heldBytes int
	handshake peer // as `initialize` left it
	failure   error
	finished  bool
}

// A request is one of the client's that has no answer yet. One that was
// cancelled stays, since its answer may still come.
type request struct {
	id     jsontext.Value
	order  int
	method string
	cursor string // of a tools/list

	// Of a tools/call:
	returned *journal.Entry // the beginning of its outcome
	approved *grant
	withdraw context.CancelCauseFunc // set if it was held

	sent      time.Time
	cancelled bool
}

func newSession(options Options, server io.WriteCloser, client io.Writer, abort func()) *session {
	s := &session{
		Options: options,
		mark:    "metaharness-" + rand.Text()[:16] + "-", client: &clientWriter{w: client, onFailure: abort}, abort: abort,
		pages: map[string][]string{}, requests: map[idKey]*request{}, questions: map[string]*question{},
	}
	s.toServer, s.toClient = newOutbox(server), newOutbox(s.client)
	s.open, s.shut = context.WithCancelCause(context.Background())
	return s
}

// strict reports whether some call could be stopped, so that none may pass unread.
func (s *session) strict() bool { return s.Gate.Enforce || len(s.Approve) > 0 }

// enter reports whether the gate may still be used, until work.Done.
func (s *session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.finished {
		s.work.Add(1)
	}
	return !s.finished
}

func (s *session) track(m message, r *request) *request {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracked++
	r.id, r.method, r.order = m.id.Clone(), m.method, s.tracked
	s.requests[keyOf(r.id)] = r
	return r
}

func (s *session) inFlight(id jsontext.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[keyOf(id)] != nil
}

func (s *session) awaits(matches func(*request) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if !r.sent.IsZero() && !r.cancelled && matches(r) {
			return true
		}
	}
	return false
}

// busy reports whether the server owes an answer.
func (s *session) busy() bool { return s.awaits(func(*request) bool { return true }) }

// forward sends a request on, unless it or the session has been called off.
// The lock keeps a cancellation from overtaking it.
func (s *session) forward(r *request, line []byte) {
	s.mu.Lock()
	cause := context.Cause(s.open)
	if r.cancelled {
		cause = errCancelled
	}
	if cause == nil {
		r.sent = time.Now()
		s.toServer.send(line)
	}
	s.mu.Unlock()
	if cause != nil {
		s.abandon(r, "not sent, since "+cause.Error())
	}
}

// answer ends a request in the server's place.
func (s *session) answer(r *request, line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.requests, keyOf(r.id))
	if !r.cancelled {
		s.toClient.send(line)
	}
}

func (s *session) abandon(r *request, why string) {
	s.answer(r, mcpwire.Failure(r.id, why))
	s.noteOutcome(r, true, why)
}

func (s *session) noteOutcome(r *request, failed bool, detail string) {
	if r.returned == nil {
		return
	}
	entry := *r.returned
	entry.Outcome, entry.Detail = &journal.Outcome{Failed: failed}, detail
	if !r.sent.IsZero() {
		entry.Outcome.DurationMS = new(time.Since(r.sent).Milliseconds())
	}
	s.Gate.Note(entry)
}

// end calls off what is held, and closes the server's stdin behind what is queued.
func (s *session) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shut(cause)
	s.toServer.close()
}

// fail ends the session with nothing more passed either way.
func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
	s.shut(err)
	s.toServer.discard()
	s.abort()
}

func (s *session) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// finish answers what the server has left unanswered. The gate is not used after it.
func (s *session) finish(why string) {
	s.mu.Lock()
	s.finished = true
	s.mu.Unlock()
	s.work.Wait()
	s.mu.Lock()
	left := slices.SortedFunc(maps.Values(s.requests), func(a, b *request) int { return a.order - b.order })
	s.mu.Unlock()
	for _, r := range left {
		if !r.cancelled {
			s.abandon(r, why)
		}
	}
	s.toClient.close()
}
