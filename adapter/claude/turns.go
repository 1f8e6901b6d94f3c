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

// turns is what this vendor adds to [wire.Turns].
type turns struct {
	sent       int    // numbers what we send
	takenUp    string // the id of the last message that the vendor began on
	unprompted bool   // the vendor began the last turn itself
	frameText  string // in force, and not yet told to the model
}

type userMessage struct {
	Type        string      `json:"type"`
	UUID        string      `json:"uuid"`
	Priority    string      `json:"priority,omitzero"`
	ShouldQuery *bool       `json:"shouldQuery,omitzero"`
	Message     messageBody `json:"message"`
}

// afterAllElse is the priority of a message that must not join a running turn.
const afterAllElse = "later"

type messageBody struct {
	Role    string         `json:"role"`
	Content []contentBlock `json:"content"`
}

type contentBlock struct {
	Type   string       `json:"type"`
	Text   string       `json:"text,omitzero"`
	Source *imageSource `json:"source,omitzero"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (s *session) send(m *wire.Message) {
	var content []contentBlock
	if m.Frame != nil {
		content = append(content, contentBlock{Type: "text", Text: m.Frame.Text()})
	}
	for _, image := range m.Images {
		content = append(content, contentBlock{Type: "image", Source: &imageSource{"base64", image.MediaType, image.Data}})
	}
	content = append(content, contentBlock{Type: "text", Text: m.Text}, contentBlock{Type: "text", Text: closingBlock})
	m.ID = s.newMessageID()
	message := userMessage{Type: "user", UUID: m.ID, Message: messageBody{"user", content}}
	if s.plan.Stock && m == s.Opening {
		message.Priority = afterAllElse // the vendor may just have begun a turn of its own
	}
	s.Write(message)
}

// newMessageID is a uuid. The vendor skips one that it has seen, in a resumed session too.
func (s *session) newMessageID() string {
	s.sent++
	id := sha256.Sum256([]byte(s.plan.Run + "/" + strconv.Itoa(s.sent)))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

// sendSteers passes on waiting steers while a tool result is still to come.
// Sent at any other time, one would start a turn that we did not open.
func (s *session) sendSteers() {
	if len(s.Queue) == 0 || !s.InTurn || s.Interrupted || len(s.calls) == 0 {
		return
	}
	s.Queue = slices.DeleteFunc(s.Queue, func(m wire.Message) bool {
		if m.SteerID != "" {
			s.send(&m)
			s.Steering = append(s.Steering, m)
		}
		return m.SteerID != ""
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
	switch {
	case record.State == "started":
		s.takenUp = record.UUID
	case record.State != "queued" && record.UUID == s.barrier && !s.Replaying:
		s.barrier = ""
		s.Advance()
	}
	i := slices.IndexFunc(s.Steering, func(m wire.Message) bool { return m.ID == record.UUID })
	if i < 0 || record.State == "queued" {
		return true
	}
	steer := s.Steering[i]
	s.Steering = slices.Delete(s.Steering, i, i+1)
	switch {
	case record.State != "started":
		s.Queue = slices.Insert(s.Queue, 0, steer)
		s.Advance()
	case s.InTurn:
		s.Landed(steer, protocol.ThisTurn)
	case s.Opening == nil:
		s.Opening = &steer // it missed the last tool result
	default:
		s.Landed(steer, protocol.NextTurn)
	}
	return true
}

func (s *session) startTurn() {
	if m := s.Opening; m != nil && m.SteerID != "" && m.Frame == nil && s.NextFrame != nil {
		// The vendor opened this turn with a steer, so the frame's text goes
		// with the first decision instead.
		m.Frame, s.NextFrame, s.frameText = s.NextFrame, nil, s.NextFrame.Text()
	}
	s.failure, s.unprompted = "", s.Opening == nil && !s.Replaying
	s.EnterTurn()
}

func (s *session) overdueFrameText() string {
	text := s.frameText
	s.frameText = ""
	return text
}

func (s *session) endTurn(stopReason *string) {
	if s.InTurn {
		s.LeaveTurn(stopReason, s.Seen.Ending, s.ended)
	}
	if !s.InTurn || !s.unprompted { // or our message still waits behind this turn
		if s.Opening != nil && s.Opening.SteerID != "" {
			s.Emit(protocol.Refuse(s.Opening.SteerID, protocol.TooLate, "the vendor ended the turn before it started"))
		}
		s.Opening = nil
	}
	s.InTurn, s.Interrupted = false, false
	s.Advance()
}

func (s *session) interrupt() {
	s.sent++
	s.request(interruptID+"-"+strconv.Itoa(s.sent), ourRequest{Subtype: "interrupt", CancelQueued: s.Over})
}

func (s *session) Stop() adapter.Step {
	running := s.Begun && s.Busy() && !s.Over
	s.Over, s.Step.Done = true, true
	if running {
		s.interrupt() // the vendor answers with a result, and so with its totals
	}
	return s.Take()
}
