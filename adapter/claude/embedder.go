package claude

import (
	stdjson "encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// The embedder's tools are an MCP server whose messages the vendor wraps in control
// requests, so nothing of it runs in the agent's world.

type mcpRequest struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Version string `json:"protocolVersion"`
		Meta    struct {
			CallID string `json:"claudecode/toolUseId"`
		} `json:"_meta"`
	} `json:"params"`
}

type mcpResponse struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   jsontext.Value `json:"error,omitzero"`
}

type mcpGreeting struct {
	Version      string         `json:"protocolVersion"`
	Capabilities jsontext.Value `json:"capabilities"`
	Server       jsontext.Value `json:"serverInfo"`
}

type mcpTool struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	InputSchema stdjson.RawMessage `json:"inputSchema"`
	Meta        jsontext.Value     `json:"_meta"`
}

type mcpText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type mcpResult struct {
	Content []mcpText `json:"content"`
	IsError bool      `json:"isError"`
}

func (s *session) embedderServers() []string {
	if len(s.plan.Tools) == 0 {
		return nil
	}
	return []string{protocol.EmbedderServer}
}

// serveEmbedder answers one message to that server. The vendor wants a reply to a notification too.
func (s *session) serveEmbedder(requestID string, message jsontext.Value) {
	var request mcpRequest
	decode(message, &request) // what can't be read has no method
	respond := func(response mcpResponse) {
		response.JSONRPC, response.ID = "2.0", request.ID
		s.reply(controlReply{RequestID: requestID, Response: &seamReply{MCP: &response}})
	}
	switch {
	case request.ID == nil || request.Method == "ping":
		respond(mcpResponse{Result: jsontext.Value("{}")})
	case request.Method == "initialize":
		server := `{"name":"` + protocol.EmbedderServer + `","version":"1"}`
		respond(mcpResponse{Result: encode(mcpGreeting{request.Params.Version, []byte(`{"tools":{}}`), []byte(server)})})
	case request.Method == "tools/list":
		respond(mcpResponse{Result: encode(map[string][]mcpTool{"tools": s.embedderTools()})})
	case request.Method == "tools/call":
		s.answers.Ask(request.Params.Meta.CallID, func(answer protocol.ToolAnswer) {
			respond(mcpResponse{Result: encode(mcpResult{[]mcpText{{"text", answer.Text}}, answer.IsError})})
		})
	default:
		respond(mcpResponse{Error: jsontext.Value(`{"code":-32601,"message":"the embedder's server has only tools"}`)})
	}
}

func (s *session) embedderTools() (tools []mcpTool) {
	const notBehindToolSearch = `{"anthropic/alwaysLoad":true}`
	for _, tool := range s.plan.Tools {
		tools = append(tools, mcpTool{tool.Name, tool.Description, tool.InputSchema, []byte(notBehindToolSearch)})
	}
	return tools
}

// Answer implements [adapter.ToolSession].
func (s *session) Answer(answer protocol.ToolAnswer) adapter.Step {
	s.answers.Give(answer)
	return s.Take()
}
