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

// turns sends messages one turn at a time.
type turns struct {
	turn    int
	turnID  string
	inTurn  bool
	begun   bool  // the handshake was accepted
	opening *note // sent, and its turn has not started

	queue    []note // for later turns
	steering []note // sent into the running turn, and not yet heard

	frame  *protocol.Frame // in force from the next turn
	digest *string         // of the frame in force

	interrupted bool // the running turn was told to stop
	finishing   bool // no more messages will come
	over        bool
}

// A note is a message for the model.
type note struct {
	text    string
	id      string // ours, which comes back when the model is given it
	steerID string // the command that waits to hear where this landed
	prompt  bool
	frame   *protocol.Frame // whose text leads it
}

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

func (s *session) Busy() bool { return !s.begun || s.inTurn || s.opening != nil }

func (s *session) Begin() adapter.Step {
	s.begun, s.finishing = true, s.finishing || !s.plan.Session
	if s.plan.Prompt != "" {
		s.send(note{text: s.plan.Prompt, prompt: true, frame: s.plan.Frame})
	} else if s.frame == nil {
		s.frame = s.plan.Frame
	}
	s.advance()
	return s.Take()
}

// advance starts the next turn, or ends the conversation, if the vendor is idle.
func (s *session) advance() {
	switch {
	case s.Busy() || s.over:
	case len(s.queue) > 0:
		next := s.queue[0]
		s.queue, next.frame, s.frame = s.queue[1:], s.frame, nil
		s.send(next)
	case s.finishing:
		if s.over, s.Step.Done = true, true; s.turn == 0 {
			s.Step.Refusal = wire.ErrNoMessage
		}
	}
}

func (s *session) send(n note) {
	s.opening = &n
	params := turnParams{Thread: s.threadID(), Input: []textInput{{"text", n.text}}, Schema: jsontext.Value(s.plan.OutputSchema)}
	if n.frame != nil {
		params.Input = slices.Insert(params.Input, 0, textInput{"text", n.frame.Text()})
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
	if !s.inTurn || s.interrupted {
		return
	}
	s.queue = slices.DeleteFunc(s.queue, func(n note) bool {
		if n.steerID == "" || n.id != "" {
			return false
		}
		n.id = "steer-" + strconv.Itoa(s.sent)
		s.steering = append(s.steering, n)
		// One that fails is never heard, and so starts the next turn.
		s.call("turn/steer", turnParams{Thread: s.threadID(), Expected: s.turnID, Message: n.id, Input: []textInput{{"text", n.text}}}, func(jsontext.Value, string) {})
		return true
	})
}

func (s *session) heard(id string) {
	if i := slices.IndexFunc(s.steering, func(n note) bool { return n.id == id }); i >= 0 {
		s.landed(s.steering[i], protocol.ThisTurn)
		s.steering = slices.Delete(s.steering, i, i+1)
	}
}

func (s *session) landed(n note, at protocol.Landing) {
	if !n.prompt {
		s.Emit(&protocol.Injection{Text: n.text, Origin: "embedder"})
	}
	if n.steerID != "" {
		s.Emit(protocol.Accept(n.steerID, at))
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
	if !ours || s.inTurn {
		return false
	}
	if s.turn++; s.turn == 1 {
		s.announce()
	}
	opening := wire.Value(s.opening)
	if opening.frame != nil {
		s.digest = &opening.frame.Digest
	}
	s.turnID, s.inTurn, s.answer, s.evidence.Ending = record.Turn.ID, true, nil, nil
	s.Emit(&protocol.TurnStarted{Turn: s.turn, FrameDigest: s.digest})
	if opening.frame != nil {
		s.Emit(&protocol.Injection{Text: opening.frame.Text(), Origin: "frame"})
	}
	if s.opening != nil {
		s.opening = nil
		s.landed(opening, protocol.NextTurn)
	}
	if s.sendSteers(); s.interrupted && !s.over {
		s.interrupt() // it was asked for before there was a turn to stop
	}
	return true
}

func (s *session) turnCompleted(params jsontext.Value) bool {
	record, ours := s.readTurn(params)
	if !ours || !s.inTurn {
		return false
	}
	s.closeCalls()
	ending := s.sum(record)
	if s.evidence.Ending = ending; ending != nil && !s.Replaying && s.plan.Session && !s.interrupted && !s.over && ending.Reason != protocol.Completed {
		s.Warn("TURN_UNFINISHED", "%s", ending.Detail)
	}
	if s.interrupted && !s.over {
		s.killCommands() // one may have started just as the turn was stopped
	}
	s.Emit(&protocol.TurnEnded{Turn: s.turn, StopReason: record.Turn.Status})
	s.queue, s.steering, s.inTurn, s.interrupted = slices.Concat(s.steering, s.queue), nil, false, false
	s.advance()
	return true
}

func (s *session) interrupt() {
	s.call("turn/interrupt", turnParams{Thread: s.threadID(), Turn: s.turnID}, func(jsontext.Value, string) {})
	s.killCommands()
}

// killCommands is needed because an interrupt leaves a running command alive (live: codex/interrupt).
func (s *session) killCommands() {
	s.call("thread/backgroundTerminals/clean", turnParams{Thread: s.threadID()}, func(_ jsontext.Value, failure string) {
		if failure != "" && !s.over {
			s.Abort(protocol.Errored, "the vendor did not stop the turn's commands: "+failure)
		}
	})
}

func (s *session) Command(cmd protocol.Command) adapter.Step {
	if s.over {
		s.Emit(protocol.Refuse(cmd.ID, protocol.TooLate, "the run is ending"))
		return s.Take()
	}
	switch command := cmd.Payload.(type) {
	case *protocol.Interrupt:
		s.interruptTurn(cmd.ID)
	case *protocol.MessageInject:
		s.queue = append(s.queue, note{text: command.Text})
		s.Emit(protocol.Accept(cmd.ID, protocol.NextTurn))
	case *protocol.Steer:
		s.queue = append(s.queue, note{text: command.Text, steerID: cmd.ID})
		s.sendSteers()
	case *protocol.FrameSet:
		s.frame = command.Frame
		s.Emit(protocol.Accept(cmd.ID, protocol.NextTurn))
	default:
		s.Emit(protocol.Refuse(cmd.ID, protocol.UnsupportedControl, cmd.Payload.CommandName()+" is not a command of the session"))
	}
	s.advance()
	return s.Take()
}

func (s *session) interruptTurn(commandID string) {
	if pending := s.opening != nil || !s.begun && (s.plan.Prompt != "" || len(s.queue) > 0); !s.inTurn && !pending {
		s.Emit(protocol.Refuse(commandID, protocol.TooLate, "no turn is running"))
		return
	}
	if s.inTurn && !s.interrupted {
		s.interrupt()
	}
	s.interrupted = true
	s.Emit(protocol.Accept(commandID, protocol.ThisTurn))
}

func (s *session) Finish() adapter.Step {
	s.finishing = true
	s.advance()
	return s.Take()
}

func (s *session) Stop() adapter.Step {
	if s.inTurn && !s.over {
		s.interrupt()
	}
	s.over, s.Step.Done = true, true
	return s.Take()
}

func (s *session) closeTurns() {
	waiting := slices.Concat(s.steering, s.queue)
	if s.opening != nil {
		waiting = append(waiting, *s.opening)
	}
	if s.inTurn || len(waiting) > 0 {
		s.evidence.Ending = nil // an earlier turn's result is not this run's
	}
	for _, n := range waiting {
		if n.steerID != "" {
			s.Emit(protocol.Refuse(n.steerID, protocol.TooLate, "the run ended before the model was given it"))
		}
	}
}
