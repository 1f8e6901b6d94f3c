package mcpproxy

import (
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// decide settles a tools/call, or leaves it held.
func (s *session) decide(m message) {
	entry := s.Gate.Judge(s.callOf(m))
	r := s.track(m, &request{})
	if s.isOurs(m.params.get("requestState")) {
		s.retried(m, r, entry)
		return
	}
	if entry.Decision == journal.Ask || entry.Decision == journal.Allow && s.guards(m.tool) {
		if r.approved = s.resume(m); r.approved == nil {
			s.hold(m, r, entry)
			return
		}
		entry.Decision, entry.DecidedBy, entry.By = journal.Allow, protocol.ByPerson, ""
		entry.Detail = "goes on under approval " + r.approved.id + ", with the input that the server asked for"
	}
	if refusal := s.Gate.Record(entry); refusal != "" {
		s.answer(r, errorLine(r.id, blockedError(refusal, entry)))
		return
	}
	r.returned = new(entry.Next(journal.Returned))
	s.forward(r, m.line)
}

// guards goes by the folded name, which a lenient server might accept.
func (s *session) guards(tool string) bool {
	return slices.ContainsFunc(s.Approve, func(guarded string) bool { return fold(guarded) == fold(tool) })
}

// callOf names the tool as Claude Code does, so that one policy fits every surface.
func (s *session) callOf(m message) gate.Call {
	s.calls++
	call := adapter.Call{
		ID: strconv.Itoa(s.calls), Input: []byte(m.arguments), Dir: s.Dir,
		Operation: protocol.Operation{Op: protocol.MCPCall, Server: s.Name, Tool: m.tool},
	}
	if m.tool != "" {
		call.Name = mcpname.Join(s.Name, m.tool)
	}
	return gate.Call{Call: call}
}

// blockedError says BLOCK also for an allowed call that could not be recorded.
func blockedError(refusal string, entry gate.Ruling) rpcError {
	return rpcError{Code: codeBlocked, Message: refusal, Data: &blocked{Verdict: protocol.VerdictBlock, Findings: entry.Findings}}
}

// A fingerprint stands for a tool and its arguments. Spacing, escapes and the
// order of keys don't count; each digit of a number does.
type fingerprint [sha256.Size]byte

func fingerprintOf(m message) fingerprint {
	arguments := m.arguments.Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true)) // readCall found it valid
	return sha256.Sum256(append(loosejson.Quote(m.tool), arguments...))
}
