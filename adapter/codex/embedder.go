package codex

import (
	stdjson "encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// The embedder's tools are the thread's dynamic tools, whose calls Codex puts to us as
// requests. It keeps the namespaces of MCP for itself, so theirs is the server's bare name.

type dynamicTool struct {
	Type        string             `json:"type"`
	Name        string             `json:"name"`
	Description string             `json:"description"`
	InputSchema stdjson.RawMessage `json:"inputSchema,omitzero"`
	Tools       []dynamicTool      `json:"tools,omitzero"`
}

type dynamicResult struct {
	Content []dynamicText `json:"contentItems"`
	Success bool          `json:"success"`
}

type dynamicText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (s *session) dynamicTools() []dynamicTool {
	if len(s.plan.Tools) == 0 {
		return nil
	}
	namespace := dynamicTool{
		Type: "namespace", Name: protocol.EmbedderServer, Description: "The tools of the program that runs you.",
	}
	for _, tool := range s.plan.Tools {
		namespace.Tools = append(namespace.Tools, dynamicTool{"function", tool.Name, tool.Description, tool.InputSchema, nil})
	}
	return []dynamicTool{namespace}
}

// describeEmbedders gives a call of such a tool the name and the operation that it
// has under every vendor. It reports whether the call is one.
func (s *session) describeEmbedders(call *adapter.Call) bool {
	if !s.Replaying && len(s.plan.Tools) == 0 {
		return false
	}
	if tool, atHook := strings.CutPrefix(call.Name, protocol.EmbedderServer); atHook {
		call.Name = mcpname.Join(protocol.EmbedderServer, tool)
	}
	wire.MCP(call, call.Name, []string{protocol.EmbedderServer})
	return call.Operation.Op != ""
}

func (s *session) askEmbedder(m message[jsontext.Value]) {
	var request struct {
		CallID string `json:"callId"`
	}
	decode(m.Params, &request) // what can't be read names no allowed call
	s.answers.Ask(request.CallID, func(answer protocol.ToolAnswer) {
		result := dynamicResult{[]dynamicText{{"inputText", answer.Text}}, !answer.IsError}
		s.Write(message[jsontext.Value]{ID: m.ID, Result: encode(result)})
	})
}

// Answer implements [adapter.ToolSession].
func (s *session) Answer(answer protocol.ToolAnswer) adapter.Step {
	s.answers.Give(answer)
	return s.Take()
}
