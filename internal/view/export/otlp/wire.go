package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The few messages of OTLP that traces need, in both of its encodings. The generated types would add to
// the start of every hook, and their JSON is not OTLP's. The tests read both with the collector's own code.

type span struct {
	TraceID    id          `json:"traceId"`
	SpanID     id          `json:"spanId"`
	Parent     id          `json:"parentSpanId,omitzero"`
	Name       string      `json:"name"`
	Kind       uint64      `json:"kind"`
	Start      uint64      `json:"startTimeUnixNano,string"`
	End        uint64      `json:"endTimeUnixNano,string"`
	Attributes attributes  `json:"attributes"`
	Events     []spanEvent `json:"events,omitzero"`
	Status     status      `json:"status,omitzero"`
}

// An id is hexadecimal in JSON.
type id []byte

func (i id) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, i), nil }

const (
	kindInternal = 1
	kindClient   = 3
	statusError  = 2
)

type spanEvent struct {
	Time       uint64     `json:"timeUnixNano,string"`
	Name       string     `json:"name"`
	Attributes attributes `json:"attributes"`
}

type status struct {
	Message string `json:"message,omitzero"`
	Code    uint64 `json:"code"`
}

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

// A value has at most one of its fields.
type value struct {
	String *string          `json:"stringValue,omitzero"`
	Bool   *bool            `json:"boolValue,omitzero"`
	Int    *int64           `json:"intValue,omitzero,string"`
	Double *float64         `json:"doubleValue,omitzero"`
	Array  *list[value]     `json:"arrayValue,omitzero"`
	Object *list[attribute] `json:"kvlistValue,omitzero"`
}

type list[T any] struct {
	Values []T `json:"values"`
}

// ourName is that of the service, and of the scope.
const ourName = "metaharness"

// A request in JSON is its spans, with commas, between these two.
const (
	jsonStart = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"` + ourName +
		`"}}]},"scopeSpans":[{"scope":{"name":"` + ourName + `"},"spans":[`
	jsonEnd = "]}]}]}\n"
)

func (s *span) json() ([]byte, error) { return json.Marshal(s, jsontext.AllowInvalidUTF8(true)) }

// A message is in protobuf's encoding. Each method appends the field with that number.
type message []byte

func (m message) varint(field byte, n uint64) message {
	return binary.AppendUvarint(append(m, field<<3), n)
}

func (m message) fixed64(field byte, n uint64) message {
	return binary.LittleEndian.AppendUint64(append(m, field<<3|1), n)
}

func (m message) bytes(field byte, content []byte) message {
	return append(binary.AppendUvarint(append(m, field<<3|2), uint64(len(content))), content...)
}

func (m message) text(field byte, s string) message { return m.bytes(field, []byte(s)) }

func (m message) attributes(field byte, all []attribute) message {
	for _, a := range all {
		m = m.bytes(field, message{}.text(1, a.Key).bytes(2, a.Value.protobuf()))
	}
	return m
}

func (v value) protobuf() (m message) {
	switch {
	case v.String != nil:
		return m.text(1, *v.String)
	case v.Bool != nil && *v.Bool:
		return m.varint(2, 1)
	case v.Bool != nil:
		return m.varint(2, 0)
	case v.Int != nil:
		return m.varint(3, uint64(*v.Int))
	case v.Double != nil:
		return m.fixed64(4, math.Float64bits(*v.Double))
	case v.Array != nil:
		var items message
		for _, item := range v.Array.Values {
			items = items.bytes(1, item.protobuf())
		}
		return m.bytes(5, items)
	case v.Object != nil:
		return m.bytes(6, message{}.attributes(1, v.Object.Values))
	}
	return nil
}

// span appends one to the spans of a scope.
func (m message) span(s *span) message {
	body := make(message, 0, 1024).bytes(1, s.TraceID).bytes(2, s.SpanID).bytes(4, s.Parent).text(5, s.Name)
	body = body.varint(6, s.Kind).fixed64(7, s.Start).fixed64(8, s.End).attributes(9, s.Attributes)
	for _, e := range s.Events {
		body = body.bytes(11, message{}.fixed64(1, e.Time).text(2, e.Name).attributes(3, e.Attributes))
	}
	if s.Status.Code != 0 {
		body = body.bytes(15, message{}.text(2, s.Status.Message).varint(3, s.Status.Code))
	}
	return m.bytes(2, body)
}

// request wraps spans. Several requests, one after another, are also one.
func request(spans message) message {
	resource := message{}.attributes(1, []attribute{{"service.name", text(ourName)}})
	scope := append(message{}.bytes(1, message{}.text(1, ourName)), spans...)
	return message{}.bytes(1, message{}.bytes(1, resource).bytes(2, scope))
}

// rejected is how many spans a collector's answer says it did not take: field 1 of its field 1.
func rejected(answer []byte) int {
	if len(answer) < 2 || answer[0] != 1<<3|2 {
		return 0
	}
	_, width := binary.Uvarint(answer[1:])
	partial := answer[1+max(width, 0):]
	if len(partial) < 2 || partial[0] != 1<<3 {
		return 0
	}
	count, _ := binary.Uvarint(partial[1:])
	return int(min(count, math.MaxInt32))
}
