package mcphttp

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A message is what the transport has to know of one.
type message struct {
	ID     jsontext.Value
	Method string
	Params params
}

type params struct {
	Name      string         `json:"name"`
	URI       string         `json:"uri"`
	Arguments jsontext.Value `json:"arguments"`
	RequestID jsontext.Value `json:"requestId"`
	Meta      struct {
		Version string `json:"io.modelcontextprotocol/protocolVersion"`
	} `json:"_meta"`
}

// readMessage gives the zero value for what is not one. Params of another shape are left empty.
func readMessage(data []byte) message {
	var wire struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params jsontext.Value `json:"params"`
	}
	if loosejson.Decode(data, &wire) != nil {
		return message{}
	}
	return message{ID: wire.ID, Method: wire.Method, Params: loosejson.Glean[params](wire.Params)}
}

func (m message) isRequest() bool { return m.Method != "" && m.ID != nil }

// key is the same for each spelling of an id.
func (m message) key() string {
	id := m.ID.Clone()
	_ = id.Canonicalize(jsontext.CanonicalizeRawInts(false)) // else it stays as it is
	return string(id)
}

func (m message) answers(request message) bool {
	return request.isRequest() && m.Method == "" && m.ID != nil && m.key() == request.key()
}
