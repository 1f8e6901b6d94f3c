package claude

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/recent"
	"github.com/metaharness/metaharness/protocol"
)

// A session maps the vendor's stream-json and answers its control protocol.
type session struct {
	plan        *adapter.LaunchPlan // nil in a replay
	at          place               // where the vendor started
	attachments bool                // whether @path can read a file
	evidence    adapter.Evidence

	step adapter.Step // under construction
	line int64        // the number of the line being mapped

	handshake
	gates
	turns
	totals

	started          bool
	credentialSource *string
	authExpired      bool
	requests         recent.Set        // model requests whose usage was sent
	streaming        map[string]string // the request being streamed, by parent call
}

// NewSession implements [adapter.Adapter].
func (Adapter) NewSession(plan *adapter.LaunchPlan) adapter.Session {
	s := &session{plan: plan, streaming: map[string]string{}, gates: newGates()}
	s.evidence.Gates, s.evidence.GatesDetail = protocol.Unknown, "the vendor did not answer the handshake"
	if plan != nil {
		s.at = place{plan.Workdir.Path, s.getenv("HOME")}
		s.attachments = s.getenv(noAttachments) != "1" || plan.Hermetic.Mode == protocol.HermeticOff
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

func (s *session) replaying() bool { return s.plan == nil }

func (s *session) Evidence() adapter.Evidence { return s.evidence }

// take hands over the step that has been built.
func (s *session) take() adapter.Step {
	step := s.step
	s.step = adapter.Step{}
	return step
}

func (s *session) emit(payload protocol.EventPayload) {
	s.step.Events = append(s.step.Events, protocol.Event{Payload: payload})
}

func (s *session) warn(code, format string, args ...any) {
	s.emit(&protocol.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

func (s *session) write(message any) { s.step.Writes = append(s.step.Writes, encode(message)) }

func (s *session) abort(reason protocol.CloseReason, detail string) {
	if !s.replaying() && s.step.Abort == nil {
		s.step.Abort = &adapter.Ending{Reason: reason, Detail: detail}
	}
}

// lenient suits the vendor's records, in which JavaScript leaves lone
// surrogates. A tool's input is read strictly where it is judged.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func decode(data []byte, into any) bool { return json.Unmarshal(data, into, lenient) == nil }

// encode is for this package's own types, whose raw parts were parsed before.
func encode(v any) []byte {
	data, err := json.Marshal(v, lenient, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("claude: encoding %T: %v", v, err))
	}
	return data
}

func (s *session) Line(line []byte) adapter.Step {
	s.line++
	if len(bytes.TrimSpace(line)) > 0 && !s.mapRecord(recordType(line), line) {
		s.opaque(line)
	}
	return s.take()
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
		return jsontext.Value(line).IsValid(lenient)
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
	digest := sha256.Sum256(line)
	opaque := &protocol.Opaque{Digest: hex.EncodeToString(digest[:]), SourceLine: s.line}
	var from origin
	if decode(line, &record) {
		if record.Subtype == nil && record.Request.Kind() == '{' {
			decode(record.Request.Clone(), &struct {
				Subtype *jsontext.Value `json:"subtype"`
			}{&record.Subtype})
		}
		opaque.VendorType, opaque.VendorSubtype = stringOf(record.Type), stringOf(record.Subtype)
		from = origin{Timestamp: valueOf(stringOf(record.Timestamp)), Parent: valueOf(stringOf(record.Parent))}
	}
	s.emitFrom(from, opaque)
}

// stringOf is nil for any other kind of value.
func stringOf(value jsontext.Value) *string {
	var s string
	if value.Kind() != '"' || !decode(value, &s) {
		return nil
	}
	return &s
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func (s *session) Close() adapter.Step {
	s.closeCalls()
	s.closeTurns()
	if s.ended != nil {
		s.step.Events = append(s.step.Events, *s.ended)
	}
	return s.take()
}
