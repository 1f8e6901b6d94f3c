package codex

import (
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

type turnParams struct {
	Thread   string         `json:"threadId"`
	Turn     string         `json:"turnId,omitzero"`
	Expected string         `json:"expectedTurnId,omitzero"`
	Message  string         `json:"clientUserMessageId,omitzero"`
	Input    []input        `json:"input,omitzero"`
	Schema   jsontext.Value `json:"outputSchema,omitzero"`
}

func (s *session) threadID() string { return optional.Value(s.thread.Thread.ID) }

func (s *session) send(m *wire.Message) {
	params := turnParams{Thread: s.threadID(), Input: s.inputOf(*m)}
	if schema := s.plan.OutputSchema; isStrict(schema) {
		params.Schema = jsontext.Value(schema)
	} else if schema != nil {
		params.Input = append(params.Input, s.asText(schemaAsText(schema))...)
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
		params := turnParams{Thread: s.threadID(), Expected: s.turnID, Message: m.ID, Input: s.inputOf(m)}
		s.call("turn/steer", params, func(jsontext.Value, string) {})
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
	Turn struct {
		ID       string     `json:"id"`
		Status   *string    `json:"status"`
		Error    *turnError `json:"error"`
		Duration *int64     `json:"durationMs"`
	} `json:"turn"`
}

func readTurn(params jsontext.Value) (record turnRecord, readable bool) {
	readable = decode(params, &record)
	return record, readable && record.Turn.ID != ""
}

func (s *session) turnStarted(params jsontext.Value) bool {
	record, readable := readTurn(params)
	delete(s.standIns, s.speaker)
	switch {
	case readable && s.speaker != nil:
		s.subagentStarted(s.speaker, record.Turn.ID)
		return true
	case !readable || s.InTurn:
		return false
	}
	if s.Turn == 0 {
		s.announce()
	}
	s.turnID, s.answer = record.Turn.ID, nil
	if s.Opening != nil {
		s.replies = 0 // the turns that a goal brings on count toward their message's limit
	}
	s.EnterTurn()
	s.limitReplies()
	s.sendSteers()
	return true
}

func (s *session) turnCompleted(params jsontext.Value) bool {
	record, readable := readTurn(params)
	switch {
	case readable && s.speaker != nil:
		s.subagentEnded(s.speaker)
		return true
	case !readable || !s.InTurn:
		return false
	}
	s.closeCalls(nil)
	ending := s.sum(record)
	s.Seen.Ending = ending
	unfinished := ending != nil && ending.Reason != protocol.Completed && ending.Reason != protocol.SteerHalt
	if unfinished && !s.Replaying && s.plan.Session && !s.Over {
		s.Warn("TURN_UNFINISHED", "%s", ending.Detail)
	}
	if s.Interrupted && !s.Over {
		s.killCommands(s.threadID()) // one may have started just as the turn was stopped
	}
	s.LeaveTurn(record.Turn.Status, ending, s.ended)
	s.Queue, s.Steering, s.InTurn, s.Interrupted = slices.Concat(s.Steering, s.Queue), nil, false, false
	s.outOfReplies, s.compacting = false, false
	clear(s.unanswered)
	s.Advance()
	return true
}

// interrupt stops the running turn, and all the work in the background.
func (s *session) interrupt() {
	s.stopThread(s.threadID(), s.turnID)
	s.stopSubagents()
	clear(s.commands)
}

// stopThread takes an empty turn for a thread that is idle.
func (s *session) stopThread(thread, turn string) {
	if turn != "" {
		s.call("turn/interrupt", turnParams{Thread: thread, Turn: turn}, func(jsontext.Value, string) {})
	}
	s.killCommands(thread)
}

// killCommands is needed because an interrupt leaves a running command alive (live: codex/interrupt).
func (s *session) killCommands(thread string) {
	s.call("thread/backgroundTerminals/clean", turnParams{Thread: thread}, func(_ jsontext.Value, failure string) {
		// A subagent's thread may have been closed, and its commands with it.
		if failure != "" && !s.Over && thread == s.threadID() {
			s.Abort(protocol.Errored, protocol.CauseError, "the vendor did not stop the turn's commands: "+failure)
		}
	})
}

func (s *session) Stop() adapter.Step {
	switch {
	case s.Over:
	case s.InTurn:
		s.interrupt()
	default:
		s.stopSubagents()
	}
	s.Over, s.Step.Done = true, true
	return s.Take()
}
