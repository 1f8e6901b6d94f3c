package text

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ExplainJSON restates a decoding error for the person who wrote data: where
// it is, and in terms of JSON instead of Go types.
func ExplainJSON(data []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at := Position(data, int(syntax.ByteOffset))
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("%s: the key %q appears twice", at, keyPath(syntax.JSONPointer))
		}
		return fmt.Errorf("%s: not valid JSON: %w", at, syntax.Err)
	}
	shape, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	at, key := Position(data, int(shape.ByteOffset)), keyPath(shape.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%s: unknown key %q", at, key)
	case key == "":
		return fmt.Errorf("%s: want %s", at, jsonKind(shape.GoType))
	}
	return fmt.Errorf("%s: %q must be %s", at, key, jsonKind(shape.GoType))
}

func keyPath(p jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(p), "/"), "/", ".")
}

func jsonKind(t reflect.Type) string {
	if t == nil {
		return "another kind of value"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	}
	return "an object"
}
