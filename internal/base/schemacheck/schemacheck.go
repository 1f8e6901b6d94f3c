// Package schemacheck checks JSON values against a user's JSON Schema.
package schemacheck

import (
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Schema is one that values can be checked against.
type Schema struct{ resolved *jsonschema.Resolved }

// Compile refuses a schema that refers to another document, or leads back to itself without end.
func Compile(data []byte) (*Schema, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, err
	}
	// The library knows two drafts, and each reads its neighbours' common keywords.
	if strings.Contains(schema.Schema, "/draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	var document any
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	return &Schema{resolved}, checkReferences(document)
}

// Check says how a value does not fit.
func (s *Schema) Check(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return s.resolved.Validate(value)
}
