// Package modelapi reads what goes to a model and comes back, in Anthropic's Messages API and
// OpenAI's Responses API, as one neutral form. What it does not know is an item of the kind [Other].
package modelapi

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// AsWritten takes JSON, and passes it on, as its sender wrote it.
var AsWritten = json.JoinOptions(
	loosejson.Options, jsontext.PreserveRawStrings(true),
)

// A Body is a JSON object, cut where one request repeats another: into its members, and a list into its elements.
type Body []Field

// A Field is one member. Unless it is a list, it has one part.
type Field struct {
	Name  string
	List  bool
	Parts []jsontext.Value
}

var errNoObject = errors.New("it is no JSON object")

// Split cuts an object up. The parts share its memory.
func Split(object []byte) (body Body, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), AsWritten)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errNoObject
	}
	for decoder.PeekKind() == '"' {
		field, err := readField(decoder, object)
		if err != nil {
			return nil, errNoObject
		}
		body = append(body, field)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, errNoObject
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNoObject
	}
	return body, nil
}

func readField(decoder *jsontext.Decoder, object []byte) (Field, error) {
	name, err := decoder.ReadToken()
	if err != nil {
		return Field{}, err
	}
	field := Field{Name: name.String()}
	readPart := func() error {
		value, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		field.Parts = append(field.Parts, object[end-len(value):end:end]) // the decoder spoils its own slice
		return err
	}
	if field.List = decoder.PeekKind() == '['; !field.List {
		err = readPart()
		return field, err
	}
	_, err = decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		err = readPart()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return field, err
}

// Join is the object again.
func (b Body) Join() []byte {
	object := []byte{'{'}
	for i, field := range b {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(object, loosejson.Quote(field.Name)...), ':')
		if field.List {
			object = append(object, '[')
		}
		for j, part := range field.Parts {
			if j > 0 {
				object = append(object, ',')
			}
			object = append(object, part...)
		}
		if field.List {
			object = append(object, ']')
		}
	}
	return append(object, '}')
}

func (b Body) index(name string) int {
	return slices.IndexFunc(b, func(f Field) bool { return f.Name == name })
}

// Parts are those of a member, or nil.
func (b Body) Parts(name string) []jsontext.Value {
	if i := b.index(name); i >= 0 {
		return b[i].Parts
	}
	return nil
}

// value is a member that is no list, or nil.
func (b Body) value(name string) jsontext.Value {
	if i := b.index(name); i >= 0 && !b[i].List {
		return b[i].Parts[0]
	}
	return nil
}

// with gives a copy in which a member, if there is one, has another value.
func (b Body) with(name string, value jsontext.Value) Body {
	b = slices.Clone(b)
	if i := b.index(name); i >= 0 {
		b[i] = Field{Name: name, Parts: []jsontext.Value{value}}
	}
	return b
}

// decode fills in what fits. The APIs add shapes, and a reader must still get the rest.
func decode(data []byte, into any) { _ = json.Unmarshal(data, into, AsWritten) }
