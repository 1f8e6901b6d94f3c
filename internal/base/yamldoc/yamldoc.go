// Package yamldoc reads the YAML and JSON files that users write, strictly,
// with errors that give the line, the column and the fix.
package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/metaharness/metaharness/internal/base/text"
)

// maxNodes stops aliases that expand without end.
const maxNodes = 5_000_000

// A Node is a value in a document. Its methods note the first error in the
// document and return a zero value, so a reader checks [Node.Err] once.
type Node struct {
	node *yaml.Node
	doc  *document
}

type document struct {
	source   []byte // unless it is JSON
	err      error
	warnings []Error
	visited  int
}

// An Error is a fault at a place in a document.
type Error struct {
	Line, Column int
	Message      string
}

func (e Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Parse reads one document. An empty one is null.
func Parse(data []byte) (Node, error) {
	data, err := text.Decode(data)
	if err != nil {
		return Node{}, err
	}
	if root := fromJSON(data); root != nil {
		return Node{root, &document{}}, nil
	}
	var root, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err = decoder.Decode(&root); errors.Is(err, io.EOF) {
		return Node{&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}, &document{}}, nil
	}
	if err == nil {
		err = decoder.Decode(&another)
	}
	if at, ok := errors.AsType[*yaml.LoadError](err); ok && at.Mark.Line > 0 {
		if fault := nearPastingFault(data, at.Mark.Line); fault != nil {
			return Node{}, fault
		}
		err = Error{at.Mark.Line, max(at.Mark.Column, 1), at.Message}
	}
	switch {
	case err == nil && another.Content[0].ShortTag() != "!!null":
		return Node{}, fmt.Errorf("line %d: a second document begins; keep to one", another.Line)
	case err != nil && !errors.Is(err, io.EOF):
		return Node{}, fmt.Errorf("not valid YAML or JSON: %w; check the indentation, and quote text that has a colon or a bracket", err)
	}
	return Node{doc: &document{source: data}}.child(root.Content[0]), nil
}

func (n Node) child(node *yaml.Node) Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	child := Node{node, n.doc}
	if n.doc.visited++; n.doc.visited > maxNodes {
		child.Fail("the document expands to more than %d values; use fewer aliases", maxNodes)
	}
	return child
}

// Err returns the first error in the document.
func (n Node) Err() error { return n.doc.err }

// Fail notes an error at this value.
func (n Node) Fail(format string, args ...any) {
	if n.doc.err != nil {
		return
	}
	message := fmt.Sprintf(format, args...)
	if fault := pastingFault(n.doc.source, n.node.Line); fault != "" {
		message += " (" + fault + ")"
	}
	n.doc.err = Error{n.node.Line, n.node.Column, message}
}

// Warn notes that this value is valid, and most likely not what was meant.
func (n Node) Warn(format string, args ...any) {
	n.doc.warnings = append(n.doc.warnings, Error{n.node.Line, n.node.Column, fmt.Sprintf(format, args...)})
}

// Warnings returns those of the document.
func (n Node) Warnings() []Error { return n.doc.warnings }

// Line is where the value begins.
func (n Node) Line() int { return n.node.Line }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.node.Kind == yaml.SequenceNode }

// IsMap reports whether the value has keys.
func (n Node) IsMap() bool { return n.node.Kind == yaml.MappingNode }

// IsNull reports whether the value is null or left out.
func (n Node) IsNull() bool { return n.node.ShortTag() == "!!null" }

func (n Node) is(kind yaml.Kind, want string) bool {
	if n.node.Kind != kind {
		n.Fail("want %s here", want)
	} else if n.node.Anchor != "" && n.holds(n.node) {
		n.Fail("the anchor &%s holds itself", n.node.Anchor)
	}
	return n.doc.err == nil
}

func (n Node) holds(node *yaml.Node) bool {
	n.doc.visited++ // the next child reports it, if this was too many
	return node.Alias == n.node || slices.ContainsFunc(node.Content, n.holds)
}

// String returns a scalar as it was written, so that `yes` and `007` are text.
func (n Node) String() string {
	if !n.is(yaml.ScalarNode, "text") || n.IsNull() {
		return ""
	}
	return n.node.Value
}

// Int returns a whole number within bounds.
func (n Node) Int(least, most int) int {
	value, err := strconv.Atoi(n.String())
	if err != nil || value < least || value > most {
		n.Fail("want a whole number from %d to %d here", least, most)
	}
	return value
}

// Bool returns true or false.
func (n Node) Bool() bool {
	value := strings.ToLower(n.String())
	if value != "true" && value != "false" {
		n.Fail("want true or false here")
	}
	return value == "true"
}

// Duration returns a duration in Go's form.
func (n Node) Duration() time.Duration {
	value, err := time.ParseDuration(n.String())
	if err != nil || value < 0 {
		n.Fail("want a duration with its unit here, such as 500ms or 2s")
	}
	return value
}

// List reads each item. Null is an empty list.
func List[T any](n Node, read func(Node) T) []T {
	if n.IsNull() || !n.is(yaml.SequenceNode, "a list") {
		return nil
	}
	items := make([]T, 0, len(n.node.Content))
	for _, item := range n.node.Content {
		items = append(items, read(n.child(item)))
	}
	return items
}

// Each reads the keys in order, and refuses one that comes twice.
func (n Node) Each(read func(key, value Node)) {
	if n.IsNull() || !n.is(yaml.MappingNode, "keys and values") {
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.node.Content, 2) {
		key := n.child(pair[0])
		if seen[key.String()] {
			key.Fail("the key %q appears twice", key.String())
		}
		seen[key.String()] = true
		read(key, n.child(pair[1]))
	}
}

// Fields says how to read each known key.
type Fields map[string]func(Node)

// Read reads the keys of what, and refuses an unknown one by name.
func (n Node) Read(what string, fields Fields) {
	n.Each(func(key, value Node) {
		if read, known := fields[key.String()]; known {
			read(value)
		} else {
			key.Fail("unknown key %q in %s; use %s", key.String(), what, text.List(slices.Sorted(maps.Keys(fields))))
		}
	})
}

// Into reads a value as text.
func Into(s *string) func(Node) { return func(n Node) { *s = n.String() } }

// JSON returns any value as JSON.
func (n Node) JSON() json.RawMessage {
	var value any = n.node.Value
	switch tag := n.node.ShortTag(); {
	case n.IsList():
		value = List(n, Node.JSON)
	case n.IsMap():
		members := map[string]json.RawMessage{}
		n.Each(func(key, value Node) { members[key.String()] = value.JSON() })
		value = members
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.node.Value)):
		return json.RawMessage(n.node.Value) // with all its digits
	case tag == "!!null" || tag == "!!bool" || tag == "!!int" || tag == "!!float":
		if err := n.node.Decode(&value); err != nil {
			n.Fail("%v; quote it if it is text", err)
		}
	}
	data, err := json.Marshal(value)
	if err != nil {
		n.Fail("this value has no JSON form; quote it if it is text")
	}
	return data
}

// OneOf reads a value that must be among the known ones.
func OneOf[S ~string](n Node, known ...S) S {
	value := S(n.String())
	if !slices.Contains(known, value) {
		n.Fail("unknown value %q; use one of %s", value, text.List(known))
	}
	return value
}
