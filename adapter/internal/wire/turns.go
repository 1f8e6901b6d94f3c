package wire

import (
	"errors"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

var errNoMessage = errors.New("the session's input ended before any message; give a prompt, or send message.inject")

// A Message is text for the model.
type Message struct {
	Text    string
	Images  []protocol.Image
	ID      string          // on the vendor's wire, once it has one
	SteerID string          // the command that waits to hear where this landed
	Frame   *protocol.Frame // whose text leads it
	prompt  bool
}

// A Carrier is one vendor's way to act on a conversation.
type Carrier struct {
	Send       func(*Message) // so that it starts a turn
	SendSteers func()         // those of the queue that the running turn can take
	Interrupt  func()
	// Lingers, if it is set, is asked before an idle conversation is ended. It reports
	// whether background work may still start a turn; the session then calls Advance again.
	Lingers func() bool
}

// Turns sends messages one turn at a time, so that each is known to have
// started a turn or joined one. It is the steering half of an [adapter.Session].
type Turns struct {
	Steps

	Turn        int
	InTurn      bool
	Interrupted bool // the running turn was told to stop
	Begun       bool // the handshake was accepted
	Over        bool

	Opening   *Message        // sent, and its turn has not started
	Queue     []Message       // for later turns
	Steering  []Message       // sent into the running turn, and not yet taken up
	NextFrame *protocol.Frame // in force from the next turn

	plan      *adapter.LaunchPlan
	carrier   Carrier
	digest    *string               // of the frame in force
	spent     protocol.SessionEnded // the totals at the end of the last turn
	opened    bool                  // some message was sent
	finishing bool                  // no more will come
}

// NewTurns takes a nil plan for a replay.
func NewTurns(plan *adapter.LaunchPlan, carrier Carrier) Turns {
	t := Turns{Steps: Steps{Replaying: plan == nil}, plan: plan, carrier: carrier}
	t.gatesAre(protocol.Unknown, "the vendor did not answer the handshake")
	return t
}

// Busy implements [adapter.Session].
func (t *Turns) Busy() bool {
	return !t.Begun || t.InTurn || t.Opening != nil || len(t.Steering) > 0
}

// Begin implements [adapter.Session].
func (t *Turns) Begin() adapter.Step {
	t.Begun, t.finishing = true, t.finishing || !t.plan.Session
	if t.plan.Prompt != "" {
		t.open(Message{Text: t.plan.Prompt, Images: t.plan.Images, Frame: t.plan.Frame, prompt: true})
	} else if t.NextFrame == nil {
		t.NextFrame = t.plan.Frame
	}
	t.Advance()
	return t.Take()
}

// Command implements [adapter.Session].
func (t *Turns) Command(cmd protocol.Command) adapter.Step {
	if t.Over {
		t.Emit(protocol.Refuse(cmd.ID, protocol.TooLate, "the run is ending"))
		return t.Take()
	}
	switch command := cmd.Payload.(type) {
	case *protocol.Interrupt:
		t.interrupt(cmd.ID)
	case *protocol.MessageInject:
		t.Queue = append(t.Queue, Message{Text: command.Text, Images: optional.Value(command.Images)})
		t.Emit(protocol.Accept(cmd.ID, protocol.NextTurn))
	case *protocol.Steer:
		t.Queue = append(t.Queue, Message{Text: command.Text, Images: optional.Value(command.Images), SteerID: cmd.ID})
		t.carrier.SendSteers()
	case *protocol.FrameSet:
		t.NextFrame = command.Frame
		t.Emit(protocol.Accept(cmd.ID, protocol.NextTurn))
	default:
		t.Emit(protocol.Refuse(cmd.ID, protocol.UnsupportedControl, cmd.Payload.CommandName()+" is not a command of the session"))
	}
	t.Advance()
	return t.Take()
}

// Finish implements [adapter.Session].
func (t *Turns) Finish() adapter.Step {
	t.finishing = true
	t.Advance()
	return t.Take()
}

// Advance starts the next turn, or ends the conversation, if the vendor is idle.
func (t *Turns) Advance() {
	switch {
	case t.Busy() || t.Over:
	case len(t.Queue) > 0:
		next := t.Queue[0]
		t.Queue, next.Frame, t.NextFrame = t.Queue[1:], t.NextFrame, nil
		t.open(next)
	case !t.finishing:
	case t.carrier.Lingers != nil && t.carrier.Lingers():
	default:
		t.Over, t.Step.Done = true, true
		if !t.opened {
			t.Step.Refusal = errNoMessage
		}
	}
}

func (t *Turns) open(m Message) {
	t.Opening, t.opened = &m, true
	t.carrier.Send(t.Opening)
}

func (t *Turns) interrupt(commandID string) {
	pending := t.Opening != nil || !t.Begun && (t.plan.Prompt != "" || len(t.Queue) > 0)
	if !t.InTurn && !pending {
		t.Emit(protocol.Refuse(commandID, protocol.TooLate, "no turn is running"))
		return
	}
	if t.InTurn && !t.Interrupted {
		t.carrier.Interrupt()
	}
	t.Interrupted = true
	t.Emit(protocol.Accept(commandID, protocol.ThisTurn))
}

// EnterTurn notes that the vendor has started a turn, with the opening message if there is one.
func (t *Turns) EnterTurn() {
	opening := optional.Value(t.Opening)
	if opening.Frame != nil {
		t.digest = &opening.Frame.Digest
	}
	t.Turn++
	t.InTurn, t.Seen.Ending = true, nil
	t.Emit(&protocol.TurnStarted{Turn: t.Turn, FrameDigest: t.digest, Unprompted: t.Opening == nil && !t.Replaying})
	if opening.Frame != nil {
		t.Emit(&protocol.Injection{Text: opening.Frame.Text(), Origin: "frame"})
	}
	if t.Opening != nil {
		t.Opening = nil
		t.Landed(opening, protocol.NextTurn)
	}
	if t.Interrupted && !t.Over {
		t.carrier.Interrupt() // it was asked for before there was a turn to stop
	}
}

// LeaveTurn reports a turn's end, with its own share of the session's totals so far.
func (t *Turns) LeaveTurn(stopReason *string, ending *adapter.Ending, totals *protocol.SessionEnded) {
	ended := &protocol.TurnEnded{Turn: t.Turn, StopReason: stopReason, Cause: ending.Why(), FinalAnswer: totals.FinalAnswer}
	ended.CostUSD = minus(totals.TotalCostUSD, t.spent.TotalCostUSD)
	if now, before := totals.Usage, optional.Value(t.spent.Usage); now != nil {
		ended.Usage = &protocol.Tokens{
			InputTokens:              minus(now.InputTokens, before.InputTokens),
			OutputTokens:             minus(now.OutputTokens, before.OutputTokens),
			CacheReadInputTokens:     minus(now.CacheReadInputTokens, before.CacheReadInputTokens),
			CacheCreationInputTokens: minus(now.CacheCreationInputTokens, before.CacheCreationInputTokens),
			ThinkingTokens:           minus(now.ThinkingTokens, before.ThinkingTokens),
			ServiceTier:              now.ServiceTier,
		}
	}
	t.spent = *totals
	t.Emit(ended)
}

// AddTokens sums what either has reported, and names no service tier.
func AddTokens(a, b protocol.Tokens) protocol.Tokens {
	return protocol.Tokens{
		InputTokens:              optional.SumReported(a.InputTokens, b.InputTokens),
		OutputTokens:             optional.SumReported(a.OutputTokens, b.OutputTokens),
		CacheReadInputTokens:     optional.SumReported(a.CacheReadInputTokens, b.CacheReadInputTokens),
		CacheCreationInputTokens: optional.SumReported(a.CacheCreationInputTokens, b.CacheCreationInputTokens),
		ThinkingTokens:           optional.SumReported(a.ThinkingTokens, b.ThinkingTokens),
	}
}

// minus is nil for what was not reported, and for a total that has started again.
func minus[N int64 | float64](now, before *N) *N {
	if now == nil || *now < optional.Value(before) {
		return nil
	}
	return new(*now - optional.Value(before))
}

// Landed says that the model was given a message.
func (t *Turns) Landed(m Message, at protocol.Landing) {
	if !m.prompt {
		t.Emit(&protocol.Injection{Text: m.Text, Origin: "embedder"})
	}
	if m.SteerID != "" {
		t.Emit(protocol.Accept(m.SteerID, at))
	}
}

// CloseTurns answers the steers that never landed, and keeps an earlier turn's
// result, if there is one, from passing for that of a turn that was cut off.
func (t *Turns) CloseTurns(ended *protocol.SessionEnded) {
	if t.InTurn && ended != nil {
		ended.FinalAnswer, ended.IsError, ended.Subtype = nil, nil, nil
		ended.StopReason, ended.TerminalReason, ended.APIErrorStatus = nil, nil, nil
		t.Warn("TOTALS_INCOMPLETE", "turn %d left no result, so the totals are those of the turns before it", t.Turn)
	}
	waiting := slices.Concat(t.Steering, t.Queue)
	if t.Opening != nil {
		waiting = append(waiting, *t.Opening)
	}
	if t.InTurn || len(waiting) > 0 {
		t.Seen.Ending = nil // an earlier turn's result is not this run's
	}
	if ended != nil {
		ended.Cause = t.Seen.Ending.Why()
	}
	for _, m := range waiting {
		if m.SteerID != "" {
			t.Emit(protocol.Refuse(m.SteerID, protocol.TooLate, "the run ended before the model was given it"))
		}
	}
}
