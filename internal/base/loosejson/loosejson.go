// Package loosejson handles JSON that others wrote, which may repeat a key or hold half
// a surrogate pair. An input is still read strictly where a decision depends on which key wins.
package loosejson

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Options take repeated keys, and replace invalid UTF-8.
var Options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Encode is [json.Marshal] with [Options].
func Encode(value any) ([]byte, error) { return json.Marshal(value, Options) }

// Decode is [json.Unmarshal] with [Options].
func Decode(data []byte, into any) error { return json.Unmarshal(data, into, Options) }

// NewDecoder reads data token by token.
func NewDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), Options)
}

// Glean reads what it can, and leaves the rest empty.
func Glean[T any](data []byte) (value T) {
	_ = Decode(data, &value)
	return value
}

// Quote writes words as a JSON string.
func Quote(words string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, words) // invalid UTF-8 is replaced
	return quoted
}

// Unquote is empty for a value that is no string.
func Unquote(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	words, _ := jsontext.AppendUnquote(nil, value) // as in Quote
	return string(words)
}

// Strings yields each key and string of a value, up to any fault in it.
func Strings(data []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for in := NewDecoder(data); ; {
			token, err := in.ReadToken()
			if err != nil || token.Kind() == '"' && !yield(token.String()) {
				return
			}
		}
	}
}

// Same ignores layout and the order of keys. A value with a repeated key is the same only as its own bytes.
func Same(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return x.Canonicalize() == nil && y.Canonicalize() == nil && bytes.Equal(x, y)
}
