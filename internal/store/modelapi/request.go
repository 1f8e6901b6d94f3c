package modelapi

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
)

// A Purpose says what a request is for.
type Purpose string

// The purposes.
const (
	Turn    Purpose = "turn"    // an agent's next step
	Summary Purpose = "summary" // of a conversation that has grown too long
	Aside   Purpose = "aside"   // a question with no conversation, such as a web search
	Lookup  Purpose = "lookup"  // asks no model, as a count of tokens
)

// InConversation reports whether such a request builds on its speaker's last.
func (p Purpose) InConversation() bool { return p == Turn || p == Summary }

// A Speaker is the conversation that a request belongs to.
type Speaker struct {
	Session string `json:"session,omitzero"`
	Agent   string `json:"agent,omitzero"` // empty for the session's main one
}

// SpeakerOf reads the headers in which vendors name it.
func SpeakerOf(header http.Header) Speaker {
	speaker := Speaker{
		Session: cmp.Or(header.Get("X-Claude-Code-Session-Id"), header.Get("Session-Id"), header.Get("Thread-Id")),
		Agent:   header.Get("X-Claude-Code-Agent-Id"),
	}
	if header.Get("X-Codex-Parent-Thread-Id") != "" {
		speaker.Agent = header.Get("Thread-Id")
	}
	return speaker
}

// Converses reports whether requests to a path carry a conversation.
func Converses(path string) bool {
	return strings.HasSuffix(path, "/messages") || strings.HasSuffix(path, "/responses")
}

// A Tool is one that the model is offered.
type Tool struct {
	Name, Description string
	Schema            jsontext.Value // nil for one that the API runs itself, or that takes free text
}

// A Request is what a model was sent.
type Request struct {
	Purpose Purpose
	Model   string
	Streams bool
	System  []string
	Tools   []Tool
	// Entries are the elements of the conversation, each with its items. Requests share them.
	Entries [][]Item

	body Body
	list string // the member that has the conversation
}

// A Reader reads each part once, however many requests repeat it.
type Reader struct {
	items map[string][]Item
	tools map[string][]Tool
}

// NewReader returns one that is not safe for concurrent use.
func NewReader() *Reader { return &Reader{map[string][]Item{}, map[string][]Tool{}} }

func remembered[T any](memory map[string][]T, part jsontext.Value, read func() []T) []T {
	known, found := memory[string(part)]
	if !found {
		known = read()
		memory[string(part)] = known
	}
	return known
}

// Read takes the request's path without its query.
func (r *Reader) Read(path string, body Body) *Request {
	request := &Request{
		Model: loosejson.Unquote(body.value("model")), Streams: string(body.value("stream")) == "true", body: body, list: "messages",
	}
	if body.index("input") >= 0 {
		request.list = "input"
	}
	for _, part := range slices.Concat(body.Parts("system"), body.Parts("instructions")) {
		request.addSystem(r.itemsOf(part))
	}
	for _, part := range body.Parts("tools") {
		request.Tools = append(request.Tools, r.toolsOf(part)...)
	}
	spoken := false
	for _, part := range body.Parts(request.list) {
		items := r.itemsOf(part)
		switch {
		case len(items) == 0:
			request.Tools = append(request.Tools, r.toolsOf(part)...)
		case !spoken && request.System == nil && request.list == "input" && items[0].Role == System:
			request.addSystem(items) // some models get their instructions as the first message
			items = nil
		default:
			spoken = true
		}
		request.Entries = append(request.Entries, items)
	}
	request.Purpose = request.purpose(path)
	return request
}

func (r *Reader) itemsOf(part jsontext.Value) []Item {
	return remembered(r.items, part, func() []Item { return itemsOf(part, User) })
}

func (r *Reader) toolsOf(part jsontext.Value) []Tool {
	return remembered(r.tools, part, func() []Tool { return toolsOf(part, "") })
}

func (r *Request) addSystem(items []Item) {
	for _, item := range items {
		// Claude Code sends a header as a block, which is the API's and differs from request to request.
		if item.Text != "" && !strings.HasPrefix(item.Text, "x-anthropic-billing-header:") {
			r.System = append(r.System, item.Text)
		}
	}
}

