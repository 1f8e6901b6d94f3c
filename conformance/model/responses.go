package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
)

// An outputItem is one of the Responses API's.
type outputItem struct {
	Type      string  `json:"type"`
	ID        string  `json:"id,omitzero"`
	Role      string  `json:"role,omitzero"`
	Content   []block `json:"content,omitzero"`
	Summary   []block `json:"summary,omitzero"`
	CallID    string  `json:"call_id,omitzero"`
	Name      string  `json:"name,omitzero"`
	Namespace string  `json:"namespace,omitzero"`
	Arguments string  `json:"arguments,omitzero"`
	Input     string  `json:"input,omitzero"`
}

// structuredOutput is a tool of Claude Code's. To Codex, that answer is a message.
const structuredOutput = "StructuredOutput"

func writeResponse(w http.ResponseWriter, r reply) {
	var stream bytes.Buffer
	send := func(kind, member string, value any) {
		fmt.Fprintf(&stream, "data: {\"type\":\"response.%s\",%q:%s}\n\n", kind, member, encode(value))
	}
	if r.Thinking != "" {
		send("output_item.done", "item", outputItem{Type: "reasoning", Summary: []block{{Type: "summary_text", Text: &r.Thinking}}})
	}
	if len(r.Calls) == 1 && r.Calls[0].Tool == structuredOutput {
		r.Text, r.Calls = string(r.Calls[0].Input), nil
	}
	if r.Text != "" || len(r.Calls) == 0 {
		whole := outputItem{Type: "message", ID: "msg_" + rand.Text()[:16], Role: "assistant", Content: []block{}}
		send("output_item.added", "item", whole)
		words := block{Type: "output_text", Text: new(cmp.Or(r.Text, "(cut off)"))}
		_, deltas := split(words)
		for _, delta := range deltas {
			send("output_text.delta", "delta", delta.Text)
		}
		if whole.Content = []block{words}; !r.Cut {
			send("output_item.done", "item", whole)
		}
	}
	for _, call := range r.Calls {
		item := call.forCodex()
		if item.CallID = "call_" + rand.Text()[:16]; r.Repeat > 0 {
			counted := strings.NewReplacer("{n}", fmt.Sprint(r.count))
			item.Arguments, item.Input = counted.Replace(item.Arguments), counted.Replace(item.Input)
		}
		if !r.Cut {
			send("output_item.done", "item", item)
		}
	}
	if !r.Cut {
		fmt.Fprintf(&stream, `data: {"type":"response.completed","response":{"id":"resp_%s","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}}`+"\n\n",
			rand.Text()[:16], InputTokens, OutputTokens, InputTokens+OutputTokens)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	deliver(w, stream.Bytes(), r.Cut)
}
