package model

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Server plays a script. Each session of the vendor gets it from the start,
// so one server can serve many runs.
type Server struct {
	URL string

	script *Script
	watch  func(Request)
	http   *http.Server

	mu       sync.Mutex
	sessions map[string]*session
}

// A Request is what reached the model.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Serve starts a server on a free port of 127.0.0.1. If watch is not nil, it is
// called with each request before the reply.
func Serve(script *Script, watch func(Request)) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, watch: watch, sessions: map[string]*session{}}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go s.http.Serve(listener) //nolint:errcheck // it returns when Close is called
	return s, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() error { return s.http.Close() }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 512<<20))
	if err != nil || r.Method == http.MethodHead {
		return
	}
	if s.watch != nil {
		s.watch(Request{r.URL.Path, r.Header, body})
	}
	exchange, ok := readExchange(r, body)
	if !ok {
		writeError(w, &Error{Status: http.StatusNotFound, Message: "the scripted model serves only the Messages API and the Responses API"})
		return
	}
	reply := s.next(exchange)
	select {
	case <-time.After(reply.Delay):
		exchange.write(w, reply)
	case <-r.Context().Done():
	}
}

// A session is one run of the vendor: its main thread and its subagents.
type session struct {
	threads   map[string]*thread // by agent; the main one has none
	unstarted []Call             // subagent calls that no thread has claimed
	hadTools  bool
}

type thread struct {
	turns  []Turn
	played int // of the first turn's repeats
}

// A reply is a turn as it is played.
type reply struct {
	Turn
	count int // which of the turn's repeats
}

func (s *Server) next(e exchange) reply {
	if e.invalid != nil {
		return reply{Turn: Turn{Error: e.invalid}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.sessions[e.session]
	if run == nil {
		run = &session{threads: map[string]*thread{"": {turns: s.script.Turns}}}
		s.sessions[e.session] = run
	}
	// The vendor asks a few things on the side, such as a page's summary.
	if run.hadTools = run.hadTools || e.hasTools; e.probe || run.hadTools && !e.hasTools {
		return reply{Turn: Turn{Text: "(the scripted model has no reply to a side request)"}}
	}
	if run.threads[e.agent] == nil {
		run.threads[e.agent] = &thread{turns: run.claim(e.opening)}
	}
	next := run.threads[e.agent].advance()
	for _, call := range next.Calls {
		if len(call.Turns) > 0 {
			run.unstarted = append(run.unstarted, call)
		}
	}
	return next
}

// claim finds a subagent's turns by its prompt: the longest that fits, since
// one prompt may hold another.
func (run *session) claim(opening string) []Turn {
	best := -1
	for i, call := range run.unstarted {
		if strings.Contains(opening, call.subagentPrompt()) && (best < 0 || len(call.subagentPrompt()) > len(run.unstarted[best].subagentPrompt())) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	turns := run.unstarted[best].Turns
	run.unstarted = slices.Delete(run.unstarted, best, best+1)
	return turns
}

func (t *thread) advance() reply {
	if len(t.turns) == 0 {
		return reply{Turn: Turn{Text: "(the script has ended)"}}
	}
	t.played++
	next := reply{t.turns[0], t.played}
	lastFailure := len(t.turns) == 1 && (next.Error != nil || next.Cut || next.Stop != "")
	if t.played >= next.Repeat && !lastFailure {
		t.turns, t.played = t.turns[1:], 0
	}
	return next
}
