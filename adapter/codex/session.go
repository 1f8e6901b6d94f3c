package codex

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/protocol"
)

// A session maps the app server's JSON-RPC, and answers its requests and its hook.
type session struct {
	wire.Turns
	plan *adapter.LaunchPlan // nil in a replay

	speaker *subagent // whose line is being mapped
	turnID  string
	sent    int
	pending map[string]func(result jsontext.Value, failure string) // by the id of our request

	handshake
	seams
	totals
	background
	replyCount
}

// NewSession implements [adapter.Adapter].
func (Adapter) NewSession(plan *adapter.LaunchPlan) adapter.Session {
	s := &session{plan: plan, pending: map[string]func(jsontext.Value, string){}, seams: newSeams()}
	s.Turns = wire.NewTurns(plan, wire.Carrier{
		Send: s.send, SendSteers: s.sendSteers, Interrupt: s.interrupt, Lingers: s.lingers,
	})
	s.tools, s.unanswered = map[string][]string{}, map[string]bool{}
	s.subagents, s.commands = map[string]*subagent{}, map[string]string{}
	s.byModel, s.standIns = map[string]protocol.Tokens{}, map[*subagent]*string{}
	return s
}

var (
	decode = wire.Decode
	encode = wire.Encode
)

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// A message is any line of the wire. The two sides' ids are apart, since ours are strings.
type message[P any] struct {
	ID     jsontext.Value `json:"id,omitzero"`
	Method string         `json:"method,omitzero"`
	Params P              `json:"params,omitzero"`
	Result P              `json:"result,omitzero"`
	Error  *rpcError      `json:"error,omitzero"`
	AtMS   int64          `json:"emittedAtMs,omitzero"`
}

// call sends a request. The failure is empty when there is a result.
func (s *session) call(method string, params any, then func(result jsontext.Value, failure string)) {
	s.sent++
	id := strconv.Quote("mh-" + strconv.Itoa(s.sent))
	s.pending[id] = then
	s.Write(message[any]{ID: jsontext.Value(id), Method: method, Params: params})
}

func (s *session) Line(line []byte) adapter.Step {
	s.LineNumber++
	var m message[jsontext.Value]
	if readable := decode(line, &m); len(bytes.TrimSpace(line)) > 0 && (!readable || !s.dispatch(m)) {
		opaque := s.Opaque(line)
		if readable && m.Method != "" {
			var params struct {
				Item struct {
					Type *string `json:"type"`
				} `json:"item"`
			}
			decode(m.Params, &params)
			opaque.VendorType, opaque.VendorSubtype = &m.Method, params.Item.Type
		}
		s.say(opaque)
	}
	s.speaker = nil
	s.stamp(m.AtMS)
	return s.Take()
}

// stamp gives a line's events its time, if it has one.
func (s *session) stamp(atMS int64) {
	if atMS <= 0 {
		return
	}
	for i := range s.Step.Events {
		s.Step.Events[i].At = time.UnixMilli(atMS).UTC().Format(time.RFC3339Nano)
	}
}

// dispatch reports whether the whole line is accounted for.
func (s *session) dispatch(m message[jsontext.Value]) bool {
	switch {
	case m.Method == "":
		return s.response(m)
	case m.ID != nil:
		return s.request(m)
	}
	var from struct {
		Thread string `json:"threadId"`
	}
	decode(m.Params, &from)
	if s.Turn > 0 {
		s.speaker = s.subagentOf(from.Thread)
	}
	switch m.Method {
	case "thread/goal/updated", "thread/goal/cleared":
		return s.goalChanged(m.Params)
	case "skills/changed":
		return s.skillsChanged()
	case "model/rerouted":
		return s.rerouted(m.Params)
	case "account/rateLimits/updated":
		return s.rateLimits(m.Params)
	case "warning", "configWarning", "guardianWarning", "deprecationNotice":
		return s.vendorWarning(m.Params)
	case "thread/started":
		return s.sawThread(m.Params)
	case "turn/started":
		return s.turnStarted(m.Params)
	case "turn/completed":
		return s.turnCompleted(m.Params)
	case "hook/started", "hook/completed":
		return s.hookRan(m.Params)
	case "item/started", "item/completed":
		return s.item(m.Params, m.Method == "item/completed")
	case "rawResponseItem/completed":
		return s.rawItem(m.Params)
	case "item/agentMessage/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		return s.delta(m.Params, strings.Contains(m.Method, "reasoning"))
	case "rawResponse/completed":
		return s.usage(m.Params)
	case "thread/tokenUsage/updated":
		return s.runningTotal(m.Params)
	case "error":
		return s.apiError(m.Params)
	}
	return slices.Contains(bookkeeping, m.Method)
}

func (s *session) response(m message[jsontext.Value]) bool {
	then, ours := s.pending[string(m.ID)]
	delete(s.pending, string(m.ID))
	switch {
	case s.Replaying:
		s.sawThread(m.Result)
		return m.ID != nil && m.Error == nil
	case ours && m.Error != nil:
		then(nil, "error "+strconv.Itoa(m.Error.Code)+": "+m.Error.Message)
	case ours:
		then(m.Result, "")
	}
	return ours
}

func (s *session) Close() adapter.Step {
	for _, c := range s.inOrder() {
		s.closeCall(c)
	}
	if s.ended != nil && !s.InTurn {
		s.tally() // subagents may have gone on after the last turn
	}
	s.CloseTurns(s.ended)
	if s.ended == nil && s.Over && s.Turn > 0 {
		s.ended = &protocol.SessionEnded{} // a first turn that we stopped has still used its tokens
		s.tally()
	}
	if s.ended != nil {
		s.Emit(s.ended)
	}
	return s.Take()
}
