package codex

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/schemacheck"
)

// planSchema refuses a schema that no answer could be checked against, since Codex checks none.
func (l *launch) planSchema() error {
	schema := l.spec.OutputSchema
	if schema == nil {
		return nil
	}
	if _, err := schemacheck.Compile(schema); err != nil {
		return fmt.Errorf("%w: no answer can be checked against this schema: %w", advice.Flag("output-schema"), err)
	}
	if !isStrict(schema) {
		l.warn("SCHEMA_NOT_STRICT", "the model gets the schema as text, and its answer is checked afterwards; "+
			`the API itself holds a model only to objects with "additionalProperties":false and every property required`)
	}
	return nil
}

// schemaAsText goes with each message when the API would refuse the schema (live: codex/output).
func schemaAsText(schema []byte) string {
	return "Your final message must be nothing but one JSON value that fits this JSON Schema:\n" +
		string(encode(jsontext.Value(schema)))
}

// structured returns the JSON of an answer that fits the schema.
func structured(schema []byte, answer string) ([]byte, error) {
	answer = strings.TrimSpace(answer)
	if fenced, ok := strings.CutPrefix(answer, "```"); ok {
		answer = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	if !jsontext.Value(answer).IsValid() {
		return nil, errors.New("it is not JSON")
	}
	resolved, err := schemacheck.Compile(schema)
	if err == nil {
		err = resolved.Check([]byte(answer))
	}
	if err != nil {
		return nil, err
	}
	return encode(jsontext.Value(answer)), nil
}

// strictSchema has the keywords that the API is documented to take in a strict schema.
type strictSchema struct {
	Type        jsontext.Value            `json:"type"`
	Ref         string                    `json:"$ref"`
	Properties  map[string]strictSchema   `json:"properties"`
	Required    []string                  `json:"required"`
	Additional  jsontext.Value            `json:"additionalProperties"`
	Items       *strictSchema             `json:"items"`
	AnyOf       []strictSchema            `json:"anyOf"`
	Defs        map[string]strictSchema   `json:"$defs"`
	Definitions map[string]strictSchema   `json:"definitions"`
	Others      map[string]jsontext.Value `json:",embed"`
}

var plainKeywords = strings.Fields(`$schema title description enum const pattern multipleOf
	minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems`)

// isStrict reports whether the API takes the schema, which Codex always sends as strict.
func isStrict(schema []byte) bool {
	var root strictSchema
	return decode(schema, &root) && string(root.Type) == `"object"` && root.AnyOf == nil && root.fits()
}

func (s strictSchema) fits() bool {
	for keyword := range s.Others {
		if s.Ref != "" || !slices.Contains(plainKeywords, keyword) {
			return false
		}
	}
	isType := func(name string) bool { return strings.Contains(string(s.Type), name) }
	allRequired := slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required)))
	switch {
	case s.Type == nil && s.Ref == "" && s.AnyOf == nil,
		isType("object") && (s.Properties == nil || string(s.Additional) != "false" || !allRequired),
		isType("array") && (s.Items == nil || !s.Items.fits()):
		return false
	}
	parts := slices.Clone(s.AnyOf)
	for _, named := range []map[string]strictSchema{s.Properties, s.Defs, s.Definitions} {
		parts = slices.AppendSeq(parts, maps.Values(named))
	}
	return !slices.ContainsFunc(parts, func(part strictSchema) bool { return !part.fits() })
}
