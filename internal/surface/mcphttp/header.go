package mcphttp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

const (
	sessionHeader   = "Mcp-Session-Id"
	versionHeader   = "Mcp-Protocol-Version"
	lastEventHeader = "Last-Event-Id"
)

// CheckHeader says why the operator can't send a header. It never quotes the value.
func CheckHeader(name, value string) error {
	canonical := http.CanonicalHeaderKey(name)
	own := []string{"Accept", "Content-Type", "Content-Length", "Host", lastEventHeader}
	switch {
	case !regexp.MustCompile(`^[\w-]+$`).MatchString(name):
		return fmt.Errorf("%q is not a header's name", name)
	case strings.HasPrefix(canonical, "Mcp-") || slices.Contains(own, canonical):
		return fmt.Errorf("the proxy sets %s itself; leave it out", name)
	case strings.ContainsFunc(value, isNotPrintable):
		return fmt.Errorf("the value for %s must be one line of ASCII", name)
	}
	return nil
}

func isNotPrintable(r rune) bool { return r < ' ' || r > '~' }

func (c *Conn) state() (session, version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session, c.version
}

func (c *Conn) request(ctx context.Context, method string, body []byte) *http.Request {
	request, _ := http.NewRequestWithContext(ctx, method, c.server.URL.String(), bytes.NewReader(body)) // the URL has been parsed
	maps.Copy(request.Header, c.server.Header)
	request.Header.Set("Accept", eventStream)
	if body != nil {
		request.Header.Set("Accept", "application/json, "+eventStream)
		request.Header.Set("Content-Type", "application/json")
	}
	session, version := c.state()
	setIfAny(request.Header, sessionHeader, session)
	setIfAny(request.Header, versionHeader, version)
	return request
}

func setIfAny(header http.Header, name, value string) {
	if value != "" {
		header.Set(name, value)
	}
}

// describe takes the headers from the very message that was judged, so that
// nothing on the way can route by other words.
func (c *Conn) describe(header http.Header, m message) {
	setIfAny(header, versionHeader, m.Params.Meta.Version)
	if header.Get(versionHeader) < mcpwire.StatelessVersion {
		return // only from that version on do headers repeat parts of the message
	}
	setIfAny(header, "Mcp-Method", m.Method)
	setIfAny(header, "Mcp-Name", headerText(cmp.Or(m.Params.Name, m.Params.URI)))
	if m.Method != mcpwire.CallTool {
		return
	}
	c.mu.Lock()
	mirrors := c.mirrored[m.Params.Name]
	c.mu.Unlock()
	for _, mirror := range mirrors {
		if text, ok := mirror.valueIn(m.Params.Arguments); ok {
			header.Set("Mcp-Param-"+mirror.header, headerText(text))
		}
	}
}

// headerText wraps in Base64 what a header would not carry unchanged.
func headerText(text string) string {
	const before, after = "=?base64?", "?="
	looksWrapped := strings.HasPrefix(text, before) && strings.HasSuffix(text, after)
	if looksWrapped || strings.ContainsFunc(text, isNotPrintable) || strings.TrimSpace(text) != text {
		return before + base64.StdEncoding.EncodeToString([]byte(text)) + after
	}
	return text
}

// A mirror is an argument that its tool's schema wants in a header too.
type mirror struct {
	path   []string
	header string
}

func (m mirror) valueIn(value jsontext.Value) (text string, ok bool) {
	for _, name := range m.path {
		value = loosejson.Glean[map[string]jsontext.Value](value)[name]
	}
	switch value.Kind() {
	case '"':
		err := loosejson.Decode(value, &text)
		return text, err == nil
	case '0':
		number, err := strconv.ParseFloat(string(value), 64)
		return strconv.FormatFloat(number, 'f', -1, 64), err == nil
	case 't', 'f':
		return string(value), true
	}
	return "", false
}

func mirrorsOf(schema jsontext.Value, path []string) (all []mirror) {
	const deepest = 16
	var node struct {
		Header     string                    `json:"x-mcp-header"`
		Properties map[string]jsontext.Value `json:"properties"`
	}
	if len(path) > deepest || loosejson.Decode(schema, &node) != nil {
		return nil // a schema can also be true or false
	}
	if node.Header != "" && path != nil {
		all = append(all, mirror{path, node.Header})
	}
	for name, property := range node.Properties {
		all = append(all, mirrorsOf(property, append(slices.Clip(path), name))...)
	}
	return all
}

// learn keeps from an answer what later requests' headers need.
func (c *Conn) learn(request message, answer []byte) {
	if request.Method != mcpwire.Initialize && request.Method != mcpwire.ListTools {
		return
	}
	var wire struct {
		Result struct {
			Version string `json:"protocolVersion"`
			Tools   []struct {
				Name   string         `json:"name"`
				Schema jsontext.Value `json:"inputSchema"`
			} `json:"tools"`
		} `json:"result"`
	}
	_ = loosejson.Decode(answer, &wire) // the client judges the answer
	c.mu.Lock()
	defer c.mu.Unlock()
	if request.Method == mcpwire.Initialize {
		c.version = wire.Result.Version
	}
	for _, tool := range wire.Result.Tools {
		c.mirrored[tool.Name] = mirrorsOf(tool.Schema, nil)
	}
}
