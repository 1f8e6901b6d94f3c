package mcpproxy

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

const inputRequired = "input_required"

// JSON-RPC error codes.
const (
	codeBlocked  = -32000
	codeNoMethod = -32601
	codeNotJSON  = -32700
)

type rpcError struct {
	Code    int      `json:"code"`
	Message string   `json:"message"`
	Data    *blocked `json:"data,omitzero"`
}

// blocked is the data of an error for a call that was stopped.
type blocked struct {
	Verdict  protocol.PolicyVerdict `json:"verdict"`
	Findings protocol.Findings      `json:"findings"`
	Approval *journal.Receipt       `json:"approval,omitzero"`
}

// meta is what we read of a request's _meta.
type meta struct {
	Version       string         `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  capabilities   `json:"io.modelcontextprotocol/clientCapabilities"`
	Client        program        `json:"io.modelcontextprotocol/clientInfo"`
	LogLevel      string         `json:"io.modelcontextprotocol/logLevel,omitzero"`
	ProgressToken jsontext.Value `json:"progressToken,omitzero"`
}

type program struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type initializeParams struct {
	Version      string       `json:"protocolVersion"`
	Capabilities capabilities `json:"capabilities"`
	Client       program      `json:"clientInfo"`
}

type capabilities struct {
	Elicitation *struct {
		Form *struct{} `json:"form"`
		URL  *struct{} `json:"url"`
	} `json:"elicitation,omitzero"`
}

// showsForms follows the specification: naming no mode means forms.
func (c capabilities) showsForms() bool {
	return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

type listParams struct {
	Cursor string `json:"cursor,omitzero"`
	Meta   *meta  `json:"_meta,omitzero"`
}

type cancelledParams struct {
	RequestID jsontext.Value `json:"requestId"`
	Reason    string         `json:"reason"`
}

func encode(v any) jsontext.Value {
	data, err := json.Marshal(v, loosejson.Options, jsontext.PreserveRawStrings(true))
	if err != nil {
		panic(err) // the types are ours, and their raw values have been parsed
	}
	return data
}

// rpcLine writes id as it came. A notification's is nil.
func rpcLine(id jsontext.Value, members ...member) []byte {
	return append(append(object{{"jsonrpc", loosejson.Quote("2.0")}}.with("id", id), members...).encode(), '\n')
}

func requestLine(id jsontext.Value, method string, params any) []byte {
	return rpcLine(id, member{"method", loosejson.Quote(method)}, member{"params", encode(params)})
}

func resultLine(id jsontext.Value, result any) []byte {
	return rpcLine(id, member{"result", encode(result)})
}

func errorLine(id jsontext.Value, e rpcError) []byte {
	return rpcLine(id, member{"error", encode(e)})
}

func numberID(n int) jsontext.Value { return jsontext.Value(strconv.Itoa(n)) }
