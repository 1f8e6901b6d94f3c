package codex

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/recent"
	"github.com/metaharness/metaharness/protocol"
)

// seams follows each call from the model's request to its result.
type seams struct {
	calls   map[string]*call
	answers wire.Answers
	opened  int
	// A hook's line and the vendor's word that it started that hook come by two
	// ways. A call is held once both are in, which keeps events in order, and
	// leaves unanswered whoever else finds the hook's socket.
	hooks   map[string]hookLine // by call
	started recent.Set
	settled recent.Set // allowed calls whose result is out, and whose command may still run
}

func newSeams() seams {
	return seams{calls: map[string]*call{}, answers: wire.Answers{}, hooks: map[string]hookLine{}}
}

type call struct {
	adapter.Call
	state      wire.CallState
	order      int
	connection int
	agent      *subagent // that made it
	heldAt     int64     // the last line before the hook had it

	direct   bool  // the model's own, so what it is told comes as a raw item
	item     *item // the vendor's account of what it is about to do
	patch    *call // the patch that a shell call turned out to be
	blocked  bool  // by the hook, as the vendor says
	exitCode *int
	failed   *bool
}

func (s *session) open(id string) *call {
	if s.calls[id] == nil {
		s.opened++
		s.calls[id] = &call{Call: adapter.Call{ID: id}, order: s.opened, agent: s.speaker}
	}
	return s.calls[id]
}

// become gives a call its description, and keeps it with its agent.
func (c *call) become(described adapter.Call) {
	c.Call = described
	if c.agent != nil {
		c.ParentCallID, c.AgentID = c.agent.spawnCall, c.agent.thread
	}
}

type hookLine struct {
	connection int
	Tool       string             `json:"tool_name"`
	Input      stdjson.RawMessage `json:"tool_input"`
	ID         string             `json:"tool_use_id"`
	Parent     string             `json:"parent_tool_use_id"`
	Agent      string             `json:"agent_id"`
	Cwd        string             `json:"cwd"`
}

func (s *session) refuseHook(connection int, reason string) {
	s.Step.HookReplies = append(s.Step.HookReplies, adapter.HookReply{Connection: connection, Failure: reason})
}

func (s *session) HookLine(connection int, line []byte) adapter.Step {
	hook := hookLine{connection: connection}
	readable := decode(line, &hook) && hook.ID != "" && hook.Tool != "" && hook.Input != nil
	_, twice := s.hooks[hook.ID]
	switch {
	case !readable:
		s.refuseHook(connection, wire.Unreadable)
	case twice:
		s.refuseDuplicate(hook)
	case s.started.Has(hook.ID):
		s.atHook(hook)
	default:
		s.hooks[hook.ID] = hook
	}
	return s.Take()
}

func (s *session) refuseDuplicate(hook hookLine) {
	s.refuseHook(hook.connection, wire.DuplicateID)
	s.Warn("DUPLICATE_CALL", "a second call with the id %s was denied", hook.ID)
}

func (s *session) HookClosed(connection int) adapter.Step {
	maps.DeleteFunc(s.hooks, func(_ string, hook hookLine) bool { return hook.connection == connection })
	for _, c := range s.calls {
		if c.state == wire.Held && c.connection == connection {
			s.release(c)
		}
	}
	return s.Take()
}

func (s *session) release(c *call) {
	c.state, s.Step.Released = wire.Denied, append(s.Step.Released, c.ID)
	s.refuseHook(c.connection, "This call was withdrawn.")
}

