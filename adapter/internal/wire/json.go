package wire

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// Decode reports whether data has the shape of into.
func Decode(data []byte, into any) bool { return loosejson.Decode(data, into) == nil }

// Encode is for an adapter's own types, whose raw parts were parsed before.
func Encode(v any) []byte {
	data, err := json.Marshal(v, loosejson.Options, json.Deterministic(true))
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
