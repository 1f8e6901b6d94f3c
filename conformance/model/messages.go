package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// An exchange is a request to the Messages API, directly or as Bedrock and
// Vertex carry it.
type exchange struct {
	session, agent string
	model          string
	opening        string // a subagent's first message
	hasTools       bool
	probe          bool
	stream         bool
	bedrock        bool
	responses      bool   // it is to the Responses API instead
	collaborates   bool   // it offers the newer of Codex's two sets of tools for subagents
	invalid        *Error // the API would refuse it
}

// Every reply reports the same usage, so totals are easy to check.
const (
	InputTokens  = 100
	OutputTokens = 20
)

var lenient = json.JoinOptions(loosejson.Options, json.Deterministic(true))

func readExchange(r *http.Request, body []byte) (exchange, bool) {
	path := r.URL.Path
	if strings.HasSuffix(path, "/responses") {
		return readResponsesRequest(r.Header, body), r.Method == http.MethodPost
	}
	e := exchange{
		session: r.Header.Get("X-Claude-Code-Session-Id"), agent: r.Header.Get("X-Claude-Code-Agent-Id"),
		bedrock: strings.HasPrefix(path, "/model/"),
	}
	var request struct {
		Model     string     `json:"model"`
		Stream    bool       `json:"stream"`
		MaxTokens int        `json:"max_tokens"`
		Tools     []struct{} `json:"tools"`
	}
	served := strings.HasSuffix(path, "/v1/messages") || e.bedrock || strings.HasSuffix(strings.ToLower(path), "rawpredict")
	if !served || strings.Contains(path, "count-tokens") || json.Unmarshal(body, &request, lenient) != nil {
		return e, false
	}
	e.model, e.hasTools, e.probe = cmp.Or(request.Model, "scripted"), len(request.Tools) > 0, request.MaxTokens == 1
	e.stream = request.Stream || strings.HasSuffix(path, "/invoke-with-response-stream")
	if e.agent != "" {
		e.opening = openingOf(body)
	}
	return e, true
}

