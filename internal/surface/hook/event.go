package hook

import (
	stdjson "encoding/json"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// The events that others need to know by name.
const (
	PreToolUse     = "PreToolUse"
	MessageDisplay = "MessageDisplay"
	SessionStart   = "SessionStart"

	InstructionsLoaded = "InstructionsLoaded"
	DirectoryAdded     = "DirectoryAdded"
)

// AsksAboutCall reports whether an event asks about a call that has yet to run.
func AsksAboutCall(event string) bool { return event == PreToolUse || event == "PreSkillShellCommand" }

// An event has the fields that we read, of all kinds of event. A prompt and the
// model's words are not among them.
type event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Cwd        string `json:"cwd"`
	Agent      string `json:"agent_id"`
	AgentType  string `json:"agent_type"`

	toolUse
	MCPServer struct {
		Name string `json:"name"`
	} `json:"mcp_server"`
	Batch       []toolUse      `json:"tool_calls"`
	Error       jsontext.Value `json:"error"`
	Interrupted bool           `json:"is_interrupt"`
	DurationMS  *float64       `json:"duration_ms"`

	File      string         `json:"file_path"`
	Directory string         `json:"directory"`
	NewCwd    string         `json:"new_cwd"`
	Source    jsontext.Value `json:"source"`
	Reason    jsontext.Value `json:"reason"`
	Action    jsontext.Value `json:"action"`

	raw []byte
}

type toolUse struct {
	Tool     string             `json:"tool_name"`
	ID       string             `json:"tool_use_id"`
	Input    stdjson.RawMessage `json:"tool_input"`
	Response jsontext.Value     `json:"tool_response"`
}

// entry begins an entry about the event.
func (e *event) entry(kind journal.Kind) journal.Entry {
	entry := journal.Entry{Kind: kind, Call: e.ID, Asked: journal.Asked{Tool: e.Tool}}
	if e.Agent != "" {
		entry.Agent, entry.AgentType, entry.Parent = e.Agent, e.AgentType, e.parent()
	}
	return entry
}

// parent is the call that started the subagent. No event names it before the
// subagent is done, and none at all if it is interrupted, but the vendor keeps it
// beside the transcript (live: attach/subagents).
func (e *event) parent() string {
	var meta struct {
		Call string `json:"toolUseId"`
	}
	if session, ok := strings.CutSuffix(e.Transcript, ".jsonl"); ok && !strings.Contains(e.Agent, "/") {
		_ = claudeconfig.ReadJSON(filepath.Join(session, "subagents", "agent-"+e.Agent+".meta.json"), &meta) // the call's result names it later
	}
	return meta.Call
}

// call also knows the tools that a run never offers and a user's session does.
// Servers are MCP servers that the session is likely to have.
func (e *event) call(home string, servers []string) (call gate.Call, readable bool) {
	call.Call, readable = claude.Describe(e.Tool, e.Input, e.Cwd, home)
	call.ID = e.ID
	if e.Agent != "" {
		call.AgentID, call.AgentType, call.ParentCallID = e.Agent, e.AgentType, e.parent()
	}
	if mcpname.Is(e.Tool) {
		if e.MCPServer.Name != "" { // not every version says
			servers = []string{e.MCPServer.Name}
		}
		server, tool := mcpname.Split(e.Tool, servers...)
		call.Operation = protocol.Operation{Op: protocol.MCPCall, Server: server, Tool: tool}
	}
	return call, readable && e.Tool != "" && jsontext.Value(e.Input).Kind() == '{'
}
