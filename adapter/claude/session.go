package claude

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/recent"
	"github.com/metaharness/metaharness/protocol"
)

// A session maps the vendor's stream-json and answers its control protocol.
type session struct {
	plan        *adapter.LaunchPlan // nil in a replay
	at          place               // where the vendor started
	attachments bool                // whether @path can read a file

	wire.Turns
	handshake
	seams
	turns
	totals
	background
	start     startInstructions
	deeper    deeperInstructions
	worktree  string // that the main agent has entered
	scheduled bool   // a prompt for later

	started   bool
	requests  recent.Set        // model requests whose usage was sent
	streaming map[string]string // the request being streamed, by parent call
}

// NewSession implements [adapter.Adapter].
func (Adapter) NewSession(plan *adapter.LaunchPlan) adapter.Session {
	s := &session{plan: plan, streaming: map[string]string{}, seams: newSeams()}
	s.Turns = wire.NewTurns(plan, wire.Carrier{Send: s.send, SendSteers: s.sendSteers, Interrupt: s.interrupt, Lingers: s.lingers})
	s.tasks, s.counted = map[string]task{}, map[string]int64{}
	if plan != nil {
		s.at = place{plan.Workdir.Path, s.getenv("HOME")}
		s.attachments = s.getenv(noAttachments) != "1" || plan.Hermetic.Mode == protocol.HermeticOff
		s.deeper = deeperInstructions{plan.Stock && s.getenv(extraInstructions) == "1", map[string][]byte{}, map[[2]string]bool{}}
	}
	return s
}

func (s *session) getenv(name string) string {
	for _, v := range s.plan.Env {
		if v.Name == name {
			return v.Value
		}
	}
	return ""
}

var (
	decode = wire.Decode
	encode = wire.Encode
)

func (s *session) Line(line []byte) adapter.Step {
	s.LineNumber++
	if len(bytes.TrimSpace(line)) > 0 && !s.mapRecord(recordType(line), line) {
		s.opaque(line)
	}
	return s.Take()
}

// mapRecord reports whether the whole line is accounted for.
func (s *session) mapRecord(kind string, line []byte) bool {
	switch kind {
	case "assistant":
		return s.assistant(line)
	case "user":
		return s.user(line)
	case "system":
		return s.system(line)
	case "result":
		return s.result(line)
	case "stream_event":
		return s.streamEvent(line)
	case "rate_limit_event":
		return s.rateLimit(line)
	case "control_request":
		return s.controlRequest(line)
	case "control_response":
		return s.controlResponse(line)
	case "control_cancel_request":
		return s.cancelRequest(line)
	case "command_lifecycle":
		return s.lifecycle(line)
	case "keep_alive":
		return jsontext.Value(line).IsValid(loosejson.Options)
	}
	return false
}

// recordType avoids a pass over the line when the type comes first, as it
// does on all but results.
func recordType(line []byte) string {
	if rest, ok := bytes.CutPrefix(line, []byte(`{"type":"`)); ok {
		if end := bytes.IndexAny(rest, `"\`); end >= 0 && rest[end] == '"' {
			return string(rest[:end])
		}
	}
	var record struct {
		Type string `json:"type"`
	}
	decode(line, &record)
	return record.Type
}

func (s *session) opaque(line []byte) {
	var record struct {
		Type      jsontext.Value `json:"type"`
		Subtype   jsontext.Value `json:"subtype"`
		Timestamp jsontext.Value `json:"timestamp"`
		Parent    jsontext.Value `json:"parent_tool_use_id"`
		Request   jsontext.Value `json:"request"`
	}
	opaque := s.Opaque(line)
	var from origin
	if decode(line, &record) {
		if record.Subtype == nil && record.Request.Kind() == '{' {
			decode(record.Request.Clone(), &struct {
				Subtype *jsontext.Value `json:"subtype"`
			}{&record.Subtype})
		}
		opaque.VendorType, opaque.VendorSubtype = wire.StringOf(record.Type), wire.StringOf(record.Subtype)
		from = origin{Timestamp: optional.Value(wire.StringOf(record.Timestamp)), Parent: optional.Value(wire.StringOf(record.Parent))}
	}
	s.emitFrom(from, opaque)
}

func (s *session) Close() adapter.Step {
	s.closeCalls()
	s.closeBackground()
	s.CloseTurns(s.ended)
	if s.ended != nil {
		s.Step.Events = append(s.Step.Events, protocol.Event{At: s.endedAt, Payload: s.ended})
	}
	return s.Take()
}
