package protocol

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
)

// UnknownFields lists what [ParseCommand] passed over in the line that it read c
// from, by paths such as "decision.why".
func (c Command) UnknownFields(line []byte) []string {
	if c.Payload == nil {
		return nil
	}
	envelope := fieldTypes(reflect.TypeFor[commandEnvelope]())
	unknown := unknownFields(text.TrimBOM(line), reflect.TypeOf(c.Payload), "")
	return slices.DeleteFunc(unknown, func(name string) bool { return envelope[name] != nil })
}

func unknownFields(value jsontext.Value, t reflect.Type, prefix string) (unknown []string) {
	switch {
	case t == reflect.TypeFor[Frame](): // which refuses them
	case t.Kind() == reflect.Pointer:
		return unknownFields(value, t.Elem(), prefix)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		var items []jsontext.Value
		_ = json.Unmarshal(value, &items) // it has been read as t before
		for i, item := range items {
			unknown = append(unknown, unknownFields(item, t.Elem(), prefix+strconv.Itoa(i)+".")...)
		}
	case t.Kind() == reflect.Struct:
		var members map[string]jsontext.Value
		_ = json.Unmarshal(value, &members) // as above
		known := fieldTypes(t)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if known[name] == nil {
				unknown = append(unknown, prefix+name)
			} else {
				unknown = append(unknown, unknownFields(members[name], known[name], prefix+name+".")...)
			}
		}
	}
	return unknown
}

// fieldTypes are a struct's, by their names in JSON.
func fieldTypes(t reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		types[name] = field.Type
	}
	return types
}
