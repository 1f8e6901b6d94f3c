package codex

import (
	stdjson "encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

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
			Content   jsontext.Value     `json:"content"`
		} `json:"item"`
	}
	if !decode(params, &record) {
		return false
	}
	if s.Turn == 0 {
		return true // the echo of a resumed conversation
	}
	raw := record.Item
	if raw.Call != "" && s.speaker == nil {
		s.countCall(raw.Call, strings.HasSuffix(raw.Type, "_output"))
	}
	switch raw.Type {
	case "message", "reasoning", "compaction", "additional_tools":
		return true // an item has it too, or it is the list of tools
	case "agent_message":
		s.say(&protocol.Injection{Text: textOf(raw.Content), Origin: "task"})
		return true
	case "function_call", "custom_tool_call":
		if slices.Contains(containers, raw.Name) && !mcpname.Is(raw.Namespace) || raw.Call == "" {
			return false
		}
		name, input := raw.Name, objectOr([]byte(optional.Value(wire.StringOf(raw.Arguments))))
		var arguments struct {
			Command string `json:"cmd"`
		}
		switch decode(input, &arguments); {
		case mcpname.Is(raw.Namespace):
			name = mcpname.InNamespace(raw.Namespace, name)
		case raw.Namespace != "" && !slices.Contains(plainNamespaces, raw.Namespace):
			name = raw.Namespace + name
		case name == "exec_command":
			name, input = shellTool, encode(toolInput{Command: arguments.Command})
		case name == patchTool:
			input = encode(toolInput{Command: raw.Input})
		}
		c := s.open(raw.Call)
		if c.direct = true; c.state == wire.Announced {
			c.become(s.describe(raw.Call, name, input, optional.Value(s.thread.Thread.Cwd)))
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

// plainNamespaces are left out of a tool's name at the hook. Any other is joined to it with nothing between.
var plainNamespaces = []string{"functions", "goals", "message_user"}

// textOf is what can be read of a message between agents, whose task the API encrypts.
func textOf(content jsontext.Value) (words string) {
	var parts []input
	decode(content, &parts)
	for _, part := range parts {
		words += part.Text
	}
	return words
}

// rejections begin what the model is told of a call that never got to a hook.
var rejections = []string{"unsupported call", "unsupported custom tool call", "failed to parse function arguments", "aborted"}

func (s *session) told(c *call, output stdjson.RawMessage) {
	words := optional.Value(wire.StringOf(jsontext.Value(output)))
	rejected := slices.ContainsFunc(rejections, func(start string) bool { return strings.HasPrefix(words, start) })
	if c.state == wire.Announced && !s.Replaying && !c.blocked && !rejected && !s.wasStopped(c.agent) && !s.Over {
		s.CoverageUnknown("the %s call %s was answered with no decision, and the vendor did not say whether it ran", c.Name, c.ID)
	}
	// A patch that gets to no item did not apply.
	if c.blocked || rejected || c.state == wire.Denied || c.Name == patchTool && c.item == nil {
		c.failed = new(true)
	}
	s.result(c, output, c.failed)
}

func (s *session) result(c *call, content stdjson.RawMessage, failed *bool) {
	s.closeCall(c)
	if s.Replaying {
		s.settled.Add(c.ID)
	}
	result := &protocol.ToolResult{CallID: c.ID, IsError: failed, Content: content, ExitCode: c.exitCode}
	if words := wire.StringOf(jsontext.Value(content)); words != nil {
		result.Bytes = new(int64(len(*words)))
	} else if content != nil {
		result.Bytes = new(int64(len(content)))
	}
	s.Step.Events = append(s.Step.Events, c.Event(result))
}
