package claude

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/protocol"
)

// closingBlock ends every message. The vendor looks for @path and /command in
// the last block alone, so the text before it stays text (live: isolation/prompt-is-text).
const closingBlock = "(end of message)"

// turns sends messages one turn at a time, so that each is known to have
// started a turn or joined one.
type turns struct {
	turn    int
	inTurn  bool // between an init and its result
	begun   bool // the handshake was accepted
	sent    int  // numbers what we send
	opening *message

	queue    []message // for later turns
	steering []message // sent into the running turn, and not yet taken up

	frame     *protocol.Frame // in force from the next turn
	frameText string          // in force, and not yet told to the model
	digest    *string         // of the frame in force

	interrupted bool // the running turn was told to stop
	finishing   bool // no more messages will come
	over        bool
}

type message struct {
	text    string
	uuid    string
	steerID string // the command that waits to hear where this landed
	prompt  bool
	frame   *protocol.Frame // whose text leads this message
}

func (s *session) Busy() bool {
	return !s.begun || s.inTurn || s.opening != nil || len(s.steering) > 0
}

func (s *session) Begin() adapter.Step {
	s.begun = true
	s.finishing = s.finishing || !s.plan.Session
	if s.plan.Prompt != "" {
		s.opening = new(s.send(message{text: s.plan.Prompt, prompt: true, frame: s.plan.Frame}))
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
		s.queue = s.queue[1:]
		next.frame, s.frame = s.frame, nil
		s.opening = new(s.send(next))
	case s.finishing:
		if s.over, s.Step.Done = true, true; s.sent == 0 {
			s.Step.Refusal = wire.ErrNoMessage
		}
	}
}

func (s *session) send(m message) message {
	type textBlock struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	type body struct {
		Role    string      `json:"role"`
		Content []textBlock `json:"content"`
	}
	content := []textBlock{{"text", m.text}, {"text", closingBlock}}
	if m.frame != nil {
		content = slices.Insert(content, 0, textBlock{"text", m.frame.Text()})
	}
	// The vendor skips a uuid that it has seen, in a resumed session too.
	s.sent++
	id := sha256.Sum256([]byte(s.plan.Run + "/" + strconv.Itoa(s.sent)))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	m.uuid = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
	s.Write(struct {
		Type    string `json:"type"`
		UUID    string `json:"uuid"`
		Message body   `json:"message"`
	}{"user", m.uuid, body{"user", content}})
	return m
}

// sendSteers passes on waiting steers while a tool result is still to come.
// Sent at any other time, one would start a turn that we did not open.
func (s *session) sendSteers() {
	if len(s.queue) == 0 || !s.inTurn || s.interrupted || len(s.calls) == 0 {
		return
	}
	s.queue = slices.DeleteFunc(s.queue, func(m message) bool {
		if m.steerID != "" {
			s.steering = append(s.steering, s.send(m))
		}
		return m.steerID != ""
	})
}

func (s *session) lifecycle(line []byte) bool {
	var record struct {
		UUID  string `json:"command_uuid"`
		State string `json:"state"`
	}
	if !decode(line, &record) {
		return false
	}
	i := slices.IndexFunc(s.steering, func(m message) bool { return m.uuid == record.UUID })
	if i < 0 || record.State == "queued" {
		return true
	}
	steer := s.steering[i]
	s.steering = slices.Delete(s.steering, i, i+1)
	switch {
	case record.State != "started":
		s.queue = slices.Insert(s.queue, 0, steer)
		s.advance()
	case s.inTurn:
		s.landed(steer, protocol.ThisTurn)
	case s.opening == nil:
		s.opening = &steer // it missed the last tool result
	default:
		s.landed(steer, protocol.NextTurn)
	}
	return true
}

func (s *session) landed(m message, at protocol.Landing) {
	if !m.prompt {
		s.Emit(&protocol.Injection{Text: m.text, Origin: "embedder"})
	}
	if m.steerID != "" {
		s.Emit(protocol.Accept(m.steerID, at))
	}
}

func (s *session) startTurn() {
	opening := wire.Value(s.opening)
	frame := opening.frame
	if opening.steerID != "" && frame == nil && s.frame != nil {
		// The vendor opened this turn with a steer, so the frame's text goes
		// with the first decision instead.
		frame, s.frame, s.frameText = s.frame, nil, s.frame.Text()
	}
	if frame != nil {
		s.digest = &frame.Digest
	}
	s.turn++
	s.inTurn, s.evidence.Ending = true, nil
	s.Emit(&protocol.TurnStarted{Turn: s.turn, FrameDigest: s.digest})
	if frame != nil {
		s.Emit(&protocol.Injection{Text: frame.Text(), Origin: "frame"})
	}
	if s.opening != nil {
		s.opening = nil
		s.landed(opening, protocol.NextTurn)
	}
	if s.interrupted && !s.over {
		s.interrupt() // it was asked for before there was a turn to stop
	}
}

func (s *session) overdueFrameText() string {
	text := s.frameText
	s.frameText = ""
	return text
}

func (s *session) endTurn(stopReason *string) {
	if s.inTurn {
		s.Emit(&protocol.TurnEnded{Turn: s.turn, StopReason: stopReason})
	}
	if s.opening != nil && s.opening.steerID != "" {
		s.Emit(protocol.Refuse(s.opening.steerID, protocol.TooLate, "the vendor ended the turn before it started"))
	}
	s.inTurn, s.opening, s.interrupted = false, nil, false
	s.advance()
}

func (s *session) interrupt() {
	s.sent++
	s.request(interruptID+"-"+strconv.Itoa(s.sent), ourRequest{Subtype: "interrupt", CancelQueued: s.over})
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
		s.queue = append(s.queue, message{text: command.Text})
		s.Emit(protocol.Accept(cmd.ID, protocol.NextTurn))
	case *protocol.Steer:
		s.queue = append(s.queue, message{text: command.Text, steerID: cmd.ID})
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
	pending := s.opening != nil || !s.begun && (s.plan.Prompt != "" || len(s.queue) > 0)
	if !s.inTurn && !pending {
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
	running := s.begun && s.Busy() && !s.over
	s.over, s.Step.Done = true, true
	if running {
		s.interrupt() // the vendor answers with a result, and so with its totals
	}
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
	for _, m := range waiting {
		if m.steerID != "" {
			s.Emit(protocol.Refuse(m.steerID, protocol.TooLate, "the run ended before the model was given it"))
		}
	}
}
