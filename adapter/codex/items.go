package codex

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// An item is the vendor's account of one thing in a turn.
type item struct {
	Type     string `json:"type"`
	ID       string `json:"id"`
	ClientID string `json:"clientId"`
	Status   string `json:"status"`

	Text     string         `json:"text"`
	Delivery string         `json:"delivery"`
	Summary  []string       `json:"summary"`
	Content  jsontext.Value `json:"content"`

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
	Answer    jsontext.Value `json:"contentItems"` // of an embedder's tool

	Kind        string   `json:"kind"` // of a subagent's activity
	AgentThread string   `json:"agentThreadId"`
	Receivers   []string `json:"receiverThreadIds"`
	Model       string   `json:"model"`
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
	case it.ID != "" && (slices.Contains(acts, it.Type) || it.Type == "subAgentActivity" && it.Kind == "started"):
		s.acted(it, completed)
	case it.Type == "contextCompaction":
		s.compaction(completed)
	case !completed:
		return it.Type != ""
	case it.Type == "userMessage":
		s.heard(it.ClientID)
	case it.Type == "subAgentActivity":
		if c := s.calls[it.ID]; c != nil {
			s.delegated(c, it)
		}
	case it.Type == "sleep": // its call says it all
	case it.Type == "agentMessage", it.Type == "plan":
		if s.speaker == nil && it.Delivery != "async" { // which is a word to the user along the way
			s.answer = &it.Text
		}
		s.say(&protocol.Text{Text: it.Text})
	case it.Type == "reasoning":
		var content []string
		decode(it.Content, &content)
		words := strings.Join(slices.Concat(it.Summary, content), "\n\n")
		s.say(&protocol.Thinking{Text: words, Redacted: words == ""})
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
		s.say(&protocol.Thinking{Text: record.Delta, Partial: true})
	default:
		s.say(&protocol.Text{Text: record.Delta, Partial: true})
	}
	return true
}

// acted checks that what ran was allowed.
func (s *session) acted(it *item, completed bool) {
	_, inBackground := s.commands[it.ID]
	if s.calls[it.ID] == nil && (inBackground || s.settled.Has(it.ID)) {
		if completed {
			s.commandEnded(it)
		}
		return
	}
	c := s.open(it.ID)
	if c.item = it; c.Name == "" {
		name, input := it.asCall()
		c.become(s.describe(it.ID, name, input, cmp.Or(it.Cwd, optional.Value(s.thread.Thread.Cwd))))
	}
	if !completed {
		return
	}
	if c.state == wire.Announced {
		s.report(c, protocol.SeamNone)
	}
	stopped := it.Status == "declined" || it.Status == "failed" && it.Type != "commandExecution" && c.state == wire.Denied
	if !s.Replaying && !stopped && c.state != wire.Allowed && c.state != wire.Passed {
		s.CoverageGap("the %s call %s ran with no decision that allowed it", c.Name, c.ID)
	}
	s.delegated(c, it)
	failed := it.Status == "failed" || it.Status == "declined"
	content := stdjson.RawMessage(it.Result)
	if it.Answer != nil {
		content = encode(textOf(it.Answer))
	}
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
	case "dynamicToolCall":
		return protocol.EmbedderServer + it.Tool, objectOr(it.Arguments)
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
