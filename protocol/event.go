// Package protocol is the vendor-neutral wire of metaharness: the events that
// a run emits, the commands that steer it, the operations that tool calls
// become, and the sealed frames that admit them.
//
// Each event and command is one flat JSON object on a line. Readers ignore
// unknown fields and refuse unknown names, so later releases add fields and
// never events. A value that nobody reported is nil here and null on the wire.
package protocol

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The format tags of this release.
const (
	EventFormat   = "metaharness.event/1"
	CommandFormat = "metaharness.command/1"
	FrameFormat   = "metaharness.frame/1"
)

// An Event is one line of a run's output.
type Event struct {
	Seq int64  // from 1, with no gaps
	Run string // the run's identifier
	At  string // the vendor's timestamp, or empty when it gave none

	// ParentCallID and AgentID are set on whatever a subagent did.
	ParentCallID string
	AgentID      string

	Payload EventPayload
}

// An EventPayload is a pointer to one of this package's twenty event types.
type EventPayload interface {
	EventName() string
}

var eventPayloads = []EventPayload{
	&SessionStarted{}, &SessionEnded{}, &StepEntered{}, &StepLeft{}, &TurnStarted{}, &TurnEnded{},
	&Text{}, &Thinking{}, &ThinkingEstimate{}, &Injection{},
	&ToolRequested{}, &ToolDecided{}, &ToolResult{}, &Usage{}, &RateLimit{},
	&CommandResult{}, &Warning{}, &Opaque{}, &AuthExpired{}, &StreamClosed{},
}

type eventEnvelope struct {
	Format       string `json:"format"`
	Seq          int64  `json:"seq"`
	Run          string `json:"run"`
	At           string `json:"at,omitempty"`
	Event        string `json:"event"`
	ParentCallID string `json:"parent_call_id,omitempty"`
	AgentID      string `json:"agent_id,omitempty"`
}

// A vendor's raw values pass through as they are; invalid UTF-8 becomes U+FFFD.
var wireOptions = json.JoinOptions(
	json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// AppendJSON appends the event's line, without a newline, to dst.
func (e Event) AppendJSON(dst []byte) ([]byte, error) {
	if e.Payload == nil {
		return dst, fmt.Errorf("event %d has no payload", e.Seq)
	}
	dst = append(dst, `{"format":"`+EventFormat+`","seq":`...)
	dst = strconv.AppendInt(dst, e.Seq, 10)
	dst = appendMember(dst, "run", e.Run)
	if e.At != "" {
		dst = appendMember(dst, "at", e.At)
	}
	dst = appendMember(dst, "event", e.Payload.EventName())
	if e.ParentCallID != "" {
		dst = appendMember(dst, "parent_call_id", e.ParentCallID)
	}
	if e.AgentID != "" {
		dst = appendMember(dst, "agent_id", e.AgentID)
	}
	return appendFlat(dst, e.Payload)
}

// MarshalJSON returns the event's line.
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil) }

// UnmarshalJSON reads an event's line. It refuses another format and an
// unknown event name.
func (e *Event) UnmarshalJSON(line []byte) error {
	var head eventEnvelope
	if err := json.Unmarshal(line, &head, wireOptions); err != nil {
		return fmt.Errorf("reading an event: %w", err)
	}
	if head.Format != EventFormat {
		return fmt.Errorf("reading an event: format %q, want %q", head.Format, EventFormat)
	}
	payload, ok := newPayload(eventPayloads, EventPayload.EventName, head.Event)
	if !ok {
		return fmt.Errorf("reading an event: unknown event %q", head.Event)
	}
	if err := json.Unmarshal(line, payload, wireOptions); err != nil {
		return fmt.Errorf("reading a %s event: %w", head.Event, err)
	}
	*e = Event{Seq: head.Seq, Run: head.Run, At: head.At, ParentCallID: head.ParentCallID, AgentID: head.AgentID, Payload: payload}
	return nil
}

func newPayload[P any](kinds []P, nameOf func(P) string, name string) (payload P, ok bool) {
	for _, kind := range kinds {
		if nameOf(kind) == name {
			return reflect.TypeAssert[P](reflect.New(reflect.TypeOf(kind).Elem()))
		}
	}
	return payload, false
}

func appendMember(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, `,"`...), name...), `":`...)
	dst, _ = jsontext.AppendQuote(dst, value) // its only error is for invalid UTF-8, which it has replaced
	return dst
}

// appendFlat closes the open object in dst with the members of payload.
func appendFlat(dst []byte, payload any) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(buf, payload, wireOptions); err != nil {
		return nil, err
	}
	line := buf.Bytes()
	if line[len(dst)] != '{' {
		return nil, fmt.Errorf("a nil %T has no fields to write", payload)
	}
	if line[len(dst)+1] == '}' {
		return append(line[:len(dst)], '}'), nil
	}
	line[len(dst)] = ','
	return line, nil
}

func marshal(v any) ([]byte, error) { return json.Marshal(v, wireOptions) }
