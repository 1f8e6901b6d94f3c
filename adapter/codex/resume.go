package codex

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// planResume takes the conversation out of Codex's file of it, to be put into a new
// thread. A thread that Codex itself resumes does not report what the model asks for and
// is told, so a call that got past the hook could go unseen (live: codex/resume).
func (l *launch) planResume() error {
	resume := l.spec.Resume
	if resume == nil {
		return nil
	}
	var items []jsontext.Value
	for line := range bytes.Lines(resume.Content) {
		var record struct {
			Type    string         `json:"type"`
			Payload jsontext.Value `json:"payload"`
		}
		var compacted struct {
			History []jsontext.Value `json:"replacement_history"`
		}
		switch {
		case !decode(line, &record): // a kill can cut the last line short
		case record.Type == "response_item":
			items = append(items, record.Payload)
		case record.Type == "compacted" && decode(record.Payload, &compacted) && compacted.History != nil:
			items = compacted.History
		}
	}
	if items = slices.DeleteFunc(items, isPreamble); len(items) == 0 {
		return fmt.Errorf("%w: %s holds no conversation; start a new run", advice.Flag("resume"), resume.Path)
	}
	l.plan.Conversation = encode(items)
	return nil
}

// isPreamble finds the tools, instructions and surroundings, which the new thread states afresh.
func isPreamble(item jsontext.Value) bool {
	var message struct {
		Role     string `json:"role"`
		Metadata struct {
			Kinds []string `json:"content_item_kinds"`
		} `json:"internal_chat_message_metadata_passthrough"`
	}
	decode(item, &message)
	return message.Role == "developer" || slices.ContainsFunc(message.Metadata.Kinds, func(kind string) bool {
		return strings.HasPrefix(kind, "agents_md.") || strings.HasPrefix(kind, "environments.")
	})
}
