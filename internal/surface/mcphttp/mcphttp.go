// Package mcphttp makes an MCP server on Streamable HTTP look like one on stdio:
// each line that is written becomes a POST, and each message that comes back a line.
// It decides nothing, and never sends a message twice.
package mcphttp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// A Server is where to connect.
type Server struct {
	URL    *url.URL
	Header http.Header // goes with each request
	// Tell speaks to the operator, of failures that no request's answer can carry.
	Tell func(message string)
}

// ParseURL takes an http or https URL. Its errors quote none of it, since it may hold a secret.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("it must be the server's http or https URL, such as https://example.com/mcp")
	case u.User != nil:
		return nil, errors.New("it holds a user or a password; send those in an Authorization header")
	}
	return u, nil
}

// A Conn is one client's session with a server. Reading it gives the server's lines.
type Conn struct {
	*io.PipeReader
	// Input takes the client's lines. Once it is closed and all is answered, the session ends.
	Input io.WriteCloser

	server Server
	client *http.Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	out    *io.PipeWriter
	done   chan struct{}
	calls  sync.WaitGroup

	mu        sync.Mutex
	session   string
	version   string // as initialize left it
	open      map[string]context.CancelFunc
	mirrored  map[string][]mirror // by tool
	listening bool
}

var (
	errEnded   = errors.New("the connection was ended")
	errExpired = errors.New("the server no longer knows the session; start the proxy again")
)

// Open sends nothing until the first line.
func Open(server Server) *Conn {
	in, input := io.Pipe()
	c := &Conn{
		Input: input, server: server, done: make(chan struct{}),
		open: map[string]context.CancelFunc{}, mirrored: map[string][]mirror{},
		// A redirect could take the headers, and an approved call, to another server.
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	c.PipeReader, c.out = io.Pipe()
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	context.AfterFunc(c.ctx, func() { _, _ = in.Close(), c.out.Close() }) // a pipe's never fails
	go func() {
		defer close(c.done)
		c.sendAll(in)
		c.calls.Wait()
		c.End()
		c.goodbye()
	}()
	return c
}

// End drops whatever is under way.
func (c *Conn) End() { c.cancel(errEnded) }

// Done is closed once the session is over.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Expired reports whether it was the server that ended the session.
func (c *Conn) Expired() bool { return errors.Is(context.Cause(c.ctx), errExpired) }

func (c *Conn) sendAll(in io.Reader) {
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		c.send(line)
		if err != nil {
			return
		}
	}
}

// goodbye lets the server free the session.
func (c *Conn) goodbye() {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request := c.request(ctx, http.MethodDelete, nil)
	if request.Header.Get(sessionHeader) == "" || c.Expired() {
		return
	}
	if response, err := c.client.Do(request); err == nil { // else it times out there
		_ = response.Body.Close()
	}
}

// do leaves the URL out of its errors.
func (c *Conn) do(request *http.Request) (*http.Response, error) {
	response, err := c.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the request to %s failed: %w", c.server.URL.Host, failed.Err)
	}
	return response, err
}
