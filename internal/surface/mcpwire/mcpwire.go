// Package mcpwire has what the MCP proxy and its HTTP transport both know of the protocol.
package mcpwire

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// The methods that we look at, or send.
const (
	Initialize  = "initialize"
	Initialized = "notifications/initialized"
	Cancelled   = "notifications/cancelled"
	ListTools   = "tools/list"
	CallTool    = "tools/call"
	Elicit      = "elicitation/create"
)

// The last version with a handshake, and the first in which each request says
// who sends it and a server sends none. Versions sort as text.
const (
	HandshakeVersion = "2025-11-25"
	StatelessVersion = "2026-07-28"
)

// CodeInternal is JSON-RPC's code for a [Failure].
const CodeInternal = -32603

// Failure is the line that answers a request in the server's place, when the server can't.
func Failure(id jsontext.Value, why string) []byte {
	message := loosejson.Quote("metaharness: " + why)
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`+"\n", id, CodeInternal, message)
}
