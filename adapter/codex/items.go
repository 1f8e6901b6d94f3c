package codex

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// An item is the vendor's account of one thing in a turn.
type item struct {
	Type     string `json:"type"`
	ID       string `json:"id"`
	ClientID string `json:"clientId"`
	Status   string `json:"status"`

	Text    string         `json:"text"`
	Summary []string       `json:"summary"`
	Content jsontext.Value `json:"content"`

	Command  string  `json:"command"`
	Cwd      string  `json:"cwd"`
	Output   *string `json:"aggregatedOutput"`
	ExitCode *int    `json:"exitCode"`

	Changes []change `json:"changes"`
	Path    string   `json:"path"`

	Server    string         `json:"server"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Result    jsontext.Value `json:"result"`
}

type change struct {
	Path string `json:"path"`
	Kind struct {
		Type   string `json:"type"`
		MoveTo string `json:"move_path"`
	} `json:"kind"`
}

// acts are the items that do something.
var acts = []string{"commandExecution", "fileChange", "mcpToolCall", "imageView", "webSearch", "imageGeneration", "collabAgentToolCall", "dynamicToolCall"}

func (s *session) item(params jsontext.Value, completed bool) bool {
	var record struct {
		Item item `json:"item"`
	}
	if !decode(params, &record) {
		return false
	}
	switch it := &record.Item; {
	case slices.Contains(acts, it.Type) && it.ID != "":
		s.acted(it, completed)
	case !completed:
		return it.Type != ""
	case it.Type == "userMessage":
		s.heard(it.ClientID)
	case it.Type == "agentMessage":
		s.answer = &it.Text
		s.Emit(&protocol.Text{Text: it.Text})
	case it.Type == "reasoning":
		var content []string
		decode(it.Content, &content)
		s.Emit(&protocol.Thinking{Text: strings.Join(slices.Concat(it.Summary, content), "\n\n")})
	default:
		return false
	}
	return true
}

func (s *session) delta(params jsontext.Value, thinking bool) bool {
	var record struct {
		Delta string `json:"delta"`
	}
	switch readable := decode(params, &record); {
	case !readable || !s.Replaying && !s.plan.Partial:
		return readable // the whole block follows
	case thinking:
		s.Emit(&protocol.Thinking{Text: record.Delta, Partial: true})
	default:
		s.Emit(&protocol.Text{Text: record.Delta, Partial: true})
	}
	return true
}

// acted checks that what ran was allowed.
func (s *session) acted(it *item, completed bool) {
	if s.calls[it.ID] == nil && s.settled.Has(it.ID) {
		if completed && it.ExitCode != nil {
			s.Warn("LATE_EXIT", "the command of the call %s went on after its result, and exited with %d", it.ID, *it.ExitCode)
		}
		return
	}
	c := s.open(it.ID)
	if c.item = it; c.Name == "" {
		name, input := it.asCall()
		c.Call = s.describe(it.ID, name, input, cmp.Or(it.Cwd, wire.Value(s.thread.Thread.Cwd)))
	}
	if !completed {
		return
	}
	if c.state == wire.Announced {
		s.report(c, protocol.SeamNone)
	}
	stopped := it.Status == "declined" || it.Status == "failed" && it.Type != "commandExecution" && c.state == wire.Denied
	if !s.Replaying && !stopped && c.state != wire.Allowed && c.state != wire.Passed {
		s.coverageGap("the %s call %s ran with no decision that allowed it", c.Name, c.ID)
	}
	failed := it.Status == "failed" || it.Status == "declined"
	content := stdjson.RawMessage(it.Result)
	if it.Output != nil {
		content = encode(*it.Output)
	}
	if c.patch != nil && s.calls[c.patch.ID] != nil {
		s.result(c.patch, nil, &failed)
	}
	if c.exitCode, c.failed = it.ExitCode, &failed; !c.direct {
		s.result(c, content, &failed)
	}
}

// asCall is an item in the hook's terms.
func (it *item) asCall() (name string, input []byte) {
	switch it.Type {
	case "commandExecution":
		script, _ := scriptOf(it.Command)
		return shellTool, encode(toolInput{Command: script})
	case "fileChange":
		var headers strings.Builder
		for _, ch := range it.Changes {
			fmt.Fprintf(&headers, "*** %s File: %s\n", cmp.Or(map[string]string{"add": "Add", "delete": "Delete"}[ch.Kind.Type], "Update"), ch.Path)
		}
		return patchTool, encode(toolInput{Command: headers.String()})
	case "imageView":
		return "view_image", encode(toolInput{Path: it.Path})
	case "mcpToolCall":
		return mcpname.InNamespace(mcpname.Namespace(it.Server), it.Tool), objectOr(it.Arguments)
	}
	return it.Type, objectOr(it.Arguments)
}

func objectOr(input jsontext.Value) []byte {
	if input.Kind() == '{' && input.IsValid() {
		return input
	}
	return []byte("{}")
}

// containers run no hook and do nothing themselves: each call in a script has its
// own hook, and with no terminal the last can only poll (live: codex/code-mode).
var containers = []string{"exec", "wait", "write_stdin"}

// rawItem reads what the model asked for and what it was told.
func (s *session) rawItem(params jsontext.Value) bool {
	var record struct {
		Item struct {
			Type      string             `json:"type"`
			Call      string             `json:"call_id"`
			Name      string             `json:"name"`
			Namespace string             `json:"namespace"`
			Arguments jsontext.Value     `json:"arguments"`
			Input     string             `json:"input"`
			Output    stdjson.RawMessage `json:"output"`
		} `json:"item"`
	}
	if !decode(params, &record) {
		return false
	}
	switch raw := record.Item; raw.Type {
	case "message", "reasoning":
		return true // an item has it too
	case "function_call", "custom_tool_call":
		if slices.Contains(containers, raw.Name) && !mcpname.Is(raw.Namespace) || raw.Call == "" {
			return false
		}
		name, input := raw.Name, objectOr([]byte(wire.Value(wire.StringOf(raw.Arguments))))
		var arguments struct {
			Command string `json:"cmd"`
		}
		switch decode(input, &arguments); {
		case mcpname.Is(raw.Namespace):
			name = mcpname.InNamespace(raw.Namespace, name)
		case name == "exec_command":
			name, input = shellTool, encode(toolInput{Command: arguments.Command})
		case name == patchTool:
			input = encode(toolInput{Command: raw.Input})
		}
		c := s.open(raw.Call)
		if c.direct = true; c.state == wire.Announced {
			c.Call = s.describe(raw.Call, name, input, wire.Value(s.thread.Thread.Cwd))
		}
		return true
	case "function_call_output", "custom_tool_call_output":
		c := s.calls[raw.Call]
		if c != nil {
			s.told(c, raw.Output)
		}
		return c != nil
	}
	return false
}

// rejections begin what the model is told of a call that never got to a hook.
var rejections = []string{"unsupported call", "unsupported custom tool call", "failed to parse function arguments", "aborted"}

func (s *session) told(c *call, output stdjson.RawMessage) {
	words := wire.Value(wire.StringOf(jsontext.Value(output)))
	rejected := slices.ContainsFunc(rejections, func(start string) bool { return strings.HasPrefix(words, start) })
	if c.state == wire.Announced && !s.Replaying && !c.blocked && !rejected && !s.Interrupted && !s.Over {
		s.CoverageUnknown(&s.evidence, fmt.Sprintf("the %s call %s was answered with no decision, and the vendor did not say whether it ran", c.Name, c.ID))
	}
	// A patch that gets to no item did not apply.
	if c.blocked || rejected || c.state == wire.Denied || c.Name == patchTool && c.item == nil {
		c.failed = new(true)
	}
	s.result(c, output, c.failed)
}

func (s *session) result(c *call, content stdjson.RawMessage, failed *bool) {
	switch c.state {
	case wire.Announced:
		s.report(c, protocol.SeamNone)
	case wire.Held:
		s.release(c)
	}
	if c.state == wire.Allowed || c.state == wire.Passed || s.Replaying {
		s.settled.Add(c.ID)
	}
	delete(s.calls, c.ID)
	result := &protocol.ToolResult{CallID: c.ID, IsError: failed, Content: content, ExitCode: c.exitCode}
	if words := wire.StringOf(jsontext.Value(content)); words != nil {
		result.Bytes = new(int64(len(*words)))
	} else if content != nil {
		result.Bytes = new(int64(len(content)))
	}
	s.Step.Events = append(s.Step.Events, c.Event(result))
}
