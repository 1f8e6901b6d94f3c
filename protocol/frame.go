package protocol

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

// A Frame is one step of a workflow. Its text is given to the model and its
// operations are enforced. The digest seals the rest against edits.
type Frame struct {
	Format      string      `json:"format"`
	Workflow    Workflow    `json:"workflow"`
	Node        Node        `json:"node"`
	Step        Step        `json:"step"`
	Prior       []Prior     `json:"prior"`
	Obligations []Demand    `json:"obligations"`
	Reaching    []Demand    `json:"reaching"`
	Next        []Node      `json:"next"`
	Handoff     Handoff     `json:"handoff"`
	Operations  []Operation `json:"operations"`
	Entities    *Entities   `json:"entities"`
	Digest      string      `json:"digest"`
}

// Workflow names the workflow that a frame belongs to.
type Workflow struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

// A Node is a place in a workflow.
type Node struct {
	ID string `json:"id"`
}

// A Step is one attempt at a state of a workflow.
type Step struct {
	Workflow string `json:"workflow"`
	State    string `json:"state"`
	Index    int    `json:"index"`
	Attempt  int    `json:"attempt"`
}

// Prior is something that is already known.
type Prior struct {
	Text   string  `json:"text"`
	Source *string `json:"source"`
}

// A Demand is something that must hold, now or to reach the next step.
type Demand struct {
	Text    string  `json:"text"`
	AskedBy *string `json:"asked_by"`
}

// Entities is the closed set of things that a step is about.
type Entities struct {
	Source  *string  `json:"source"`
	Members []string `json:"members"`
}

// A Handoff is what a step ends with: nothing, a named artifact, or an answer
// that fits a JSON Schema.
type Handoff struct {
	Handoff string          `json:"handoff" jsonschema:"enum=none,enum=artifact,enum=structured_answer"`
	Name    string          `json:"name,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Schema  json.RawMessage `json:"schema,omitzero"`
}

// MarshalJSON spells out the null kind of an artifact, as the digest needs.
func (h Handoff) MarshalJSON() ([]byte, error) {
	if h.Handoff == "artifact" && h.Kind == "" {
		return append(appendMember([]byte(`{"handoff":"artifact"`), "name", h.Name), `,"kind":null}`...), nil
	}
	type plain Handoff
	return marshal(plain(h))
}

// Text is the frame as the model reads it.
func (f *Frame) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "You are at %q in the workflow %q (version %s): step %d, attempt %d. This replaces any earlier step.\n",
		f.Node.ID, f.Workflow.ID, f.Workflow.Version, f.Step.Index, f.Step.Attempt)
	section(&b, "Known so far", f.Prior, func(p Prior) string { return attributed(p.Text, "from", p.Source) })
	demand := func(d Demand) string { return attributed(d.Text, "asked by", d.AskedBy) }
	section(&b, "You must", f.Obligations, demand)
	section(&b, "To reach the next step", f.Reaching, demand)
	section(&b, "Steps that may follow", f.Next, func(n Node) string { return n.ID })
	if f.Entities != nil {
		section(&b, attributed("This step is about", "from", f.Entities.Source), f.Entities.Members, func(m string) string { return m })
	}
	switch f.Handoff.Handoff {
	case "artifact":
		fmt.Fprintf(&b, "\nEnd by producing the artifact: %s\n", strings.TrimSpace(f.Handoff.Name+" "+f.Handoff.Kind))
	case "structured_answer":
		b.WriteString("\nEnd with a structured answer.\n")
	}
	fmt.Fprintf(&b, "\nAdmitted operations: %s. Every other tool call is denied.", FormatOperations(f.Operations))
	return b.String()
}

// FormatOperations lists operations for a message.
func FormatOperations(operations []Operation) string {
	if len(operations) == 0 {
		return "none"
	}
	var names []string
	for _, operation := range sortedOperations(operations) {
		names = append(names, operation.String())
	}
	return text.List(names)
}

func section[T any](b *strings.Builder, title string, items []T, line func(T) string) {
	if len(items) > 0 {
		fmt.Fprintf(b, "\n%s:\n", title)
	}
	for _, item := range items {
		fmt.Fprintf(b, "- %s\n", line(item))
	}
}

func attributed(s, how string, who *string) string {
	if who == nil {
		return s
	}
	return fmt.Sprintf("%s (%s %s)", s, how, *who)
}
