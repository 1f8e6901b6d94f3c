package modelapi

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
)

// A Kind says what an item is.
type Kind string

// The kinds of item.
const (
	Text     Kind = "text"
	Thinking Kind = "thinking"
	Call     Kind = "call"
	Result   Kind = "result"
	Other    Kind = "other" // such as an image; its text names it
)

// A Role says who speaks.
type Role string

// The roles. What a vendor adds to a user's message is the system's.
const (
	System Role = "system"
	User   Role = "user"
	Model  Role = "model"
)

// An Item is one block of a conversation.
type Item struct {
	Kind   Kind
	Role   Role
	Text   string // of a call, its input
	CallID string
	Name   string // of a call's tool
	// Notice says that it tells of the end of a subagent or of background work.
	Notice bool
}

// A block has the members of any piece of either API's conversation.
type block struct {
	Type      string         `json:"type"`
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	Text      string         `json:"text"`
	Encrypted string         `json:"encrypted_content"`
	Thinking  string         `json:"thinking"`
	Summary   jsontext.Value `json:"summary"`
	ID        string         `json:"id"`
	CallID    string         `json:"call_id"`
	ToolUseID string         `json:"tool_use_id"`
	Name      string         `json:"name"`
	Namespace string         `json:"namespace"`
	Input     jsontext.Value `json:"input"`
	Arguments jsontext.Value `json:"arguments"`
	Output    jsontext.Value `json:"output"`
}

var roles = map[string]Role{"assistant": Model, "user": User, "system": System, "developer": System}

// itemsOf reads a message, one of its blocks, or a list of those.
func itemsOf(value jsontext.Value, role Role) (items []Item) {
	switch value.Kind() {
	case '"':
		return []Item{said(loosejson.Unquote(value), role)}
	case '[':
		var blocks []jsontext.Value
		decode(value, &blocks)
		for _, each := range blocks {
			items = append(items, itemsOf(each, role)...)
		}
	case '{':
		var b block
		decode(value, &b)
		return b.items(cmp.Or(roles[b.Role], role), len(value))
	}
	return items
}

func (b block) items(role Role, size int) []Item {
	switch b.Type {
	case "", "message":
		return itemsOf(b.Content, role)
	case "additional_tools":
		return nil // they are among the request's tools
	case "text", "input_text", "output_text", "summary_text":
		return []Item{said(b.Text, role)}
	case "encrypted_content":
		return []Item{said(b.Encrypted, role)}
	case "agent_message":
		return []Item{said(TextOf(b.Content), User)}
	case "thinking", "reasoning":
		return []Item{{Kind: Thinking, Role: Model, Text: b.Thinking + TextOf(b.Summary)}}
	case "tool_use":
		return []Item{{Kind: Call, Role: Model, CallID: b.ID, Name: b.Name, Text: string(b.Input)}}
	case "function_call", "custom_tool_call":
		input := loosejson.Unquote(b.Arguments) + loosejson.Unquote(b.Input)
		return []Item{{Kind: Call, Role: Model, CallID: b.CallID, Name: within(b.Namespace, b.Name), Text: input}}
	case "tool_result", "function_call_output", "custom_tool_call_output":
		words := TextOf(b.Content) + TextOf(b.Output)
		return []Item{{Kind: Result, Role: User, CallID: b.ToolUseID + b.CallID, Text: words, Notice: isNotice(words)}}
	}
	if strings.HasSuffix(b.Type, "_call") {
		role = Model
	}
	return []Item{{Kind: Other, Role: role, Text: fmt.Sprintf("[%s, %d bytes]", b.Type, size)}}
}

func within(namespace, name string) string {
	if namespace == "" || namespace == "functions" {
		return name
	}
	return namespace + "." + name
}

func said(words string, role Role) Item {
	item := Item{Kind: Text, Role: role, Text: words, Notice: role != Model && isNotice(words)}
	isVendors := strings.HasPrefix(words, "<system-reminder>") || strings.HasPrefix(words, "<environment_context>")
	if role == User && (isVendors || item.Notice) {
		item.Role = System
	}
	return item
}

// TextOf is a message's or a result's content, in words.
func TextOf(content jsontext.Value) string {
	var texts []string
	for _, item := range itemsOf(content, User) {
		texts = append(texts, item.Text)
	}
	return strings.Join(texts, "\n")
}

func isNotice(words string) bool {
	return strings.Contains(words, "<task-notification>") || strings.Contains(words, "<subagent_notification>") ||
		strings.HasPrefix(words, "Message Type: FINAL_ANSWER")
}

var noticedCall = text.Pattern(`<tool-use-id>([^<]+)</tool-use-id>`)

// Noticed lists the calls whose background work a notice says has ended.
func (i Item) Noticed() (callIDs []string) {
	if !i.Notice {
		return nil
	}
	for _, match := range noticedCall().FindAllStringSubmatch(i.Text, -1) {
		callIDs = append(callIDs, match[1])
	}
	return callIDs
}
