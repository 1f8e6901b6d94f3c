package yamldoc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A jsonReader reads JSON by its own rules. A YAML parser refuses surrogate
// pairs and some layouts, and folds a string at U+0085 and U+2028.
type jsonReader struct {
	data         []byte
	tokens       *jsontext.Decoder
	offset       int
	line, column int // of offset
}

// fromJSON returns nil for what is not JSON.
func fromJSON(data []byte) *yaml.Node {
	// [Node.Each] refuses a repeated key, with its place.
	if !jsontext.Value(data).IsValid(loosejson.Options) {
		return nil
	}
	r := jsonReader{data: data, tokens: loosejson.NewDecoder(data), line: 1, column: 1}
	return r.value()
}

func (r *jsonReader) value() *yaml.Node {
	r.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	token, _ := r.tokens.ReadToken() // the whole is known to be valid
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	default:
		node.Tag, node.Value = scalarTags[token.Kind()], token.String()
		return node
	}
	for r.tokens.PeekKind() != '}' && r.tokens.PeekKind() != ']' {
		node.Content = append(node.Content, r.value())
	}
	_, _ = r.tokens.ReadToken()
	return node
}

var scalarTags = map[jsontext.Kind]string{'"': "!!str", '0': "!!float", 't': "!!bool", 'f': "!!bool", 'n': "!!null"}

// advance moves the position to the start of the next token.
func (r *jsonReader) advance() {
	start := len(r.data) - len(bytes.TrimLeft(r.data[r.tokens.InputOffset():], " \t\r\n,:"))
	for _, char := range string(r.data[r.offset:start]) {
		if r.column++; char == '\n' {
			r.line, r.column = r.line+1, 1
		}
	}
	r.offset = start
}