func openingOf(body []byte) string {
	var request struct {
		Messages []struct {
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	if json.Unmarshal(body, &request, lenient) != nil || len(request.Messages) == 0 {
		return ""
	}
	var opening string
	var blocks []struct {
		Text string `json:"text"`
	}
	if content := request.Messages[0].Content; json.Unmarshal(content, &opening, lenient) != nil && json.Unmarshal(content, &blocks, lenient) == nil {
		for _, b := range blocks {
			if !strings.HasPrefix(b.Text, "<system-reminder>") {
				opening += b.Text
			}
		}
	}
	return opening
}

type block struct {
	Type        string         `json:"type,omitzero"`
	Text        *string        `json:"text,omitzero"`
	Thinking    *string        `json:"thinking,omitzero"`
	Signature   *string        `json:"signature,omitzero"`
	ID          string         `json:"id,omitzero"`
	Name        string         `json:"name,omitzero"`
	Input       jsontext.Value `json:"input,omitzero"`
	PartialJSON string         `json:"partial_json,omitzero"`
	StopReason  string         `json:"stop_reason,omitzero"`
	StopDetails jsontext.Value `json:"stop_details,omitzero"`
}

type usage struct {
	Input  int `json:"input_tokens,omitzero"`
	Output int `json:"output_tokens"`
}

type message struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Model      string  `json:"model"`
	Content    []block `json:"content"`
	StopReason *string `json:"stop_reason"`
	Usage      usage   `json:"usage"`
}

type streamEvent struct {
	Type    string   `json:"type"`
	Message *message `json:"message,omitzero"`
	Index   *int     `json:"index,omitzero"`
	Block   *block   `json:"content_block,omitzero"`
	Delta   *block   `json:"delta,omitzero"`
	Usage   *usage   `json:"usage,omitzero"`
}

// encode is for this package's own types, whose raw parts were parsed before.
func encode(v any) []byte {
	data, err := json.Marshal(v, lenient)
	if err != nil {
		panic(fmt.Sprintf("model: encoding %T: %v", v, err))
	}
	return data
}

// Identifiers are random, since a resumed conversation holds earlier ones.
func (e exchange) compose(r reply) message {
	m := message{ID: "msg_" + rand.Text()[:16], Type: "message", Role: "assistant", Model: e.model, StopReason: new("end_turn"), Usage: usage{InputTokens, OutputTokens}}
	if r.Thinking != "" {
		m.Content = append(m.Content, block{Type: "thinking", Thinking: &r.Thinking, Signature: new("scripted")})
	}
	if r.Text != "" || len(r.Calls) == 0 {
		m.Content = append(m.Content, block{Type: "text", Text: new(cmp.Or(r.Text, "(cut off)"))})
	}
	for _, call := range r.Calls {
		name, input := call.forClaude()
		if r.Repeat > 0 {
			input = bytes.ReplaceAll(input, []byte("{n}"), fmt.Append(nil, r.count))
		}
		m.Content = append(m.Content, block{Type: "tool_use", ID: "toolu_" + rand.Text()[:16], Name: name, Input: input})
		m.StopReason = new("tool_use")
	}
	if r.Stop != "" {
		m.StopReason = &r.Stop
	}
	return m
}

func (e exchange) write(w http.ResponseWriter, r reply) {
	if e.responses {
		e.writeResponse(w, r)
		return
	}
	if r.Error != nil {
		writeError(w, r.Error)
		return
	}
	m := e.compose(r)
	contentType, body := "application/json", encode(m)
	if e.stream {
		frame := serverSentEvent
		if contentType, body = "text/event-stream", nil; e.bedrock {
			contentType, frame = "application/vnd.amazon.eventstream", bedrockChunk
		}
		events := streamOf(m)
		if r.Cut {
			events = events[:3]
		}
		for _, event := range events {
			body = append(body, frame(event)...)
		}
	} else if r.Cut {
		body = body[:len(body)/2]
	}
	w.Header().Set("Content-Type", contentType)
	deliver(w, body, r.Cut)
}

func deliver(w http.ResponseWriter, body []byte, cut bool) {
	_, _ = w.Write(body) // a vendor that hung up needs no reply
	if cut {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
}

func streamOf(m message) []streamEvent {
	start := m
	start.Content, start.StopReason, start.Usage.Output = nil, nil, 1
	events := []streamEvent{{Type: "message_start", Message: &start}}
	for i, whole := range m.Content {
		empty, deltas := split(whole)
		events = append(events, streamEvent{Type: "content_block_start", Index: &i, Block: &empty})
		for _, delta := range deltas {
			events = append(events, streamEvent{Type: "content_block_delta", Index: &i, Delta: &delta})
		}
		events = append(events, streamEvent{Type: "content_block_stop", Index: &i})
	}
	stop := &block{StopReason: *m.StopReason}
	if stop.StopReason == "refusal" {
		stop.StopDetails = jsontext.Value(`{"type":"refusal","category":"cyber"}`) // the kind on which a vendor may swap models
	}
	return append(events,
		streamEvent{Type: "message_delta", Delta: stop, Usage: &usage{Output: m.Usage.Output}},
		streamEvent{Type: "message_stop"})
}

// split returns a block's empty start and the pieces that fill it.
func split(whole block) (empty block, deltas []block) {
	switch whole.Type {
	case "thinking":
		return block{Type: whole.Type, Thinking: new(""), Signature: new("")},
			[]block{{Type: "thinking_delta", Thinking: whole.Thinking}, {Type: "signature_delta", Signature: whole.Signature}}
	case "tool_use":
		return block{Type: whole.Type, ID: whole.ID, Name: whole.Name, Input: jsontext.Value("{}")},
			[]block{{Type: "input_json_delta", PartialJSON: string(whole.Input)}}
	}
	const mostPieces = 16
	for _, piece := range strings.SplitAfterN(*whole.Text, " ", mostPieces) {
		deltas = append(deltas, block{Type: "text_delta", Text: &piece})
	}
	return block{Type: whole.Type, Text: new("")}, deltas
}

func serverSentEvent(event streamEvent) []byte {
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", event.Type, encode(event))
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
	413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func writeError(w http.ResponseWriter, e *Error) {
	kind := cmp.Or(errorTypes[e.Status], "api_error")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, encode(kind), encode(cmp.Or(e.Message, "scripted "+kind)))
}
