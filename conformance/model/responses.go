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

// responsesFailures are how a reply ends for each of a script's stops.
var responsesFailures = map[string]string{
	"refusal":    `{"type":"response.failed","response":{"error":{"code":"cyber_policy","message":"scripted refusal"}}}`,
	"max_tokens": `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`,
}

func writeResponsesError(w http.ResponseWriter, e *Error) {
	kind := cmp.Or(e.Code, errorTypes[e.Status], "api_error")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	fmt.Fprintf(w, `{"error":{"type":%s,"code":%[1]s,"message":%s}}`,
		encode(kind), encode(cmp.Or(e.Message, "scripted "+kind)))
}

func (e exchange) writeResponse(w http.ResponseWriter, r reply) {
	if r.Error != nil {
		writeResponsesError(w, r.Error)
		return
	}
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
		item := call.forCodex(e.collaborates)
		if item.CallID = "call_" + rand.Text()[:16]; r.Repeat > 0 {
			counted := strings.NewReplacer("{n}", fmt.Sprint(r.count))
			item.Arguments, item.Input = counted.Replace(item.Arguments), counted.Replace(item.Input)
		}
		if !r.Cut {
			send("output_item.done", "item", item)
		}
	}
	if failure := responsesFailures[r.Stop]; failure != "" {
		fmt.Fprintf(&stream, "data: %s\n\n", failure)
	} else if !r.Cut {
		fmt.Fprintf(&stream, `data: {"type":"response.completed","response":{"id":"resp_%s","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}}`+"\n\n",
			rand.Text()[:16], InputTokens, OutputTokens, InputTokens+OutputTokens)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	deliver(w, stream.Bytes(), r.Cut)
}
