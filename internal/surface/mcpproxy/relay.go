package mcpproxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

func (s *session) relayServer(stdout io.Reader) {
	in := bufio.NewReaderSize(stdout, partSize)
	for s.relayLine(in) == nil {
	}
}

// relayLine streams one line. A request is closed before the client has the end
// of its answer, after which it may use the id again or send a retry.
func (s *session) relayLine(in *bufio.Reader) error {
	part, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) && s.OnTools != nil && s.awaits(func(r *request) bool { return r.method == mcpwire.ListTools }) {
		part, err = readLine(in, bytes.Clone(part)) // its id may come last
	}
	var o outline
	ended, whole := o.feed(part), part
	if cutOff := err != nil && !errors.Is(err, bufio.ErrBufferFull) && !ended; cutOff && s.busy() || s.failed() != nil {
		return err // a scrap would spoil the errors that follow it
	}
	s.client.Lock()
	defer s.client.Unlock()
	for {
		if ended {
			s.deliver(&o, part, whole)
		} else {
			s.client.writePart(part)
		}
		if !errors.Is(err, bufio.ErrBufferFull) || s.failed() != nil {
			return err
		}
		part, err = in.ReadSlice('\n')
		ended, whole = o.feed(part), nil
	}
}

// deliver writes the part that ends a message. whole is nil if it was streamed.
func (s *session) deliver(o *outline, last, whole []byte) {
	var r *request
	answer, ok := o.reply()
	if ok && s.enter() {
		r = s.returned(answer)
		if r != nil && r.method == mcpwire.ListTools && s.OnTools != nil && !answer.failed {
			if err := s.listed(r.cursor, whole); err != nil {
				s.fail(err)
				s.toClient.send(mcpwire.Failure(r.id, err.Error()))
				last = nil
			}
		}
		s.work.Done()
	}
	s.client.writePart(last) // outside of the session's work, since a client may never read it
	if r != nil && s.enter() {
		defer s.work.Done()
		failed, detail := answer.outcome()
		s.noteOutcome(r, failed, detail)
	}
}

// returned closes the request that was answered. It is nil if nobody waits for it.
func (s *session) returned(answer reply) *request {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.requests[keyOf(answer.id)]
	if r == nil || r.sent.IsZero() {
		return nil
	}
	delete(s.requests, keyOf(answer.id))
	switch {
	case r.cancelled:
		return nil
	case r.method == mcpwire.Initialize:
		s.handshake.version = loosejson.Unquote(answer.result.get("protocolVersion"))
	case r.approved != nil && answer.wantsInput():
		s.allowResumption(*r.approved, loosejson.Unquote(answer.result.get("requestState")))
	}
	return r
}

func (r reply) wantsInput() bool {
	return !r.failed && loosejson.Unquote(r.result.get("resultType")) == inputRequired
}

// outcome quotes nothing, since even an error's message can hold a row of data.
func (r reply) outcome() (failed bool, detail string) {
	switch {
	case r.failed:
		return true, "the server answered with an error"
	case r.wantsInput():
		return false, "the server asked for input"
	}
	return r.result.get("isError").Kind() == 't', ""
}
