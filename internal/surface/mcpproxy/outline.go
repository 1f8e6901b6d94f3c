package mcpproxy

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// An outline is the top two levels of a JSON value that streams past. A decoder
// would hold each string whole, and one string can be all of a huge result.
type outline struct {
	kept              []byte
	depth             int
	inString, escaped bool
	stringStart       int
	skipping          bool // the rest of a string that is too long
	closed            bool
}

const (
	outlineDepth     = 2
	maxOutlineString = 1 << 20
	maxOutline       = 4 << 20
)

// feed reports whether the value ended in this part.
func (o *outline) feed(part []byte) bool {
	if o.closed {
		return false
	}
	for _, b := range part {
		depth := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = b == '\\', b != '"'
			o.skipping = o.skipping && o.inString
		case b == '"':
			o.inString, o.stringStart = true, len(o.kept)+1
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
			depth, o.closed = o.depth, o.depth <= 0
		}
		if depth <= outlineDepth && !o.skipping && len(o.kept) < maxOutline {
			if o.kept = append(o.kept, b); o.inString && len(o.kept)-o.stringStart > maxOutlineString {
				o.kept, o.skipping = o.kept[:o.stringStart], true
			}
		}
		if o.closed {
			return true
		}
	}
	return false
}

// A reply is what we need of the server's answer to a request.
type reply struct {
	id     jsontext.Value
	failed bool // a JSON-RPC error
	result object
}

// reply is false for anything but an answer.
func (o *outline) reply() (r reply, ok bool) {
	var wire struct {
		ID     jsontext.Value `json:"id"`
		Method jsontext.Value `json:"method"`
		Result jsontext.Value `json:"result"`
		Error  jsontext.Value `json:"error"`
	}
	if loosejson.Decode(o.kept, &wire) != nil || wire.ID == nil || wire.Method.Kind() == '"' {
		return r, false
	}
	result, _ := readObject(wire.Result) // another kind has nothing to tell
	return reply{wire.ID, wire.Error != nil && wire.Error.Kind() != 'n', result}, true
}
