package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A stage is a console on loopback, with its first admin signed in.
type stage struct {
	*testing.T
	*Console
	admin   team.Person
	ahead   atomic.Int64              // how far the console's clock has been moved
	stopped atomic.Pointer[time.Time] // where it stands, if it does
	stop    func()
}

func newStage(t *testing.T, change ...func(*Options)) *stage {
	t.Helper()
	t.Parallel()
	options := Options{Data: t.TempDir(), Listen: "127.0.0.1:0", Admin: "admin", Tell: func(message string) { t.Log(message) }}
	for _, change := range change {
		change(&options)
	}
	s := &stage{T: t}
	s.start(options)
	if options.URL == "" && options.Certificate == "" {
		s.admin = must(team.Join(t.Context(), s.FirstLink))(t)
	}
	return s
}

func (s *stage) start(options Options) {
	s.Console = must(Listen(s.Context(), options))(s)
	s.store.Now = func() time.Time { return *cmp.Or(s.stopped.Load(), new(time.Now().Add(time.Duration(s.ahead.Load())))) }
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func(c *Console) { ended <- c.Serve(ctx) }(s.Console)
	s.stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(s, <-ended)
	})
	s.Cleanup(s.stop)
}

// restart serves a data folder at the same address.
func (s *stage) restart(data string) {
	s.stop()
	options := s.Options
	options.Data, options.Listen = data, s.url.Host
	s.start(options)
	http.DefaultClient.CloseIdleConnections()
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// wantError wants an error with these words.
func (s *stage) wantError(err error, words string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		s.Errorf("got the error %v, want %q", err, words)
	}
}

func statusIn(err error) int {
	if refusal, ok := errors.AsType[*team.Refusal](err); ok {
		return refusal.Status
	}
	if err != nil {
		return 0
	}
	return http.StatusOK
}

func (s *stage) invite(name string, role store.Role) string {
	s.Helper()
	return must(s.admin.Link(s.Context(), "/api/people", invitation{Name: name, Role: role}))(s)
}

func (s *stage) person(name string, role store.Role) team.Person {
	s.Helper()
	return must(team.Join(s.Context(), s.invite(name, role)))(s)
}

// A host is an enrolled machine.
type host struct {
	*stage
	client  *machine.Client
	environ []string
	state   string
}

func (s *stage) enroll(name, owner string) *host {
	s.Helper()
	return s.enrollWith(must(s.admin.Link(s.Context(), "/api/machines", invitation{Name: name, Owner: owner}))(s), "")
}

func (s *stage) enrollWith(link, ca string) *host {
	s.Helper()
	home := s.TempDir()
	h := &host{stage: s, environ: []string{"XDG_STATE_HOME=" + home}, state: filepath.Join(home, "metaharness")}
	must(machine.Enroll(s.Context(), h.environ, link, ca, false))(s)
	h.client = must(machine.Open(h.environ))(s)
	s.Cleanup(h.client.Close)
	return h
}

func decided(command string) journal.Entry {
	return journal.Entry{
		Surface: journal.Exec, Kind: journal.Decided, Asked: journal.Asked{Resource: "tool:Bash", Tool: "Bash", Command: command},
		Verdict: protocol.VerdictAllow, Decision: journal.Allow, Enforced: new(false),
	}
}

func (h *host) write(entries ...journal.Entry) {
	h.Helper()
	j := must(journal.Open(h.environ))(h)
	defer j.Close()
	testkit.Must(h, j.Append(entries...))
}

// run journals so many calls, as "WORD 0" and on.
func (h *host) run(word string, calls int) {
	h.Helper()
	var entries []journal.Entry
	for i := range calls {
		entries = append(entries, decided(fmt.Sprint(word, " ", i)))
	}
	h.write(entries...)
}

func (h *host) pusher() *machine.Pusher {
	return &machine.Pusher{Client: h.client, Records: true, Hello: func() wire.Hello { return wire.Hello{} }, Tell: func(string) {}}
}

func (h *host) push() machine.Sent {
	h.Helper()
	pusher := h.pusher()
	testkit.Must(h, pusher.Once(h.Context()))
	return pusher.Sent
}

// stored counts the entries that a query finds.
func (s *stage) stored(q store.Query) (count int) {
	s.Helper()
	must(s.store.Search(s.Context(), q, func(store.Found, int) bool {
		count++
		return true
	}))(s)
	return count
}

// A held call waits at the console.
type held struct {
	id     string
	cancel func()
	end    func() (approval.Answer, error)
}

func (h *host) hold(command string, notOwner bool) held {
	h.Helper()
	return h.holdFor(testkit.Patience, journal.Asked{Tool: "Bash", Command: command}, notOwner)
}

func (h *host) holdFor(wait time.Duration, asked journal.Asked, notOwner bool) held {
	h.Helper()
	ctx, cancel := context.WithCancel(h.Context())
	h.Cleanup(cancel)
	request := approval.Request{
		Expires: time.Now().Add(wait), Asked: asked,
		Findings: protocol.Findings{{Code: "NEEDS_EYES", Verdict: protocol.VerdictRequireApproval}},
	}
	var answer approval.Answer
	var err error
	posted, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		answer, err = machine.Console{Environ: h.environ}.Ask(ctx, request, notOwner, func(link string) { posted <- link })
	}()
	call := held{cancel: cancel, end: func() (approval.Answer, error) {
		<-ended
		return answer, err
	}}
	select {
	case link := <-posted:
		_, call.id, _ = strings.Cut(link, "#approval=")
	case <-ended:
	}
	return call
}

func (s *stage) wantAnswer(call held, want approval.Answer) {
	s.Helper()
	if got, err := call.end(); got != want || err != nil {
		s.Errorf("the call got %+v and the error %v, want %+v", got, err, want)
	}
}
