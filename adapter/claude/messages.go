package claude

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// origin is when a record was written, and by which agent.
type origin struct {
	Timestamp string `json:"timestamp"`
	Parent    string `json:"parent_tool_use_id"`
	AgentID   string `json:"agent_id"`
}

func (s *session) emitFrom(from origin, payload protocol.EventPayload) {
	s.Step.Events = append(s.Step.Events, protocol.Event{
		At: from.Timestamp, ParentCallID: from.Parent, AgentID: cmp.Or(from.AgentID, s.agents[from.Parent]), Payload: payload,
	})
}

type block struct {
	Type      string             `json:"type"`
	Text      string             `json:"text"`
	Thinking  string             `json:"thinking"`
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Input     stdjson.RawMessage `json:"input"`
	ToolUseID string             `json:"tool_use_id"`
	Content   stdjson.RawMessage `json:"content"`
	IsError   *bool              `json:"is_error"`
}

// blocks is a message's content, which may also be a bare string.
type blocks []block

func (b *blocks) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.UnmarshalDecode(decoder, &(*b)[0].Text)
}

type apiUsage struct {
	Input         *int64  `json:"input_tokens"`
	Output        *int64  `json:"output_tokens"`
	CacheRead     *int64  `json:"cache_read_input_tokens"`
	CacheCreation *int64  `json:"cache_creation_input_tokens"`
	ServiceTier   *string `json:"service_tier"`
	Details       struct {
		Thinking *int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (u apiUsage) tokens() protocol.Tokens {
	return protocol.Tokens{
		InputTokens: u.Input, OutputTokens: u.Output, CacheReadInputTokens: u.CacheRead,
		CacheCreationInputTokens: u.CacheCreation, ThinkingTokens: u.Details.Thinking, ServiceTier: u.ServiceTier,
	}
}

func (s *session) assistant(line []byte) bool {
	var record struct {
		origin
		Error   string `json:"error"`
		Message struct {
			ID      *string   `json:"id"`
			Model   *string   `json:"model"`
			Content blocks    `json:"content"`
			Usage   *apiUsage `json:"usage"`
		} `json:"message"`
	}
	if !decode(line, &record) {
		return false
	}
	if record.Parent == "" {
		s.claimTurn()
	}
	message := record.Message
	// The vendor words its own errors as messages of a made-up model.
	synthetic := optional.Value(message.Model) == "<synthetic>"
	// Each block of a reply is a record of its own, and repeats the usage.
	if message.Usage != nil && !synthetic && (message.ID == nil || s.requests.Add(*message.ID)) {
		s.count(optional.Value(message.ID), message.Usage.tokens().Total())
		s.emitFrom(record.origin, &protocol.Usage{RequestID: message.ID, Model: message.Model, Usage: message.Usage.tokens()})
	}
	mapped := len(message.Content) > 0
	for _, b := range message.Content {
		switch {
		case b.Type == "text" && record.Error != "":
			s.apiError(record.origin, record.Error, b.Text)
		case b.Type == "text" && synthetic:
			s.emitFrom(record.origin, &protocol.Injection{Text: b.Text, Origin: "harness"})
		case b.Type == "text":
			s.emitFrom(record.origin, &protocol.Text{Text: b.Text, RequestID: message.ID})
		case b.Type == "thinking":
			s.emitFrom(record.origin, &protocol.Thinking{Text: b.Thinking, RequestID: message.ID})
		case b.Type == "redacted_thinking":
			s.emitFrom(record.origin, &protocol.Thinking{RequestID: message.ID, Redacted: true})
		case b.Type == "tool_use" && b.ID != "":
			mapped = s.announce(record.origin, b) && mapped
		default:
			mapped = false
		}
	}
	return mapped
}

// announce notes a call in the model's message. In a run, its tool.requested
// waits for the hook, which has the input as it would execute.
func (s *session) announce(from origin, b block) bool {
	if known := s.calls[b.ID]; known != nil {
		known.ParentCallID = cmp.Or(known.ParentCallID, from.Parent)
		return !s.Replaying
	}
	c := s.open(&call{Call: adapter.Call{
		ID: b.ID, Name: b.Name, Input: b.Input, ParentCallID: from.Parent, AgentID: cmp.Or(from.AgentID, s.agents[from.Parent]),
	}})
	if s.Replaying {
		s.report(c, protocol.SeamNone)
		s.Step.Events[len(s.Step.Events)-1].At = from.Timestamp
		c.Input = nil
	}
	return true
}

type resultMeta struct {
	ID          string `json:"id"`
	NotExecuted string `json:"non_execution_kind"`
}

func (s *session) user(line []byte) bool {
	var record struct {
		origin
		Message struct {
			Content blocks `json:"content"`
		} `json:"message"`
		ToolUseResult stdjson.RawMessage `json:"tool_use_result"`
		Meta          []resultMeta       `json:"tool_result_meta"`
	}
	if !decode(line, &record) {
		return false
	}
	mapped := len(record.Message.Content) > 0
	for _, b := range record.Message.Content {
		switch {
		case b.Type == "text":
			s.emitFrom(record.origin, &protocol.Injection{Text: b.Text, Origin: "harness"})
		case b.Type == "tool_result" && b.ToolUseID != "":
			mapped = s.toolResult(record.origin, b, record.ToolUseResult, record.Meta) && mapped
		default:
			mapped = false
		}
	}
	return mapped
}

// A callOutcome is what a result shows about whether the tool was run.
type callOutcome int

const (
	ran callOutcome = iota
	rejected
	failed // an error that could come from either
)

func (s *session) toolResult(from origin, b block, detail stdjson.RawMessage, meta []resultMeta) bool {
	result := &protocol.ToolResult{CallID: b.ToolUseID, IsError: b.IsError, Content: b.Content, ToolUseResult: detail}
	if b.Content != nil {
		result.Bytes = new(contentSize(b.Content))
	}
	c, outcome := s.calls[b.ToolUseID], ran
	if optional.Value(b.IsError) {
		outcome = failed
		if code, ok := exitCode(b.Content); ok && c != nil && opOf(c.Name) == protocol.Shell && c.state != wire.Denied {
			outcome, result.ExitCode = ran, &code
		} else if wasRejected(b, meta) {
			outcome = rejected
		}
	}
	if c == nil {
		// A result with no request has no place in the events.
		if outcome == ran && !s.Replaying {
			s.CoverageGap("the call %s ran with no request and no decision", b.ToolUseID)
		}
		return false
	}
	if outcome == ran {
		s.follow(c, detail)
	}
	s.settle(c, outcome)
	s.emitFrom(from, result)
	return true
}

func wasRejected(b block, meta []resultMeta) bool {
	for _, m := range meta {
		if m.ID == b.ToolUseID && m.NotExecuted != "" {
			return true
		}
	}
	return strings.HasPrefix(optional.Value(wire.StringOf(jsontext.Value(b.Content))), "<tool_use_error>")
}

// exitCode is reported only for a command that failed. A success may be any
// code that the vendor takes for one, such as grep's 1.
func exitCode(content []byte) (int, bool) {
	rest, ok := bytes.CutPrefix(content, []byte(`"Exit code `))
	if !ok {
		return 0, false
	}
	code, err := strconv.Atoi(string(rest[:bytes.IndexAny(rest, `\"`)]))
	return code, err == nil
}

// contentSize is a string's length once unescaped, or else the JSON's.
func contentSize(content []byte) int64 {
	if content[0] != '"' {
		return int64(len(content))
	}
	if bytes.Contains(content, []byte(`\u`)) {
		return int64(len(optional.Value(wire.StringOf(content))))
	}
	size := len(content) - len(`""`)
	for rest := content; ; size-- {
		escape := bytes.IndexByte(rest, '\\')
		if escape < 0 {
			return int64(size)
		}
		rest = rest[escape+2:]
	}
}

func (s *session) streamEvent(line []byte) bool {
	var record struct {
		origin
		Event struct {
			Type    string `json:"type"`
			Message struct {
				ID string `json:"id"`
			} `json:"message"`
			Usage apiUsage `json:"usage"`
			Delta struct {
				Type     string `json:"type"`
				Text     string `json:"text"`
				Thinking string `json:"thinking"`
			} `json:"delta"`
		} `json:"event"`
	}
	if s.Replaying || !s.plan.Partial && !s.plan.CountTokens || !decode(line, &record) {
		return false
	}
	if record.Parent == "" {
		s.claimTurn()
	}
	var request *string
	if id, ok := s.streaming[record.Parent]; ok {
		request = &id
	}
	switch event := record.Event; {
	case event.Type == "message_start":
		s.streaming[record.Parent] = event.Message.ID
		return !s.plan.Partial
	case event.Type == "message_delta":
		// The reply's own record had counted one token of it.
		s.count("output of "+optional.Value(request), optional.Value(event.Usage.Output)-1)
		return !s.plan.Partial
	case !s.plan.Partial:
	case event.Delta.Type == "text_delta":
		s.emitFrom(record.origin, &protocol.Text{Text: event.Delta.Text, RequestID: request, Partial: true})
	case event.Delta.Type == "thinking_delta":
		s.emitFrom(record.origin, &protocol.Thinking{Text: event.Delta.Thinking, RequestID: request, Partial: true})
	default:
		return false
	}
	return true
}