func (s *session) hookRan(params jsontext.Value) bool {
	var record struct {
		Run struct {
			ID      string `json:"id"`
			Source  string `json:"sourcePath"`
			Status  string `json:"status"`
			Entries []struct {
				Text string `json:"text"`
			} `json:"entries"`
		} `json:"run"`
	}
	readable := decode(params, &record)
	run := record.Run
	_, id, ofACall := strings.Cut(run.ID, run.Source+":")
	if !readable || !ofACall || !s.Replaying && run.Source != configFile(s.plan) {
		return false
	}
	var said []string
	for _, entry := range run.Entries {
		said = append(said, entry.Text)
	}
	switch c := s.calls[id]; {
	case run.Status == "running":
		s.started.Add(id)
		if hook, came := s.hooks[id]; came {
			delete(s.hooks, id)
			s.atHook(hook)
		}
	case run.Status == "completed":
	case c == nil || c.state == wire.Announced:
		if !s.Replaying && !s.wasStopped(s.speaker) && !s.Over {
			s.Warn("HOOK_FAILED", "the hook did not reach metaharness, so the call %s was blocked: %s", id, strings.Join(said, "; "))
		}
		if c != nil {
			c.blocked = true
		}
	case !c.direct:
		s.result(c, encode(strings.Join(said, "\n")), new(true))
	default:
		c.blocked = true
	}
	return true
}

func (s *session) atHook(hook hookLine) {
	c := s.open(hook.ID)
	if c.state != wire.Announced {
		s.refuseDuplicate(hook)
		return
	}
	c.agent, c.state, c.connection, c.heldAt = s.subagentOf(hook.Agent), wire.Held, hook.connection, s.LineNumber
	c.become(s.describe(hook.ID, hook.Tool, hook.Input, hook.Cwd))
	c.ParentCallID = cmp.Or(hook.Parent, c.ParentCallID)
	if parent := s.calls[hook.Parent]; parent != nil {
		parent.patch = c
	}
	inTurn := s.InTurn
	if c.agent != nil {
		inTurn = c.agent.turn != ""
	}
	if s.Over {
		c.Objection = wire.RunOver
	} else if s.wasStopped(c.agent) || !inTurn {
		c.Objection = wire.TurnOver
	}
	s.Step.Held = append(s.Step.Held, c.Call)
}

func (s *session) Describe(callID string, input stdjson.RawMessage) adapter.Call {
	c := s.calls[callID]
	if c == nil {
		return adapter.Call{ID: callID, Objection: wire.NoSuchCall}
	}
	described := s.describe(c.ID, c.Name, input, c.Dir)
	described.ParentCallID, described.AgentID = c.ParentCallID, c.AgentID
	return described
}

// Decide denies by the hook's failure, which no stray output of a shell can garble.
func (s *session) Decide(callID string, decision protocol.Decision) adapter.Step {
	c := s.calls[callID]
	if c == nil || c.state != wire.Held {
		return s.Take()
	}
	reply := adapter.HookReply{Connection: c.connection}
	switch c.state = wire.Allowed; decision.Kind {
	case protocol.Allowed:
	case protocol.Replaced:
		c.Call = s.Describe(callID, decision.Input)
		reply.Output = fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":%s}}`, encode(decision.Input))
	default:
		c.state, reply.Failure = wire.Denied, decision.Reason
	}
	if c.state == wire.Allowed {
		s.answers.Expect(c.ID, c.Operation)
	}
	s.Step.HookReplies = append(s.Step.HookReplies, reply)
	return s.Take()
}

// report sends the tool.requested of a call that the hook never held.
func (s *session) report(c *call, seam protocol.Seam) {
	s.Report(c.Call, seam)
	c.state = wire.Reported
}

func (s *session) inOrder() []*call {
	return slices.SortedFunc(maps.Values(s.calls), func(a, b *call) int { return a.order - b.order })
}

// closeCalls ends the calls of an agent's turn. One in code mode may have had no result.
func (s *session) closeCalls(agent *subagent) {
	for _, c := range s.inOrder() {
		if c.agent == agent {
			s.closeCall(c)
		}
	}
}

func (s *session) closeCall(c *call) {
	switch c.state {
	case wire.Announced:
		s.report(c, protocol.SeamNone)
	case wire.Held:
		s.release(c)
	case wire.Allowed, wire.Passed:
		s.settled.Add(c.ID)
	}
	if c.state == wire.Passed && c.item.Type == "commandExecution" && c.failed == nil && !s.wasStopped(c.agent) {
		s.commands[c.ID] = c.Command
	}
	delete(s.calls, c.ID)
	delete(s.answers, c.ID)
}
