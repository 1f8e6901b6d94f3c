package mcpproxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
	"github.com/metaharness/metaharness/protocol"
)

// A route is a way to reach the person. It is the detail of a "requested" receipt.
type route string

const (
	byElicitation route = mcpwire.Elicit
	byRetry       route = inputRequired
	byTerminal    route = "metaharness approve"
	byConsole     route = "console"
)

// maxHeld calls wait at a time, with maxLine bytes between them.
const maxHeld = 256

// A peer is what the client has said of itself.
type peer struct {
	version      string
	capabilities capabilities
}

// A heldCall waits for approval. Whoever concludes it owns it.
type heldCall struct {
	grant
	message message
	request *request // nil from our input_required until the retry
	entry   gate.Ruling
	size    int

	wanted   context.Context // ends with a cancellation, or with the session
	withdraw context.CancelCauseFunc
}

// A grant is an approval, and the one call that it is for.
type grant struct {
	id   string
	call fingerprint
}

func (s *session) hold(m message, r *request, entry gate.Ruling) {
	c := &heldCall{grant: grant{call: fingerprintOf(m)}, message: m, request: r, entry: entry, size: len(m.line)}
	if !s.admit(c) {
		entry.Decision, entry.DecidedBy, entry.Detail = journal.Deny, protocol.ByAdapter, "too many calls wait for approval"
		s.Gate.Record(entry)
		s.refuse(r, entry, nil, "APPROVAL_BACKLOG: Too many calls wait for approval, so this one was not run. Send it again when they are answered.")
		return
	}
	dialog, fits := s.dialogFor(m, entry)
	way := s.routeFor(m)
	if s.Gate.Approvers.AtConsole {
		way = byConsole
	} else if !fits {
		way = byTerminal
	}
	c.entry.AskApproval()
	c.id = c.entry.Approval.ID
	if refusal := s.request(c, way); refusal != "" {
		s.answer(r, errorLine(r.id, blockedError(refusal, entry)))
		s.release(c)
		return
	}
	if way == byTerminal || way == byConsole {
		go s.askThroughGate(c)
	} else {
		s.askClient(c, way, dialog)
	}
}

// request journals the way in which a call's approval is asked for.
func (s *session) request(c *heldCall, way route) (refusal string) {
	entry := c.entry
	entry.Detail = string(way)
	return s.Gate.Request(entry)
}

func (s *session) admit(c *heldCall) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heldCalls == maxHeld || s.heldCalls > 0 && s.heldBytes+c.size > maxLine {
		return false
	}
	s.heldCalls, s.heldBytes = s.heldCalls+1, s.heldBytes+c.size
	c.wanted, c.withdraw = context.WithCancelCause(s.open)
	c.request.withdraw = c.withdraw
	s.work.Add(1)
	return true
}

func (s *session) release(c *heldCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heldCalls, s.heldBytes = s.heldCalls-1, s.heldBytes-c.size
	c.withdraw(nil)
	s.work.Done()
}

// peerOf goes by the handshake if there was one, and else by the request itself.
func (s *session) peerOf(m message) peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own := loosejson.Glean[meta](m.params.get("_meta")); s.handshake.version == "" && own.Version != "" {
		return peer{own.Version, own.Capabilities}
	}
	return s.handshake
}

// routeFor has no room for a guess: a client ignores the other version's
// question, or takes it for the tool's result.
func (s *session) routeFor(m message) route {
	switch client := s.peerOf(m); {
	case !client.capabilities.showsForms():
		return byTerminal
	case client.version >= mcpwire.StatelessVersion:
		return byRetry
	}
	return byElicitation
}

func (s *session) askThroughGate(c *heldCall) {
	entry := c.entry
	entry.Findings = s.reasons(c.message.tool, entry)
	answer := s.Gate.Wait(c.wanted, entry, func(notice string) { s.announce(c, notice) })
	if cause := context.Cause(c.wanted); cause != nil && answer.State == journal.Cancelled {
		answer.Reason = cause.Error()
	}
	s.conclude(c, answer)
}

// reasons are the policy's findings, and the flag where it is why the call waits.
func (s *session) reasons(tool string, entry gate.Ruling) protocol.Findings {
	if !s.guards(tool) {
		return entry.Findings
	}
	return append(slices.Clip(entry.Findings), protocol.Finding{
		Code: "TOOL_GUARDED", Verdict: protocol.VerdictRequireApproval,
		Message: fmt.Sprintf("each call of %s on %s needs a person's approval", tool, s.Name),
		Safer:   "Leave the decision to that person.",
	})
}

// announce uses whatever the client may show, since few show a server's stderr.
func (s *session) announce(c *heldCall, notice string) {
	own := loosejson.Glean[meta](c.message.params.get("_meta"))
	if own.ProgressToken != nil {
		s.toClient.send(requestLine(nil, "notifications/progress", struct {
			Token    jsontext.Value `json:"progressToken"`
			Progress int            `json:"progress"`
			Message  string         `json:"message"`
		}{own.ProgressToken, 0, notice}))
	}
	// Without a handshake, logs go only to a request that asks for them.
	if s.peerOf(c.message).version < mcpwire.StatelessVersion || slices.Contains([]string{"debug", "info", "notice", "warning"}, own.LogLevel) {
		s.toClient.send(requestLine(nil, "notifications/message", struct {
			Level  string `json:"level"`
			Logger string `json:"logger"`
			Data   string `json:"data"`
		}{"warning", "metaharness", notice}))
	}
}

// conclude is the only way out for a held call, and Record has put "consumed" on
// disk before it forwards one.
func (s *session) conclude(c *heldCall, answer approval.Answer) {
	defer s.release(c)
	settled := s.Gate.Settle(c.entry, answer)
	answer = approval.Answer{State: settled.Approval.State, Reason: settled.Detail}
	refusal, r := s.Gate.Record(settled), c.request
	switch {
	case r == nil:
	case !answer.Approved():
		entry := c.entry
		entry.Findings = s.reasons(c.message.tool, entry)
		s.refuse(r, entry, settled.Approval, explain(answer))
	case refusal != "":
		s.answer(r, errorLine(r.id, blockedError(refusal, c.entry)))
	default:
		r.returned, r.approved = new(c.entry.Next(journal.Returned)), new(c.grant)
		s.forward(r, c.message.line)
	}
}

// explain tells the model why an approval did not come.
func explain(answer approval.Answer) string {
	why := answer.Refusal()
	switch answer.State {
	case journal.Refused:
		why = "The call was not run: " + answer.Reason + ". Send it anew to ask again."
	case journal.Cancelled:
		why = "This call needs a person's approval, and was not run: " + cmp.Or(answer.Reason, "the wait was cancelled") + "."
	}
	return "APPROVAL_" + strings.ToUpper(string(answer.State)) + ": " + why
}

func (s *session) refuse(r *request, entry gate.Ruling, receipt *journal.Receipt, why string) {
	if entry.Decision == journal.Ask {
		why += " " + entry.Findings.Deciding().Explain() // why the policy asked
	}
	s.answer(r, errorLine(r.id, rpcError{
		Code: codeBlocked, Message: gate.BlockedLead + why,
		Data: &blocked{Verdict: protocol.VerdictRequireApproval, Findings: entry.Findings, Approval: receipt},
	}))
}
