package codex

import (
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/protocol"
)

type textInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type turnParams struct {
	Thread   string         `json:"threadId"`
	Turn     string         `json:"turnId,omitzero"`
	Expected string         `json:"expectedTurnId,omitzero"`
	Message  string         `json:"clientUserMessageId,omitzero"`
	Input    []textInput    `json:"input,omitzero"`
	Schema   jsontext.Value `json:"outputSchema,omitzero"`
}

func (s *session) threadID() string { return wire.Value(s.thread.Thread.ID) }

func (s *session) send(m *wire.Message) {
	params := turnParams{Thread: s.threadID(), Input: []textInput{{"text", m.Text}}, Schema: jsontext.Value(s.plan.OutputSchema)}
	if m.Frame != nil {
		params.Input = slices.Insert(params.Input, 0, textInput{"text", m.Frame.Text()})
	}
	s.call("turn/start", params, func(_ jsontext.Value, failure string) {
		if failure != "" {
			s.Step.Refusal = errors.New("the vendor did not start the turn: " + failure)
		}
	})
}

// sendSteers passes on the steers that wait. The vendor gives one to the model with
// its next request, and makes one more if the turn would end (live: codex/session).
func (s *session) sendSteers() {
	if !s.InTurn || s.Interrupted {
		return
	}
	s.Queue = slices.DeleteFunc(s.Queue, func(m wire.Message) bool {
		if m.SteerID == "" || m.ID != "" {
			return false
		}
		m.ID = "steer-" + strconv.Itoa(s.sent)
		s.Steering = append(s.Steering, m)
		// One that fails is never heard, and so starts the next turn.
		s.call("turn/steer", turnParams{Thread: s.threadID(), Expected: s.turnID, Message: m.ID, Input: []textInput{{"text", m.Text}}}, func(jsontext.Value, string) {})
		return true
	})
}

func (s *session) heard(id string) {
	if i := slices.IndexFunc(s.Steering, func(m wire.Message) bool { return m.ID == id }); i >= 0 {
		s.Landed(s.Steering[i], protocol.ThisTurn)
		s.Steering = slices.Delete(s.Steering, i, i+1)
	}
}

type turnRecord struct {
	Thread string `json:"threadId"`
	Turn   struct {
		ID       string     `json:"id"`
		Status   *string    `json:"status"`
		Error    *turnError `json:"error"`
		Duration *int64     `json:"durationMs"`
	} `json:"turn"`
}

// readTurn says no to another thread's, which only a recording has.
func (s *session) readTurn(params jsontext.Value) (record turnRecord, ours bool) {
	readable := decode(params, &record)
	return record, readable && record.Turn.ID != "" && (record.Thread == s.threadID() || s.thread.Thread.ID == nil && s.Replaying)
}

func (s *session) turnStarted(params jsontext.Value) bool {
	record, ours := s.readTurn(params)
	if !ours || s.InTurn {
		return false
	}
	if s.Turn == 0 {
		s.announce()
	}
	s.turnID, s.answer = record.Turn.ID, nil
	s.EnterTurn(&s.evidence)
	s.sendSteers()
	return true
}

func (s *session) turnCompleted(params jsontext.Value) bool {
	record, ours := s.readTurn(params)
	if !ours || !s.InTurn {
		return false
	}
	s.closeCalls()
	ending := s.sum(record)
	if s.evidence.Ending = ending; ending != nil && !s.Replaying && s.plan.Session && !s.Interrupted && !s.Over && ending.Reason != protocol.Completed {
		s.Warn("TURN_UNFINISHED", "%s", ending.Detail)
	}
	if s.Interrupted && !s.Over {
		s.killCommands() // one may have started just as the turn was stopped
	}
	s.LeaveTurn(record.Turn.Status, ending, s.ended)
	s.Queue, s.Steering, s.InTurn, s.Interrupted = slices.Concat(s.Steering, s.Queue), nil, false, false
	s.Advance()
	return true
}

func (s *session) interrupt() {
	s.call("turn/interrupt", turnParams{Thread: s.threadID(), Turn: s.turnID}, func(jsontext.Value, string) {})
	s.killCommands()
}

// killCommands is needed because an interrupt leaves a running command alive (live: codex/interrupt).
func (s *session) killCommands() {
	s.call("thread/backgroundTerminals/clean", turnParams{Thread: s.threadID()}, func(_ jsontext.Value, failure string) {
		if failure != "" && !s.Over {
			s.Abort(protocol.Errored, protocol.CauseError, "the vendor did not stop the turn's commands: "+failure)
		}
	})
}

func (s *session) Stop() adapter.Step {
	if s.InTurn && !s.Over {
		s.interrupt()
	}
	s.Over, s.Step.Done = true, true
	return s.Take()
}
