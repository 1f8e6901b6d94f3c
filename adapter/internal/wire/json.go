package wire

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient suits a vendor's records, in which JavaScript leaves lone surrogates.
// A tool's input is read strictly where it is judged.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Decode reports whether data has the shape of into.
func Decode(data []byte, into any) bool { return json.Unmarshal(data, into, Lenient) == nil }

// Encode is for an adapter's own types, whose raw parts were parsed before.
func Encode(v any) []byte {
	data, err := json.Marshal(v, Lenient, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("encoding %T: %v", v, err))
	}
	return data
}

// StringOf is nil for any other kind of value.
func StringOf(value jsontext.Value) *string {
	var s string
	if value.Kind() != '"' || !Decode(value, &s) {
		return nil
	}
	return &s
}

// SameJSON ignores layout and the order of keys.
func SameJSON(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}
