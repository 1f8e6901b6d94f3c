package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// An entry is one row of a timeline.
type entry struct {
	Kind   string   `json:"kind"` // turn, text, thinking, injection, call, warning or note
	Line   int      `json:"line"` // in events.jsonl, from 1
	Depth  int      `json:"depth,omitzero"`
	AtMS   *int64   `json:"at_ms,omitzero"` // from the vendor's first timestamp
	Label  string   `json:"label,omitempty"`
	Words  *excerpt `json:"words,omitzero"`
	Call   *call    `json:"call,omitzero"`
	nested []*entry
}

// A timeline gathers events into rows, with a subagent's under the call that started it.
type timeline struct {
	texts *allowance
	cwd   string
	start time.Time
	top   []*entry
	calls map[string]*entry
	// unfinished has the pieces of each agent's current block, which the whole block replaces.
	unfinished map[string]*pieces
}

type pieces struct {
	event protocol.Event
	kind  string
	line  int
	text  []byte
}

func newTimeline(texts *allowance) *timeline {
	return &timeline{texts: texts, calls: map[string]*entry{}, unfinished: map[string]*pieces{}}
}

func (t *timeline) add(event protocol.Event, line int) {
	row := func(kind, label, words string) {
		t.place(event, &entry{Kind: kind, Line: line, Label: label, Words: t.texts.take(words)})
	}
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		t.cwd = optional.Value(e.Cwd)
	case *protocol.TurnStarted:
		t.place(event, &entry{Kind: "turn", Line: line, Label: fmt.Sprintf("Turn %d", e.Turn)})
	case *protocol.TurnEnded:
		t.flush(event.ParentCallID)
		if reason := optional.Value(e.StopReason); reason != "" && reason != "end_turn" {
			row("note", "turn ended", reason)
		}
	case *protocol.Text:
		t.addBlock(event, line, "text", e)
	case *protocol.Thinking:
		t.addBlock(event, line, "thinking", (*protocol.Text)(e))
	case *protocol.Injection:
		row("injection", e.Origin, e.Text)
	case *protocol.ToolRequested:
		t.addCall(event, line, e.CallID, &call{
			Tool: e.Name, Operation: operationOf(e), Gist: gist(e, t.cwd), Input: t.texts.fields(e.Input),
			Findings: findings(e), ApprovalID: e.ApprovalID,
		})
	case *protocol.ToolDecided:
		t.callOf(event, line, e.CallID).Call.Decision = t.decision(e, line)
	case *protocol.ToolResult:
		row := t.callOf(event, line, e.CallID)
		if row.AtMS = t.offset(event); len(row.nested) > 0 {
			row.AtMS = row.nested[0].AtMS // so that the times go up along the page
		}
		row.Call.Result = &result{Line: line, Failed: optional.Value(e.IsError), ExitCode: e.ExitCode, Content: t.texts.take(calltext.Content([]byte(e.Content)))}
	case *protocol.Warning:
		row("warning", e.Code, e.Message)
	case *protocol.AuthExpired:
		row("warning", "auth.expired", e.Detail)
	case *protocol.CommandResult:
		if refused := e.Outcome.Refused; refused != nil {
			row("warning", string(refused.Code), "A command was refused: "+refused.Reason)
		}
	case *protocol.RateLimit:
		if status := optional.Value(e.Info.Status); status != "" && status != "allowed" {
			row("note", "rate limit", status+" "+optional.Value(e.Info.Window))
		}
	case *protocol.StepEntered:
		row("note", "step entered", stepName(e.Step)+", frame "+e.FrameDigest)
	case *protocol.StepLeft:
		row("note", "step left", stepName(e.Step)+": "+e.Outcome.Outcome+" "+e.Outcome.Reason)
	default:
		t.offset(event) // it may be the first with a time
	}
}

func stepName(step protocol.Step) string {
	return fmt.Sprintf("%s/%s, attempt %d", step.Workflow, step.State, step.Attempt)
}

func (t *timeline) addBlock(event protocol.Event, line int, kind string, block *protocol.Text) {
	agent := event.ParentCallID
	if !block.Partial {
		delete(t.unfinished, agent)
		if block.Text != "" {
			t.place(event, &entry{Kind: kind, Line: line, Words: t.texts.take(block.Text)})
		}
		return
	}
	if t.unfinished[agent] == nil {
		t.unfinished[agent] = &pieces{event: event, kind: kind, line: line}
	}
	t.unfinished[agent].text = append(t.unfinished[agent].text, block.Text...)
}

// flush shows a block that never came whole.
func (t *timeline) flush(agent string) {
	if p := t.unfinished[agent]; p != nil {
		delete(t.unfinished, agent)
		t.place(p.event, &entry{Kind: p.kind, Line: p.line, Label: "unfinished", Words: t.texts.take(string(p.text))})
	}
}

func (t *timeline) addCall(event protocol.Event, line int, id string, c *call) *entry {
	c.ID = id
	row := &entry{Kind: "call", Line: line, Call: c}
	t.place(event, row)
	t.calls[id] = row
	return row
}

// callOf makes a row for a call whose request is lost, since its outcome is still evidence.
func (t *timeline) callOf(event protocol.Event, line int, id string) *entry {
	if row := t.calls[id]; row != nil {
		return row
	}
	return t.addCall(event, line, id, &call{Operation: "unknown", Gist: "(the request is not in the record)"})
}

func (t *timeline) decision(e *protocol.ToolDecided, line int) *decision {
	d := &decision{Line: line, Kind: e.Decision.Kind, Decider: e.DecidedBy, By: e.By, Seam: e.Seam, LatencyMS: e.LatencyMS}
	if e.Decision.Reason != "" {
		d.Reason = t.texts.take(e.Decision.Reason)
	}
	if d.Kind == protocol.Replaced {
		d.Replacement = t.texts.fields(e.Decision.Input)
	}
	return d
}

func (t *timeline) place(event protocol.Event, row *entry) {
	row.AtMS = t.offset(event)
	if parent := t.calls[event.ParentCallID]; parent != nil && event.ParentCallID != "" {
		row.Depth, parent.nested = parent.Depth+1, append(parent.nested, row)
		return
	}
	if event.ParentCallID != "" || event.AgentID != "" {
		row.Depth = 1
	}
	t.top = append(t.top, row)
}

func (t *timeline) offset(event protocol.Event) *int64 {
	at, err := time.Parse(time.RFC3339Nano, event.At)
	if err != nil {
		return nil
	}
	if t.start.IsZero() {
		t.start = at
	}
	return new(max(0, at.Sub(t.start).Milliseconds()))
}

// rows ends the timeline and lists it, each call followed by what its subagent did.
func (t *timeline) rows() (rows []*entry) {
	left := slices.SortedFunc(maps.Values(t.unfinished), func(a, b *pieces) int { return cmp.Compare(a.line, b.line) })
	for _, p := range left {
		t.flush(p.event.ParentCallID)
	}
	var walk func([]*entry)
	walk = func(level []*entry) {
		for _, row := range level {
			rows = append(rows, row)
			walk(row.nested)
		}
	}
	walk(t.top)
	return rows
}
