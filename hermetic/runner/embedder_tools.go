package runner

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/schemacheck"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Tool is one of the embedder's own. Its calls are decided and recorded as
// mcp.call:embedder/NAME, which a run with no sealed frame admits.
type Tool struct {
	protocol.Tool
	// Func runs each allowed call, in a goroutine of its own, with an input that fits the schema.
	// The model reads its text, or its error or panic as a failure. ctx ends when nobody waits
	// for it any more. Without a Func, answer with a [protocol.ToolAnswer].
	Func func(ctx context.Context, input stdjson.RawMessage) (string, error)
}

// An ownTool is a Tool that has been found good.
type ownTool struct {
	Tool
	schema *schemacheck.Schema
}

// toolName is what both vendors pass on unchanged, within the 64 characters that an API takes.
var toolName = text.Pattern(`^[A-Za-z][A-Za-z0-9_]{0,48}$`)

func (req *request) readOwnTools() error {
	tools, err := req.readToolsFile()
	if err != nil {
		return err
	}
	req.ownTools = map[string]ownTool{}
	for _, tool := range slices.Concat(req.Tools, tools) {
		if err := req.addOwnTool(tool); err != nil {
			return fmt.Errorf("%w: the tool %q %w", advice.Flag("tools"), text.Line(tool.Name, 80), err)
		}
	}
	if len(req.ownTools) == 0 {
		return nil
	}
	if _, takesTools := req.adapter.NewSession(nil).(adapter.ToolSession); !takesTools {
		return fmt.Errorf("%w: this adapter takes none; serve them with --mcp-config", advice.Flag("tools"))
	}
	servers, _ := adapter.ReadMCPConfigs(req.spec.MCPConfigs) // the adapter says what is wrong with them
	if _, taken := servers[protocol.EmbedderServer]; taken {
		return fmt.Errorf("%w: the server %q has the name that --tools needs; rename it",
			advice.Flag("mcp-config"), protocol.EmbedderServer)
	}
	return nil
}

func (req *request) readToolsFile() (tools []Tool, err error) {
	if req.ToolsFile == "" {
		return nil, nil
	}
	file, err := req.read("tools", req.ToolsFile, false)
	if err != nil {
		return nil, err
	}
	var declared []protocol.Tool
	if err = json.Unmarshal(file.Content, &declared, json.RejectUnknownMembers(true)); err != nil {
		err = text.ExplainJSON(file.Content, err)
	} else if len(declared) == 0 {
		err = errors.New("it has no tools")
	}
	if err != nil {
		return nil, fmt.Errorf(`%w %s: %w; want [{"name":"…","description":"…","input_schema":{"type":"object"}}]`,
			advice.Flag("tools"), req.ToolsFile, err)
	}
	for _, tool := range declared {
		tools = append(tools, Tool{Tool: tool})
	}
	return tools, nil
}

func (req *request) addOwnTool(tool Tool) error {
	var root struct {
		Type string `json:"type"`
	}
	switch _, twice := req.ownTools[tool.Name]; {
	case !toolName().MatchString(tool.Name):
		return errors.New("has a name that a vendor would change; use a letter, then up to 48 letters, digits and _")
	case twice:
		return errors.New("is declared twice; rename one")
	case strings.TrimSpace(tool.Description) == "":
		return errors.New("has no description; tell the model what it does")
	case json.Unmarshal(tool.InputSchema, &root) != nil || root.Type != "object":
		return errors.New(`needs a JSON Schema of an object for its input; the least is {"type":"object"}`)
	}
	schema, err := schemacheck.Compile(tool.InputSchema)
	if err != nil {
		return fmt.Errorf("has a schema that no input can be checked against: %w; "+
			"keep each $ref within it, and each pattern in Go's syntax", err)
	}
	req.ownTools[tool.Name] = ownTool{tool, schema}
	req.spec.Tools = append(req.spec.Tools, tool.Tool)
	return nil
}

// callsOwnTool is false for a server of that name in a run that has no tools.
func (req *request) callsOwnTool(call adapter.Call) bool {
	return len(req.ownTools) > 0 && call.Operation.Server == protocol.EmbedderServer
}

// misfit says why a call of the embedder's tools can't be handed to it, if it can't.
func (req *request) misfit(call adapter.Call) string {
	if !req.callsOwnTool(call) {
		return ""
	}
	tool, declared := req.ownTools[call.Operation.Tool]
	if !declared {
		return "There is no such tool, so this call was not run."
	}
	if err := tool.schema.Check(call.Input); err != nil {
		return "The input does not fit the tool's schema, so this call was not run: " + text.Line(err.Error(), 500)
	}
	return ""
}
