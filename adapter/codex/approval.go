package codex

import (
	"fmt"
	"path"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/protocol"
)

// An approval is any of the three requests that are the permission prompt.
type approval struct {
	Item    string `json:"itemId"`
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	Server  string `json:"serverName"`
	Meta    struct {
		Kind   string         `json:"codex_approval_kind"`
		Tool   string         `json:"tool_name"`
		Params jsontext.Value `json:"tool_params"`
	} `json:"_meta"`
}

// request reports whether it is one that we know. Every other gets an error, which blocks.
func (s *session) request(m message[jsontext.Value]) bool {
	var a approval
	known := decode(m.Params, &a)
	answer := `{"decision":%q}`
	switch {
	case m.Method == "item/commandExecution/requestApproval", m.Method == "item/fileChange/requestApproval":
	case m.Method == "mcpServer/elicitation/request" && a.Meta.Kind == "mcp_tool_call":
		answer, a.Item = `{"action":%q,"content":{}}`, s.awaitingMCP(a)
	case m.Method == "item/tool/call":
		if !s.Replaying {
			s.askEmbedder(m)
		}
		return true
	case m.Method == "account/chatgptAuthTokens/refresh":
		s.Emit(s.ExpireAuth("the login's access token has expired, and a run never refreshes it"))
		known = false
	default:
		known = false
	}
	switch {
	case s.Replaying:
	case !known:
		s.Write(message[any]{ID: m.ID, Error: &rpcError{-32601, "metaharness does not support the request " + m.Method}})
	default:
		word := map[bool]string{true: "accept", false: "decline"}[s.atPrompt(a)]
		s.Write(message[jsontext.Value]{ID: m.ID, Result: fmt.Appendf(nil, answer, word)})
	}
	return known
}

// awaitingMCP finds the call of a request that names none.
func (s *session) awaitingMCP(a approval) string {
	for _, c := range s.inOrder() {
		if it := c.item; it != nil && c.state != wire.Passed && it.Server == a.Server && it.Tool == a.Meta.Tool && (a.Meta.Params == nil || loosejson.Same(it.Arguments, a.Meta.Params)) {
			return c.ID
		}
	}
	return ""
}

func (s *session) atPrompt(a approval) (passes bool) {
	c := s.calls[a.Item]
	switch {
	case c != nil && c.state == wire.Announced:
		s.report(c, protocol.SeamControlRequest)
		s.DenyUnseen(c.Call)
	case c == nil || c.state != wire.Allowed:
		s.Warn("SECOND_GATE", "the call %s reached the permission prompt with no allow to use, and was denied there", a.Item)
		return false
	case s.Over || s.wasStopped(c.agent):
	case !c.isWhat(a):
		s.Warn("INPUT_CHANGED", "the %s call %s reached the permission prompt as something other than was allowed, and was denied there", c.Name, c.ID)
	default:
		c.state = wire.Passed
		return true
	}
	c.state = wire.Denied
	return false
}

// isWhat reports whether the vendor is about to do what was decided.
func (c *call) isWhat(a approval) bool {
	switch it := c.item; {
	case it == nil:
		return false
	case it.Type == "commandExecution":
		script, plain := scriptOf(a.Command)
		return c.Name == shellTool && plain && script == c.Command && path.Clean(a.Cwd) == path.Clean(c.Dir)
	case it.Type == "mcpToolCall":
		return c.Operation.Server == it.Server && c.Operation.Tool == it.Tool && loosejson.Same(it.Arguments, jsontext.Value(c.Input))
	case c.patch != nil:
		return c.patch.state == wire.Allowed && c.patch.covers(it.Changes)
	default:
		return c.Name == patchTool && c.covers(it.Changes)
	}
}

func (c *call) covers(changes []change) bool {
	judged := func(file string) bool {
		return file == "" || slices.ContainsFunc(c.Paths, func(use adapter.PathUse) bool { return path.Clean(use.Path) == path.Clean(file) })
	}
	return !slices.ContainsFunc(changes, func(ch change) bool { return ch.Path == "" || !judged(ch.Path) || !judged(ch.Kind.MoveTo) })
}
