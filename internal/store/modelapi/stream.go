package modelapi

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A Stream is the data of an answer's server-sent events.
type Stream []jsontext.Value

// ReadStream keeps each event that came whole and says something. It joins the pieces of a block,
// so that no word is cut in two, and leaves out where an answer echoes the request's instructions and tools.
func ReadStream(raw []byte) (stream Stream) {
	var open *piece
	closePiece := func() {
		if open != nil {
			stream = append(stream, open.event())
		}
		open = nil
	}
	for _, data := range eventData(raw) {
		event, err := Split(data)
		if err != nil || loosejson.Unquote(event.value("type")) == "ping" {
			continue
		}
		switch next := pieceOf(event); {
		case next == nil:
			closePiece()
			stream = append(stream, withoutEcho(event).Join())
		case open != nil && open.block == next.block:
			open.words = append(open.words, next.words...)
		default:
			closePiece()
			open = next
		}
	}
	closePiece()
	return stream
}

func eventData(raw []byte) (events [][]byte) {
	var data []byte
	for line := range bytes.Lines(raw) {
		line = bytes.TrimRight(line, "\r\n")
		if more, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, more...)
		} else if len(line) == 0 && data != nil {
			events, data = append(events, data), nil
		}
	}
	return append(events, data)
}

// A piece is an event that adds to a string.
type piece struct {
	block string // names what it adds to
	words []byte // as they are between their quotes, where a character may be half
	outer Body
	inner Body // the Messages API's delta
	name  string
}

var pieceNames = map[string]string{"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}

func pieceOf(event Body) *piece {
	p := &piece{outer: event}
	words := event.value("delta")
	if words.Kind() == '{' {
		p.inner, _ = Split(words) // it has been read once
		p.name = pieceNames[loosejson.Unquote(p.inner.value("type"))]
		words = p.inner.value(p.name)
	}
	if words.Kind() != '"' {
		return nil
	}
	p.words, p.block = slices.Clone(words[1:len(words)-1]), p.name
	for name := range strings.FieldsSeq("type index item_id output_index content_index summary_index") {
		p.block += " " + string(event.value(name))
	}
	return p
}

func (p *piece) event() jsontext.Value {
	delta := fmt.Appendf(nil, `"%s"`, p.words)
	if p.inner != nil {
		delta = p.inner.with(p.name, delta).Join()
	}
	return p.outer.with("delta", delta).Join()
}

func withoutEcho(event Body) Body {
	response, err := Split(event.value("response"))
	if err != nil {
		return event
	}
	response = slices.DeleteFunc(response, func(f Field) bool { return f.Name == "instructions" || f.Name == "tools" })
	return event.with("response", response.Join())
}

// Bytes is the stream as a server sends it.
func (s Stream) Bytes() (raw []byte) {
	for _, data := range s {
		var event struct {
			Type string `json:"type"`
		}
		decode(data, &event)
		raw = fmt.Appendf(raw, "event: %s\ndata: %s\n\n", event.Type, []byte(data))
	}
	return raw
}
