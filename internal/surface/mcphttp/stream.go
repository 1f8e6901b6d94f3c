package mcphttp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/pause"
)

const (
	eventStream = "text/event-stream"
	maxMessage  = 64 << 20

	defaultRetry = time.Second
	leastRetry   = 10 * time.Millisecond
	mostRetry    = 30 * time.Second
	// mostIdleTries is how often a stream is opened again while that brings nothing new.
	mostIdleTries = 5
)

var (
	errTooLong  = fmt.Errorf("a message of the server's is over %d MiB", maxMessage>>20)
	errNoStream = errors.New("the server offers no stream")
	errCutOff   = errors.New("the server's stream ended before its answer; the call may have run")
)

// A stream is a row of server-sent events, which can outlast a connection.
type stream struct {
	request  message // that it is to answer, if any
	lastID   string
	retry    time.Duration
	answered bool
}

// follow relays a request's stream up to the answer. If the server numbers its
// events, a stream that breaks is taken up again.
func (c *Conn) follow(ctx context.Context, request message, response *http.Response) error {
	s := &stream{request: request, retry: defaultRetry}
	err := c.relay(s, response.Body)
	for idle := 0; !s.answered; idle++ {
		if errors.Is(err, errTooLong) || errors.Is(err, errExpired) {
			return err
		}
		before := s.lastID
		if before == "" || idle == mostIdleTries || errors.Is(err, errNoStream) || !pause.For(ctx, s.retry) {
			return errCutOff
		}
		if err = c.resume(ctx, s); s.lastID != before {
			idle = -1
		}
	}
	return nil
}

// listen relays what the server says outside of any request.
func (c *Conn) listen() {
	s := &stream{retry: defaultRetry}
	for failures := 0; ; {
		err := c.resume(c.ctx, s)
		failures++
		switch {
		case c.ctx.Err() != nil, errors.Is(err, errNoStream):
			return
		case err == nil:
			failures = 0
		case failures == mostIdleTries, errors.Is(err, errExpired):
			c.server.Tell(fmt.Sprintf("the server's notifications are no longer relayed: %v", err))
			return
		}
		pause.For(c.ctx, s.retry)
	}
}

func (c *Conn) resume(ctx context.Context, s *stream) error {
	request := c.request(ctx, http.MethodGet, nil)
	if s.lastID != "" {
		request.Header.Set(lastEventHeader, s.lastID)
	}
	response, err := c.do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	refusal := refusalIn(response)
	switch {
	case response.StatusCode == http.StatusMethodNotAllowed, refusal == nil && !isStream(response):
		return errNoStream
	case refusal != nil:
		return refusal
	}
	return c.relay(s, response.Body)
}

// relay returns at the stream's answer, or when the connection ends.
func (c *Conn) relay(s *stream, body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessage)
	var data []byte
	kind, id := "", s.lastID
	for !s.answered && lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				s.retry = min(max(time.Duration(ms)*time.Millisecond, leastRetry), mostRetry)
			}
		}
		if len(data) > maxMessage {
			return errTooLong
		}
		if len(lines.Bytes()) == 0 {
			c.dispatch(s, kind, data)
			s.lastID, kind, data = id, "", nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLong
	}
	return nil // a connection that broke is opened again like one that ended
}

func (c *Conn) dispatch(s *stream, kind string, data []byte) {
	switch {
	case kind != "" && kind != "message", len(bytes.TrimSpace(data)) == 0:
	case jsontext.Value(data).IsValid(loosejson.Options):
		s.answered = c.deliver(s.request, data)
	default:
		c.server.Tell("an event of the server's is not JSON, and was dropped")
	}
}
