package mcpproxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

// A message is a line from the client. Its values are slices of that line.
type message struct {
	line    []byte
	members object
	id      jsontext.Value // nil unless it is a string or a number
	method  string

	// Of a tools/call:
	params    object
	tool      string
	arguments jsontext.Value
}

var errNotJSON = errors.New("it is not one JSON object on one line")

// readMessage fails for a line that two readers could take differently. Servers
// disagree on where a line ends, on which of two keys counts and on letter case,
// so only what they would all read alike is accepted. With an error, the message
// holds what could be made out.
func readMessage(line []byte) (message, error) {
	m := message{line: line}
	body := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if len(bytes.Trim(body, " \t")) == 0 {
		return m, nil
	}
	var err error
	m.members, err = readObject(text.TrimBOM(body))
	if id := m.members.get("id"); id.Kind() == '"' || id.Kind() == '0' {
		m.id = id
	}
	switch {
	case jsontext.Value(body).Kind() == '[':
		return m, errors.New("it is a batch")
	case err != nil:
		return m, errNotJSON
	case len(text.TrimBOM(body)) != len(body):
		return m, errors.New("it begins with a byte order mark")
	case bytes.IndexByte(body, '\r') >= 0:
		return m, errors.New("it holds a carriage return, which ends a line for some servers")
	case !utf8.Valid(body):
		return m, errors.New("it is not valid UTF-8")
	}
	if err := m.members.checkKeys("jsonrpc", "id", "method", "params", "result", "error"); err != nil || m.members.get("method") == nil {
		return m, err
	}
	switch m.method = loosejson.Unquote(m.members.get("method")); {
	case !isName(m.method):
		return m, errors.New("its method is not a name")
	case m.members.get("result") != nil || m.members.get("error") != nil:
		return m, errors.New("it is both a request and an answer")
	case m.method == mcpwire.CallTool:
		err = m.readCall()
	case fold(m.method) == fold(mcpwire.CallTool):
		err = fmt.Errorf("its method %q could be read as %s", text.Line(m.method, 40), mcpwire.CallTool)
	}
	return m, err
}

func (m *message) readCall() (err error) {
	params := m.members.get("params")
	if m.params, err = readObject(params); err != nil {
		return errors.New("its params are not an object")
	}
	m.tool, m.arguments = loosejson.Unquote(m.params.get("name")), m.params.get("arguments")
	if err := m.params.checkKeys("name", "arguments", "_meta", "requestState", "inputResponses"); err != nil {
		return err
	}
	switch kind := m.arguments.Kind(); {
	case m.id == nil:
		return errors.New("it is a call without a string or a number for an id")
	case !isName(m.tool):
		return errors.New("it names no tool")
	case m.arguments == nil:
		m.arguments = jsontext.Value("{}")
	case kind != '{' && kind != 'n':
		return errors.New("its arguments are not an object")
	}
	if !params.IsValid() {
		return errors.New("its params repeat a key, or hold half of a surrogate pair")
	}
	if hasNULInKey(m.arguments) {
		return errors.New("a key in its arguments holds a NUL, where some servers end it")
	}
	return nil
}

// hasNULInKey finds a key such as "sql\u0000", which no guard takes for sql. The value must be valid.
func hasNULInKey(value jsontext.Value) bool {
	if !bytes.Contains(value, []byte(`\u0000`)) {
		return false
	}
	for in := jsontext.NewDecoder(bytes.NewBuffer(value)); ; {
		token, err := in.ReadToken()
		if err != nil {
			return false
		}
		if within, read := in.StackIndex(in.StackDepth()); within == '{' && read%2 == 1 && strings.ContainsRune(token.String(), 0) {
			return true
		}
	}
}

// isRequest reports whether the sender, by any reading, waits for an answer.
func (m message) isRequest() bool {
	return m.id != nil && slices.ContainsFunc(m.members, func(f member) bool { return fold(f.name) == "method" })
}

// isName excludes control characters, since a C string ends at NUL.
func isName(s string) bool { return s != "" && !strings.ContainsFunc(s, unicode.IsControl) }

// fold makes equal the names that some reader takes for the same. Go's
// encoding/json reads ſ as s, and its successor can ignore - and _.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// An object is a JSON object's members in order, repeated ones included.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// readObject also returns the members that came before a fault.
func readObject(data []byte) (o object, err error) {
	in := loosejson.NewDecoder(data)
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errNotJSON
	}
	for in.PeekKind() == '"' {
		token, err := in.ReadToken()
		if err != nil {
			return o, err
		}
		name := token.String()
		value, err := in.ReadValue()
		if err != nil {
			return o, err
		}
		end := int(in.InputOffset())
		o = append(o, member{name, data[end-len(value) : end : end]})
	}
	if _, err := in.ReadToken(); err != nil {
		return o, err
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return o, cmp.Or(err, errNotJSON)
	}
	return o, nil
}

func (o object) get(name string) jsontext.Value {
	if i := slices.IndexFunc(o, func(f member) bool { return f.name == name }); i >= 0 {
		return o[i].value
	}
	return nil
}

// with returns a copy in which name has that value, or none if it is nil.
func (o object) with(name string, value jsontext.Value) object {
	o = slices.DeleteFunc(slices.Clone(o), func(f member) bool { return f.name == name })
	if value != nil {
		o = append(o, member{name, value})
	}
	return o
}

// encode keeps each value's bytes.
func (o object) encode() jsontext.Value {
	out := []byte{'{'}
	for i, f := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, loosejson.Quote(f.name)...), ':'), f.value...)
	}
	return append(out, '}')
}

// checkKeys wants each known key at most once, and no other that could pass for it.
func (o object) checkKeys(known ...string) error {
	folded, seen := make([]string, len(known)), make([]bool, len(known))
	for i, name := range known {
		folded[i] = fold(name)
	}
	for _, f := range o {
		switch i := slices.Index(folded, fold(f.name)); {
		case f.name == "__proto__" || strings.ContainsFunc(f.name, unicode.IsControl):
			return fmt.Errorf("its key %q could hide another", text.Line(f.name, 40))
		case i < 0:
		case f.name != known[i]:
			return fmt.Errorf("its key %q could be read as %q", text.Line(f.name, 40), known[i])
		case seen[i]:
			return fmt.Errorf("its key %q appears twice", f.name)
		default:
			seen[i] = true
		}
	}
	return nil
}

// An idKey is the same for an id and for the way a server may write it back:
// without its escapes, or as a float64.
type idKey struct {
	kind   jsontext.Kind
	text   string
	number float64
}

func keyOf(id jsontext.Value) idKey {
	key := idKey{kind: id.Kind(), text: loosejson.Unquote(id)}
	if key.kind == '0' {
		key.number, _ = strconv.ParseFloat(string(id), 64) // out of range is infinite
	}
	return key
}
