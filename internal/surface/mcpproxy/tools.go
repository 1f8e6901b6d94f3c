package mcpproxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

type toolsPage struct {
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
	NextCursor string `json:"nextCursor"`
}

// readPage adds a page's tools to those before it.
func readPage(before []string, result jsontext.Value) (names []string, next string, err error) {
	var page toolsPage
	if err := loosejson.Decode(result, &page); err != nil {
		return nil, "", errors.New("the server's list of tools can't be read")
	}
	names = slices.Clip(before)
	for _, tool := range page.Tools {
		names = append(names, tool.Name)
	}
	return names, page.NextCursor, nil
}

// listed follows the client from page to page, and calls OnTools at the last.
func (s *session) listed(cursor string, line []byte) error {
	before, followed := s.pages[cursor]
	if cursor != "" && !followed {
		return nil // part of a list says nothing of what is missing
	}
	members, _ := readObject(line) // without a result, the page can't be read
	names, next, err := readPage(before, members.get("result"))
	switch {
	case err != nil:
		return err
	case next != "":
		s.pages[next] = names
		return nil
	}
	return s.OnTools(names)
}

// ListTools starts a stdio server, asks for all its tools, and ends it.
func ListTools(ctx context.Context, server *exec.Cmd) ([]string, error) {
	var stderr tail
	server.Stderr = &stderr
	p, err := start(server)
	if err != nil {
		return nil, err
	}
	defer p.close()
	defer context.AfterFunc(ctx, p.close)()
	c := &caller{in: bufio.NewReaderSize(p, partSize), out: newOutbox(p.stdin)}
	names, err := c.listTools()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the server did not answer: %w", context.Cause(ctx))
	}
	c.out.close()
	if exitCode := p.stop(ctx, idleGrace); errors.Is(err, errServerGone) {
		err = fmt.Errorf("%w with exit code %d", err, exitCode)
	}
	if err == nil {
		return names, nil
	}
	if said := strings.TrimSpace(text.Inert(string(stderr))); said != "" {
		return nil, fmt.Errorf("listing the server's tools: %w; its stderr ends:\n%s", err, said)
	}
	return nil, fmt.Errorf("listing the server's tools: %w", err)
}

// A tail is the end of what was written.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = bytes.Clone((*t)[max(0, len(*t)-2048):])
	return len(data), nil
}

// A caller is as much of a client as it takes to list tools.
type caller struct {
	in     *bufio.Reader
	out    *outbox
	lastID int
}

var errDenied = errors.New("the server refused")

func (c *caller) listTools() (names []string, err error) {
	var params listParams
	us := program{"metaharness", "1"}
	switch _, err := c.call(mcpwire.Initialize, initializeParams{Version: mcpwire.HandshakeVersion, Client: us}); {
	case errors.Is(err, errDenied):
		params.Meta = &meta{Version: mcpwire.StatelessVersion, Client: us}
		if _, second := c.call("server/discover", params); second != nil {
			return nil, fmt.Errorf("%w, and %w", err, second)
		}
	case err != nil:
		return nil, err
	default:
		c.out.send(requestLine(nil, mcpwire.Initialized, struct{}{}))
	}
	for seen := map[string]bool{}; !seen[params.Cursor]; {
		seen[params.Cursor] = true
		result, err := c.call(mcpwire.ListTools, params)
		if err == nil {
			names, params.Cursor, err = readPage(names, result)
		}
		if err != nil || params.Cursor == "" {
			return names, err
		}
	}
	return nil, errors.New("its pages go round in a circle")
}

func (c *caller) call(method string, params any) (result jsontext.Value, err error) {
	c.lastID++
	c.out.send(requestLine(numberID(c.lastID), method, params))
	for {
		line, err := readLine(c.in, nil)
		if errors.Is(err, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("the server wrote a line of more than %d MiB", maxLine>>20)
		}
		m, _ := readObject(line) // some servers log to stdout
		switch id, asked := m.get("id"), loosejson.Unquote(m.get("method")); {
		case id != nil && asked == "ping":
			c.out.send(resultLine(id, struct{}{}))
		case id != nil && asked != "":
			c.out.send(errorLine(id, rpcError{Code: codeNoMethod, Message: "Method not found"}))
		case keyOf(id) != keyOf(numberID(c.lastID)):
		case m.get("error").Kind() == '{':
			fault, _ := readObject(m.get("error")) // it has been parsed
			return nil, fmt.Errorf("%w %s (%s)", errDenied, method, text.Line(loosejson.Unquote(fault.get("message")), 300))
		default:
			return m.get("result"), nil
		}
		if err != nil {
			return nil, errServerGone
		}
	}
}
