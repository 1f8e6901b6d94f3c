package calltext

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// Content is what the model was told of a call. An image is named and left out.
func Content(content jsontext.Value) string {
	var blocks []jsontext.Value
	if content.Kind() == 'n' {
		return ""
	}
	if content.Kind() != '[' || loosejson.Decode(content, &blocks) != nil {
		return Readable(content)
	}
	parts := make([]string, len(blocks))
	for i, raw := range blocks {
		var block struct {
			Type string `json:"type"`
			Text string `json:"text"`
		}
		err := loosejson.Decode(raw, &block)
		switch kind := strings.TrimPrefix(block.Type, "input_"); {
		case err == nil && kind == "text":
			parts[i] = block.Text
		case err == nil && kind == "image":
			parts[i] = fmt.Sprintf("[an image, %d bytes in the record]", len(raw))
		default:
			parts[i] = Readable(raw)
		}
	}
	return strings.Join(parts, "\n")
}

// StructuredAnswer is the JSON that a run with a schema ended with, or nil.
func StructuredAnswer(ended *protocol.SessionEnded) jsontext.Value {
	structured := optional.Value(ended.FinalAnswer).Structured
	if len(structured) == 0 || string(structured) == "null" {
		return nil
	}
	return jsontext.Value(structured)
}

// Readable gives a string as it reads, and anything else as JSON.
func Readable(value jsontext.Value) string {
	var words string
	if value.Kind() == '"' && loosejson.Decode(value, &words) == nil {
		return words
	}
	return Indented(value)
}

// Indented leaves a long value as it is, since indenting can square the size of what is deeply nested.
func Indented(value jsontext.Value) string {
	if len(value) <= 32<<10 {
		value = value.Clone()
		_ = value.Indent(jsontext.WithIndent("  "), loosejson.Options) // it is shown as it came if that fails
	}
	return string(value)
}
