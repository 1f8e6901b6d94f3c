package mcphttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

// send keeps the client's order: it returns once a request is on the wire, and
// once anything else is accepted. What follows initialize needs its answer.
func (c *Conn) send(line []byte) {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return
	}
	m := readMessage(line)
	if m.Method == "" && m.ID == nil {
		c.server.Tell("a line of the client's is not one JSON-RPC message, and was not sent")
		return
	}
	if !m.isRequest() {
		c.notify(m, line)
		return
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.mu.Lock()
	c.open[m.key()] = cancel
	c.mu.Unlock()
	sent := make(chan struct{})
	markSent := sync.OnceFunc(func() { close(sent) })
	if m.Method != mcpwire.Initialize {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { markSent() }})
	}
	c.calls.Go(func() {
		defer markSent()
		defer cancel()
		err := c.post(ctx, m, line)
		if err != nil && ctx.Err() == nil {
			c.deliver(m, mcpwire.Failure(m.ID, err.Error()))
		}
		c.endIfExpired(err)
	})
	<-sent
}

// notify sends a notification, or the client's answer to a request of the server's.
func (c *Conn) notify(m message, line []byte) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	if m.Method == mcpwire.Cancelled {
		defer c.abandon(m.Params.RequestID)
		if _, version := c.state(); version == "" {
			return // with no handshake, closing a request's stream is what cancels it
		}
	}
	err := c.post(ctx, m, line)
	if err != nil && c.ctx.Err() == nil {
		c.server.Tell(fmt.Sprintf("a message of the client's was not delivered: %v", err))
	}
	c.endIfExpired(err)
	if err == nil && m.Method == mcpwire.Initialized && !c.listening {
		c.listening = true
		go c.listen()
	}
}

func (c *Conn) endIfExpired(err error) {
	if errors.Is(err, errExpired) {
		c.cancel(errExpired)
	}
}

// abandon stops waiting for a request's answer.
func (c *Conn) abandon(id []byte) {
	if cancel := c.forget(message{ID: id}); cancel != nil {
		cancel()
	}
}

func (c *Conn) forget(request message) context.CancelFunc {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel := c.open[request.key()]
	delete(c.open, request.key())
	return cancel
}

// post returns an error unless the message was accepted and, if it is a request, answered.
func (c *Conn) post(ctx context.Context, m message, line []byte) error {
	request := c.request(ctx, http.MethodPost, line)
	c.describe(request.Header, m)
	response, err := c.do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	refusal := refusalIn(response)
	if refusal == nil && m.Method == mcpwire.Initialize {
		c.mu.Lock()
		c.session = response.Header.Get(sessionHeader)
		c.mu.Unlock()
	}
	switch {
	case !m.isRequest(), errors.Is(refusal, errExpired):
		return refusal
	case refusal == nil && isStream(response):
		return c.follow(ctx, m, response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	switch {
	case err == nil && len(body) <= maxMessage && readMessage(body).answers(m):
		c.deliver(m, body) // an error of the server's own may come with any status
		return nil
	case refusal != nil:
		return refusal
	case err != nil:
		return fmt.Errorf("the server's answer was cut off: %w", err)
	case len(body) > maxMessage:
		return errTooLong
	}
	return errors.New("the server's reply is no answer to the request; check that the URL is its Streamable HTTP endpoint")
}

func refusalIn(response *http.Response) error {
	var advice string
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusNotFound && response.Request.Header.Get(sessionHeader) != "":
		return errExpired
	case code/100 == 3:
		advice = "; redirects are not followed, so give the final URL"
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		advice = "; give its credential with --header-from-env"
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed:
		advice = "; check that the URL is its Streamable HTTP endpoint"
	}
	return fmt.Errorf("the server answered HTTP %d%s", response.StatusCode, advice)
}

func isStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // then it is none
	return kind == eventStream
}

// deliver hands the client a valid JSON message, and reports whether it answers the request.
func (c *Conn) deliver(request message, data []byte) (answered bool) {
	m := readMessage(data)
	if answered = m.answers(request); answered {
		c.forget(request) // first, since the client may use the id again
		c.learn(request, data)
	}
	// JSON has line breaks only between its tokens.
	for i, b := range data {
		if b == '\n' || b == '\r' {
			data[i] = ' '
		}
	}
	_, _ = c.out.Write(append(bytes.TrimSpace(data), '\n')) // it fails once the session is over
	return answered
}