func toolsOf(part jsontext.Value, namespace string) (tools []Tool) {
	var tool struct {
		Type        string           `json:"type"`
		Name        string           `json:"name"`
		Description string           `json:"description"`
		InputSchema jsontext.Value   `json:"input_schema"`
		Parameters  jsontext.Value   `json:"parameters"`
		Tools       []jsontext.Value `json:"tools"`
	}
	decode(part, &tool)
	for _, inner := range tool.Tools {
		tools = append(tools, toolsOf(inner, tool.Name)...)
	}
	name := cmp.Or(tool.Name, tool.Type)
	if tool.Tools != nil || name == "" || name == "message" {
		return tools
	}
	return []Tool{{within(namespace, name), tool.Description, append(tool.InputSchema, tool.Parameters...)}}
}

// asksForSummary is how Claude Code words it (live: tape/compaction).
var asksForSummary = text.Pattern(`Your task is to create a detailed summary of (the|this) (RECENT portion of the )?conversation`)

func (r *Request) purpose(path string) Purpose {
	asks := func(item Item) bool { return item.Kind == Text && asksForSummary().MatchString(item.Text) }
	isMarked := bytes.Contains(r.body.value("client_metadata"), []byte(`\"request_kind\":\"compaction\"`))
	switch {
	case strings.HasSuffix(path, "/count_tokens") || len(r.body) == 0:
		return Lookup
	case strings.HasSuffix(path, "/compact") || isMarked || slices.ContainsFunc(r.Fresh(), asks):
		return Summary
	case !Converses(path):
		return Aside
	case r.list == "messages" && !slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Schema != nil }):
		return Aside
	}
	return Turn
}

// HasToolsOf reports whether two requests offer the same tools.
func (r *Request) HasToolsOf(other *Request) bool {
	return slices.EqualFunc(r.Tools, other.Tools, func(a, b Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	})
}

// Fresh are the items that follow the model's last.
func (r *Request) Fresh() []Item {
	start := len(r.Entries)
	for start > 0 && !slices.ContainsFunc(r.Entries[start-1], func(item Item) bool { return item.Role == Model }) {
		start--
	}
	return slices.Concat(r.Entries[start:]...)
}

// Words are what a user, or the agent's parent, has just said. Of a request with no conversation, they are all of it.
func (r *Request) Words() string {
	if len(r.Entries) == 0 {
		return string(r.body.Join())
	}
	var texts []string
	for _, item := range r.Fresh() {
		if item.Kind == Text && item.Role == User {
			texts = append(texts, item.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// LastCall is the id of the model's last call in the conversation, or empty.
func (r *Request) LastCall() string {
	for _, entry := range slices.Backward(r.Entries) {
		for _, item := range slices.Backward(entry) {
			if item.Kind == Call {
				return item.CallID
			}
		}
	}
	return ""
}

// Notices counts, by call, how often the conversation tells of the end of background work.
func (r *Request) Notices() map[string]int {
	counts := map[string]int{}
	for _, entry := range r.Entries {
		for _, item := range entry {
			for _, id := range item.Noticed() {
				counts[id]++
			}
		}
	}
	return counts
}

// Since lists the items that an earlier request of the conversation, which may be nil, did not have in that place.
func (r *Request) Since(earlier *Request) (items []Item) {
	for i, entry := range r.Entries {
		if earlier == nil || i >= len(earlier.Entries) || !slices.Equal(entry, earlier.Entries[i]) {
			items = append(items, entry...)
		}
	}
	return items
}

// A Message is one that the vendor knows nothing of, and its place among the entries.
type Message struct {
	Text string
	At   int
}

// End is the place for a user's message. The Messages API wants a closing system message to stay last.
func (r *Request) End() int {
	parts := r.body.Parts(r.list)
	end := len(parts)
	for ; r.list == "messages" && end > 0; end-- {
		var last block
		if decode(parts[end-1], &last); last.Role != "system" {
			break
		}
	}
	return end
}

// With is the request's body with messages put in. They are in the order of their places.
func (r *Request) With(messages []Message) []byte {
	form := `{"role":"user","content":[{"type":"text","text":%s}]}`
	if r.list == "input" {
		form = `{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}`
	}
	body := slices.Clone(r.body)
	if i := body.index(r.list); i >= 0 && body[i].List {
		parts := slices.Clone(body[i].Parts)
		for _, message := range slices.Backward(messages) {
			parts = slices.Insert(parts, min(message.At, len(r.Entries)), fmt.Appendf(nil, form, []byte(loosejson.Quote(message.Text))))
		}
		body[i].Parts = parts
	}
	return body.Join()
}
