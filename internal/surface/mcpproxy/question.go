package mcpproxy

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
	"github.com/metaharness/metaharness/protocol"
)

// A question is a dialog that the client was asked to show. Its token is the id
// of our request, or our requestState. It outlives its call, so that a late or
// second answer is recorded against the right approval.
type question struct {
	route    route
	approval string
	about    journal.Entry
	deadline time.Time // by the wall clock, which also runs while a laptop sleeps
	call     *heldCall // nil once it has been claimed
	expired  bool      // by then
	stop     func()
}

type inputRequiredResult struct {
	ResultType    string `json:"resultType"`
	InputRequests struct {
		Approval struct {
			Method string `json:"method"`
			Params dialog `json:"params"`
		} `json:"metaharness_approval"`
	} `json:"inputRequests"`
	RequestState string `json:"requestState"`
}

type inputResponses struct {
	Approval jsontext.Value `json:"metaharness_approval"`
}

func (s *session) askClient(c *heldCall, way route, d dialog) {
	token, r := s.mark+rand.Text(), c.request
	deadline := time.Now().Add(s.Gate.ApprovalTimeout)
	waiting, stop := context.WithDeadline(c.wanted, deadline)
	q := &question{route: way, approval: c.id, about: c.entry.Next(journal.Approval), deadline: deadline.Round(0), call: c, stop: stop}
	s.mu.Lock()
	s.questions[token] = q
	s.mu.Unlock()
	if way == byElicitation {
		s.toClient.send(requestLine(loosejson.Quote(token), mcpwire.Elicit, d))
	} else {
		result := inputRequiredResult{ResultType: inputRequired, RequestState: token}
		result.InputRequests.Approval.Method, result.InputRequests.Approval.Params = mcpwire.Elicit, d
		c.request = nil
		s.answer(r, resultLine(r.id, result))
	}
	context.AfterFunc(waiting, func() { s.giveUp(token, way, context.Cause(waiting)) })
}

// claim hands a question's call to the first who asks, which makes an approval single-use.
func (s *session) claim(token string, way route) (q *question, c *heldCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q = s.questions[token]; q != nil && q.route == way && q.call != nil {
		c = q.call
		q.stop()
		q.call, q.stop, q.expired = nil, nil, time.Now().After(q.deadline)
	}
	return q, c
}

func (s *session) giveUp(token string, way route, cause error) {
	_, c := s.claim(token, way)
	if c == nil {
		return
	}
	answer := approval.Answer{State: journal.Cancelled, Reason: cause.Error()}
	if errors.Is(cause, context.DeadlineExceeded) {
		answer = approval.Answer{State: journal.Expired}
	}
	if way == byElicitation {
		s.toClient.send(requestLine(nil, mcpwire.Cancelled, cancelledParams{loosejson.Quote(token), "the approval is " + string(answer.State)}))
	}
	s.conclude(c, answer)
}

// answerIn reads the dialog's result, unless it comes too late to count.
func (q *question) answerIn(c *heldCall, result jsontext.Value) approval.Answer {
	if cause := context.Cause(c.wanted); cause != nil {
		return approval.Answer{State: journal.Cancelled, Reason: cause.Error()}
	}
	if q.expired {
		return approval.Answer{State: journal.Expired}
	}
	answer := readAnswer(result)
	answer.By = string(q.route)
	return answer
}

// stale says why an answer found no call.
func (q *question) stale() string {
	switch {
	case q == nil:
		return "no such approval was asked for"
	case q.expired:
		return "its approval has expired"
	}
	return "its approval has been used or withdrawn"
}

// dialogAnswered takes the client's answer to our elicitation/create.
func (s *session) dialogAnswered(m message) {
	switch q, c := s.claim(loosejson.Unquote(m.id), byElicitation); {
	case q == nil:
	case c == nil:
		entry := q.about
		entry.Approval, entry.Detail = &journal.Receipt{ID: q.approval, State: journal.Refused}, q.stale()
		s.Gate.Note(entry)
	case m.members.get("error").Kind() == '{' && !q.expired: // the client can't ask after all
		s.request(c, byTerminal) // the first request is on record, and the decision will have to be
		go s.askThroughGate(c)
	default:
		s.conclude(c, q.answerIn(c, m.members.get("result")))
	}
}

// retried takes a call that comes back with our requestState.
func (s *session) retried(m message, r *request, entry gate.Ruling) {
	q, c := s.claim(loosejson.Unquote(m.params.get("requestState")), byRetry)
	if c == nil {
		receipt := &journal.Receipt{State: journal.Refused}
		if q != nil {
			receipt.ID = q.approval
		}
		entry.Decision, entry.DecidedBy, entry.By, entry.Approval, entry.Detail = journal.Deny, protocol.ByAdapter, "", receipt, q.stale()
		s.Gate.Record(entry)
		entry.Findings = s.reasons(m.tool, entry)
		answer := approval.Answer{State: journal.Refused, Reason: entry.Detail}
		if q != nil && q.expired {
			answer.State = journal.Expired
		}
		s.refuse(r, entry, &journal.Receipt{ID: receipt.ID, State: answer.State}, explain(answer))
		return
	}
	answer := q.answerIn(c, loosejson.Glean[inputResponses](m.params.get("inputResponses")).Approval)
	if fingerprintOf(m) != c.call {
		answer = approval.Answer{State: journal.Refused, Reason: "its tool or arguments are not those that were shown"}
	}
	// The server gets the retry without our round in it.
	params := m.params.with("requestState", c.message.params.get("requestState")).with("inputResponses", c.message.params.get("inputResponses"))
	m.line = append(m.members.with("params", params.encode()).encode(), '\n')
	c.message, c.request = m, r
	s.conclude(c, answer)
}
