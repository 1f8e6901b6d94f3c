package codex

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/protocol"
)

// background is the work that can outlast a turn of the main agent (live: codex/background).
type background struct {
	subagents map[string]*subagent // by thread
	commands  map[string]string    // by call: those that still run, though the model has their result
	hasGoal   bool                 // which makes Codex start turn after turn by itself
}

// A subagent has a thread of its own, whose lines share the stream. Nil stands for the main agent.
type subagent struct {
	thread    string
	spawnCall string
	model     *string

	turn     string // the running one, if there is one
	expected bool   // it has a task, and has not started on it
	stopped  bool   // it was told to stop
	endedAt  int64  // the line on which its last turn ended
}

func (a *subagent) atWork() bool { return a.turn != "" || a.expected }

func (s *session) subagentOf(thread string) *subagent {
	if thread == "" || thread == s.threadID() || s.thread.Thread.ID == nil {
		return nil
	}
	if s.subagents[thread] == nil {
		s.subagents[thread] = &subagent{thread: thread, model: s.thread.Thread.Model, spawnCall: s.onlySpawn()}
	}
	return s.subagents[thread]
}

// onlySpawn serves a subagent whose first lines come before the word of who started it.
func (s *session) onlySpawn() string {
	spawns := slices.DeleteFunc(s.inOrder(), func(c *call) bool {
		return c.state != wire.Allowed || !slices.Contains(spawnTools, c.Name)
	})
	if len(spawns) != 1 {
		return ""
	}
	return spawns[0].ID
}

// say adds an event of the agent whose line is being mapped.
func (s *session) say(payload protocol.EventPayload) {
	event := protocol.Event{Payload: payload}
	if s.speaker != nil {
		event.ParentCallID, event.AgentID = s.speaker.spawnCall, s.speaker.thread
	}
	s.Step.Events = append(s.Step.Events, event)
}

func (s *session) warn(code, message string) { s.say(&protocol.Warning{Code: code, Message: message}) }

// delegated notes the subagents to which a call has given a task.
func (s *session) delegated(c *call, it *item) {
	spawns := it.Kind == "started" || it.Tool == "spawnAgent"
	if it.Status == "failed" || !spawns && !slices.Contains(taskTools, c.Name) {
		return
	}
	for _, thread := range append(it.Receivers, it.AgentThread) {
		agent := s.subagentOf(thread)
		if agent == nil {
			continue
		}
		if spawns {
			agent.spawnCall = c.ID
		}
		if spawns && it.Model != "" {
			agent.model = &it.Model
		}
		// Its turn may have come and gone before this line.
		agent.expected = agent.turn == "" && agent.endedAt <= c.heldAt
		agent.stopped = agent.stopped || s.wasStopped(c.agent)
	}
}

func (s *session) subagentStarted(agent *subagent, turn string) {
	agent.turn, agent.expected = turn, false
	if agent.stopped && !s.Replaying {
		s.stopThread(agent.thread, turn)
	}
}

func (s *session) subagentEnded(agent *subagent) {
	s.closeCalls(agent)
	if agent.stopped && !s.Replaying && !s.Over {
		s.killCommands(agent.thread) // one may have started just as the turn was stopped
	}
	agent.turn, agent.stopped, agent.endedAt = "", false, s.LineNumber
	s.Advance()
}

func (s *session) stopSubagents() {
	for _, thread := range slices.Sorted(maps.Keys(s.subagents)) {
		agent := s.subagents[thread]
		agent.stopped = agent.atWork()
		s.stopThread(thread, agent.turn)
	}
}

func (s *session) wasStopped(agent *subagent) bool {
	if agent != nil {
		return agent.stopped
	}
	return s.Interrupted
}

func (s *session) commandEnded(it *item) {
	if it.ExitCode != nil {
		words := fmt.Sprintf("the command of the call %s went on after its result, and exited with %d", it.ID, *it.ExitCode)
		s.warn("LATE_EXIT", words)
	}
	delete(s.commands, it.ID)
	s.Advance()
}

func (s *session) goalChanged(params jsontext.Value) bool {
	var record struct {
		Goal struct {
			Status string `json:"status"`
		} `json:"goal"`
	}
	readable := decode(params, &record)
	if s.speaker == nil {
		s.hasGoal = record.Goal.Status == "active"
		s.Advance()
	}
	return readable
}

func (s *session) lastTurnCompleted() bool {
	return s.Seen.Ending.Why() == protocol.CauseCompleted
}

// modelsAtWork reports whether a model is still to answer, though no message of ours waits.
func (s *session) modelsAtWork() bool {
	subagents := slices.Collect(maps.Values(s.subagents))
	return s.hasGoal && s.lastTurnCompleted() || slices.ContainsFunc(subagents, (*subagent).atWork)
}

// Busy implements [adapter.Session].
func (s *session) Busy() bool { return s.Turns.Busy() || s.modelsAtWork() }

// lingers keeps a run that has gone well open for its background work. Only a stock
// run waits for commands.
func (s *session) lingers() bool {
	switch {
	case !s.lastTurnCompleted():
		return false
	case s.modelsAtWork():
		return true
	case s.plan.Stock && len(s.commands) > 0:
		s.Step.Awaits = slices.Sorted(maps.Values(s.commands))
		return true
	}
	return false
}
