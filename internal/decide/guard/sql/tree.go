package sql

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A node is a value in the parser's JSON, with the key that it stood under.
// Every method takes nil for a node that is absent.
type node struct {
	key  string
	text string // of a scalar
	kids []*node
	// shape is equal for equal subtrees, wherever in the text they stand.
	shape uint64
}

var seed = maphash.MakeSeed()

func parseTree(parse func(string) (string, error), text string) (*node, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	return decode(jsontext.NewDecoder(strings.NewReader(tree), loosejson.Options), "")
}

func decode(in *jsontext.Decoder, key string) (*node, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	n, opener := &node{key: key}, token.Kind()
	if opener != '{' && opener != '[' {
		n.text = token.String()
		n.shape = maphash.String(seed, n.text)
		return n, nil
	}
	for next := in.PeekKind(); next != '}' && next != ']'; next = in.PeekKind() {
		name := ""
		if opener == '{' {
			if token, err = in.ReadToken(); err != nil {
				return nil, err
			}
			name = token.String()
		}
		kid, err := decode(in, name)
		if err != nil {
			return nil, err
		}
		if name != "location" {
			n.kids = append(n.kids, kid)
			n.shape = maphash.Comparable(seed, [3]uint64{n.shape, maphash.String(seed, name), kid.shape})
		}
	}
	_, err = in.ReadToken()
	return n, err
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.kids
}

func (n *node) get(path ...string) *node {
	for _, key := range path {
		at := slices.IndexFunc(n.list(), func(kid *node) bool { return kid.key == key })
		if at < 0 {
			return nil
		}
		n = n.kids[at]
	}
	return n
}

func (n *node) str(path ...string) string {
	if n = n.get(path...); n == nil {
		return ""
	}
	return n.text
}

// unwrap opens a node of the form {"Kind": body}.
func (n *node) unwrap() (kind string, body *node) {
	if len(n.list()) != 1 {
		return "", nil
	}
	return n.kids[0].key, n.kids[0]
}

// walk visits n and, wherever visit says so, what lies below.
func (n *node) walk(visit func(*node) (descend bool)) {
	if n != nil && visit(n) {
		for _, kid := range n.kids {
			kid.walk(visit)
		}
	}
}

func (n *node) contains(match func(*node) bool) bool {
	return n != nil && (match(n) || slices.ContainsFunc(n.kids, func(kid *node) bool { return kid.contains(match) }))
}

func (n *node) same(other *node) bool { return n != nil && other != nil && n.shape == other.shape }

// name joins the parts of a qualified name, or of a relation's.
func (n *node) name() string {
	var parts []string
	n.walk(func(part *node) bool {
		if part.kids == nil && (part.key == "sval" || part.key == "schemaname" || part.key == "relname") {
			parts = append(parts, part.text)
		}
		return true
	})
	return strings.Join(parts, ".")
}

// lastName gives a function's, operator's or column's name without its qualifiers.
func (n *node) lastName() string {
	name := n.name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

// option finds a DefElem in a list.
func (n *node) option(name string) *node {
	for _, kid := range slices.Backward(n.list()) {
		if kid.str("DefElem", "defname") == name {
			return kid.get("DefElem")
		}
	}
	return nil
}
