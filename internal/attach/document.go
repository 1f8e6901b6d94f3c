package attach

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/metaharness/metaharness/internal/base/text"
)

// A document is a settings file that is edited in place: whatever is not added
// or removed stays as it was, byte for byte, and what is added follows its layout.
type document struct {
	bom     []byte
	root    hujson.Value
	newline string // empty for a file on one line
	indent  string
}

func parseDocument(data []byte) (*document, error) {
	body := text.TrimBOM(data)
	d := &document{bom: data[:len(data)-len(body)], newline: "\n", indent: "  "}
	if bytes.Contains(body, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}" + d.newline)
	}
	// hujson takes comments and trailing commas, for which the vendor drops a file.
	var shape struct {
		Hooks map[string][]jsontext.Value `json:"hooks"`
		Env   map[string]jsontext.Value   `json:"env"`
	}
	if err := json.Unmarshal(body, &shape); err != nil {
		return nil, text.ExplainJSON(body, err)
	}
	var err error
	if d.root, err = hujson.Parse(bytes.Clone(body)); err != nil {
		return nil, err
	}
	top, ok := d.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("line 1: want an object")
	}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		if d.indent = before[strings.LastIndexByte(before, '\n')+1:]; !strings.Contains(before, "\n") {
			d.newline = ""
		}
	}
	return d, nil
}

func (d *document) bytes() []byte { return slices.Concat(d.bom, d.root.Pack()) }

// lineAt is what comes before an item at this depth.
func (d *document) lineAt(depth int) hujson.Extra {
	if d.newline == "" {
		return nil
	}
	return hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
}

func member(v *hujson.Value, name string) *hujson.Value {
	if v == nil {
		return nil
	}
	if object, ok := v.Value.(*hujson.Object); ok {
		for i := range object.Members {
			if literal, _ := object.Members[i].Name.Value.(hujson.Literal); literal.String() == name {
				return &object.Members[i].Value
			}
		}
	}
	return nil
}

func (d *document) find(path ...string) *hujson.Value {
	at := &d.root
	for _, name := range path {
		at = member(at, name)
	}
	return at
}

func stringOf(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	literal, _ := v.Value.(hujson.Literal)
	return literal.String()
}

// ensure returns the value at path, adding it and the objects above it as needed.
func (d *document) ensure(initial hujson.ValueTrimmed, path ...string) (*hujson.Value, error) {
	at := &d.root
	for depth, name := range path {
		value := initial
		if depth < len(path)-1 {
			value = &hujson.Object{}
		}
		if member(at, name) == nil {
			object, _ := at.Value.(*hujson.Object) // the last round has checked its kind
			added := hujson.ObjectMember{Name: hujson.Value{BeforeExtra: d.lineAt(depth + 1), Value: hujson.String(name)}, Value: hujson.Value{Value: value}}
			if d.newline != "" {
				added.Value.BeforeExtra = hujson.Extra(" ")
			}
			if len(object.Members) == 0 {
				object.AfterExtra = d.lineAt(depth)
			}
			object.Members = append(object.Members, added)
		}
		if at = member(at, name); at.Value.Kind() != value.Kind() {
			return nil, errors.New(text.Position(d.root.Pack(), at.StartOffset) + `: "` + strings.Join(path[:depth+1], ".") + `" is the wrong kind of value`)
		}
	}
	return at, nil
}

// push adds an item to the list at path, on a line of its own if the last one has.
func (d *document) push(item any, path ...string) error {
	at, err := d.ensure(&hujson.Array{}, path...)
	data, unwritten := json.Marshal(item)
	value, unread := hujson.Parse(data)
	if err = cmp.Or(err, unwritten, unread); err != nil {
		return err
	}
	list, _ := at.Value.(*hujson.Array) // ensure has checked its kind
	if n := len(list.Elements); n > 0 {
		value.BeforeExtra = list.Elements[n-1].BeforeExtra
	}
	list.Elements = append(list.Elements, value)
	return nil
}

func (d *document) remove(path ...string) {
	parent, gone := d.find(path[:len(path)-1]...), d.find(path...)
	if gone == nil {
		return
	}
	object, _ := parent.Value.(*hujson.Object) // it has a member
	name := path[len(path)-1]
	object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool { return stringOf(&m.Name) == name })
	if n := len(object.Members); n == 0 {
		object.AfterExtra = nil
	} else {
		object.Members[n-1].Value.AfterExtra = nil // or it would get a trailing comma
	}
}

// removeItems reports whether it removed any.
func removeItems(v *hujson.Value, unwanted func(*hujson.Value) bool) bool {
	if v == nil {
		return false
	}
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return false
	}
	before := len(list.Elements)
	list.Elements = slices.DeleteFunc(list.Elements, func(item hujson.Value) bool { return unwanted(&item) })
	if n := len(list.Elements); n > 0 {
		list.Elements[n-1].AfterExtra = nil // as in remove
	}
	return len(list.Elements) < before
}

func isEmpty(v *hujson.Value) bool {
	if v == nil {
		return false
	}
	object, isObject := v.Value.(*hujson.Object)
	list, isList := v.Value.(*hujson.Array)
	return isObject && len(object.Members) == 0 || isList && len(list.Elements) == 0
}
