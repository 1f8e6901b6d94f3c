package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// A call is a request, with its decision and result if they came.
type call struct {
	ID         string            `json:"id"`
	Tool       string            `json:"tool"`
	Operation  string            `json:"operation"`
	Gist       string            `json:"gist"`
	Input      []field           `json:"input"`
	Findings   protocol.Findings `json:"findings,omitempty"`
	ApprovalID string            `json:"approval_id,omitempty"`
	Decision   *decision         `json:"decision,omitzero"`
	Result     *result           `json:"result,omitzero"`
}

// A field is one member of an input: a string as it reads, anything else as JSON.
type field struct {
	Name  string   `json:"name"`
	Value *excerpt `json:"value"`
}

type decision struct {
	Line        int                   `json:"line"`
	Kind        protocol.DecisionKind `json:"kind"`
	Decider     protocol.Decider      `json:"decider"`
	By          string                `json:"by,omitempty"`
	Seam        protocol.Seam         `json:"seam"`
	LatencyMS   int64                 `json:"latency_ms"`
	Reason      *excerpt              `json:"reason,omitzero"`
	Replacement []field               `json:"replacement,omitempty"`
}

type result struct {
	Line     int      `json:"line"`
	Failed   bool     `json:"failed,omitzero"`
	ExitCode *int     `json:"exit_code,omitzero"`
	Content  *excerpt `json:"content"`
}

func operationOf(request *protocol.ToolRequested) string {
	return cmp.Or(text.List(request.Operations), request.Name)
}

// gist is the part of a call that says the most about it.
func gist(request *protocol.ToolRequested, cwd string) string {
	var input calltext.Input
	var words []string
	files := calltext.Subjects(request, "file")
	switch err := loosejson.Decode(request.Input, &input); {
	case err != nil || slices.Contains(request.Operations, protocol.MCPCall):
		words = append(calltext.Subjects(request, "mcp"), string(request.Input))
	case input.Command == "" || len(files) == 0: // a command with files is a patch, and they say more
		words = []string{input.Lead()}
	}
	for _, file := range files {
		if cwd == "" {
			words = append(words, file)
		} else if file != cwd {
			words = append(words, strings.TrimPrefix(file, cwd+"/"))
		}
	}
	return abridged(cmp.Or(strings.TrimSpace(strings.Join(words, " ")), string(request.Input)), shortestExcerpt)
}

// findings bounds what they quote. The call's input stands beside them.
func findings(request *protocol.ToolRequested) protocol.Findings {
	const longestQuote = 2 << 10
	for i := range request.Findings {
		f := &request.Findings[i]
		f.Message, f.Part = abridged(f.Message, longestQuote), abridged(f.Part, longestQuote)
	}
	return request.Findings
}

// fields cuts each value to the allowance.
func (a *allowance) fields(input []byte) []field {
	fields := []field{}
	for _, member := range calltext.Members(input) {
		fields = append(fields, field{member.Name, a.take(member.Value)})
	}
	return fields
}
