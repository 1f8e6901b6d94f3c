package protocol

import "encoding/json"

// EmbedderServer is the server of the embedder's own tools. A call of one is an
// [MCPCall] to it, under every vendor.
const EmbedderServer = "embedder"

// A Tool is one that the embedder declares, and answers the calls of.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`  // for the model
	InputSchema json.RawMessage `json:"input_schema"` // a JSON Schema of the type object
}

// An Invocation asks the embedder to run one of its own tools, and to send a [ToolAnswer].
type Invocation struct {
	Tool       string          `json:"tool"`
	Input      json.RawMessage `json:"input"`       // as it was decided; it fits the tool's schema
	DeadlineMS int64           `json:"deadline_ms"` // from now
}

// ToolAnswer is the result of an [Invocation], which the model reads.
type ToolAnswer struct {
	CallID  string `json:"call_id"`
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitzero,omitempty"`
}

func (*ToolAnswer) CommandName() string { return "tool.answer" }
func (c *ToolAnswer) validate() error   { return required("call_id", c.CallID) }
