package conversation

import (
	"cmp"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// A Listener is told of each part of a run once that part is complete.
type Listener interface {
	// Step is called in each agent's order. The results of its calls may come later.
	Step(*Run, *Step)
	// Call is called once a call has its result, or at the end if it gets none.
	Call(*Run, *Call)
}

// A Reader takes a run's events in order.
type Reader struct {
	run      Run
	listener Listener

	event protocol.Event // that is being read
	at    time.Time      // its own time, if it has one
	stage string
	taped *tapeIndex // nil without a tape

	calls  map[string]*Call
	open   []*Call // in order, with some that have been answered since
	byID   map[string]*Agent
	byCall map[string]*Agent
}

type deaf struct{}

func (deaf) Step(*Run, *Step) {}
func (deaf) Call(*Run, *Call) {}

// NewReader begins with what the launch gave the model. The tape and the listener may be nil.
func NewReader(plan adapter.LaunchPlan, taped *tape.Tape, listener Listener) *Reader {
	if listener == nil {
		listener = deaf{}
	}
	main := &Agent{}
	r := &Reader{
		run: Run{ID: plan.Run, Plan: plan, Agents: []*Agent{main}}, listener: listener,
		calls: map[string]*Call{}, byID: map[string]*Agent{}, byCall: map[string]*Agent{},
	}
	if r.taped = indexTape(taped); !r.beginFromTape(main) {
		r.tell(main, System, "instructions", joined(plan.SystemPrompt, plan.Instructions))
	}
	r.tell(main, User, "prompt", plan.Prompt)
	return r
}

// Add takes the next event. It has the form that a record's loader calls.
func (r *Reader) Add(event protocol.Event, _ int) {
	r.event, r.run.ID = event, event.Run
	r.readClock()
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		r.run.Started = *e
	case *protocol.SessionEnded:
		r.takeTotals(e)
	case *protocol.StreamClosed:
		r.run.Closed = e
	case *protocol.StepEntered:
		r.stage = e.Step.State
	case *protocol.StepLeft:
		r.stage = ""
	case *protocol.TurnStarted:
		r.run.Agents[0].since = r.at // the wait for this turn's message was not the model's
	case *protocol.TurnEnded:
		r.finish(r.run.Agents[0])
	case *protocol.Injection:
		r.addInjection(e)
	case *protocol.Warning:
		r.run.Warnings = append(r.run.Warnings, *e)
		if e.Code == "CONTEXT_COMPACTED" && strings.HasPrefix(e.Message, "the vendor replaced") {
			r.tell(r.speaker(), System, Compaction, e.Message)
		}
	case *protocol.Text:
		r.addBlock(r.speaker(), e, false)
	case *protocol.Thinking:
		r.addBlock(r.speaker(), (*protocol.Text)(e), true)
	case *protocol.Usage:
		r.addRequest(r.speaker(), e)
	case *protocol.ToolRequested:
		r.addCall(r.speaker(), e)
	case *protocol.ToolDecided:
		if call := r.calls[e.CallID]; call != nil {
			call.Decision = e
		}
		if e.Decision.Kind == protocol.Denied {
			r.run.Denials++
		}
	case *protocol.ToolResult:
		r.addResult(e)
	}
}

// Close completes whatever is open.
func (r *Reader) Close() *Run {
	for _, agent := range r.run.Agents {
		r.finish(agent)
	}
	for _, call := range r.open {
		if call.End.IsZero() && call.Result == nil {
			call.End = call.Agent.End
			r.listener.Call(&r.run, call)
		}
	}
	return &r.run
}

// readClock keeps the run's time from going back, which the vendor's threads would make it.
func (r *Reader) readClock() {
	r.at, _ = time.Parse(time.RFC3339Nano, r.event.At) // many events have none
	if r.at.After(r.run.Last) {
		r.run.Last = r.at
	}
	if !r.at.IsZero() {
		r.at = r.run.Last
	}
	r.run.First = cmp.Or(r.run.First, r.at)
}

func (r *Reader) takeTotals(ended *protocol.SessionEnded) {
	if ended.Usage != nil {
		r.run.Reported = new(TokensOf(*ended.Usage))
	}
	r.run.CostUSD, r.run.Models = ended.TotalCostUSD, len(ended.ModelUsage)
	r.run.Duration = time.Duration(optional.Value(ended.DurationMS)) * time.Millisecond
	answer := optional.Value(ended.FinalAnswer)
	r.run.Answer = cmp.Or(string(calltext.StructuredAnswer(ended)), optional.Value(answer.Text))
}

// speaker is the agent of the current event, which may name it by its id, its call or both.
func (r *Reader) speaker() *Agent {
	id, callID := r.event.AgentID, r.event.ParentCallID
	agent := r.run.Agents[0]
	if id != "" || callID != "" {
		agent = r.subagent(id, callID)
	}
	r.touch(agent)
	return agent
}

func (r *Reader) touch(agent *Agent) {
	agent.Start, agent.End = cmp.Or(agent.Start, r.run.Last), r.run.Last
}

func (r *Reader) subagent(id, callID string) *Agent {
	agent := r.byID[id]
	if sibling := r.byCall[callID]; agent == nil && sibling != nil && (id == "" || sibling.ID == "") {
		agent = sibling
	}
	if agent == nil {
		agent = &Agent{Number: len(r.run.Agents), Call: r.calls[callID]}
		r.run.Agents = append(r.run.Agents, agent)
		r.brief(agent)
	}
	// Agents are numbered after the one that started them, so none can be its own ancestor.
	if call := r.calls[callID]; agent.Call == nil && call != nil && call.Agent.Number < agent.Number {
		agent.Call = call
	}
	if id != "" {
		agent.ID, r.byID[id] = id, agent
	}
	if callID != "" {
		r.byCall[callID] = agent
	}
	return agent
}

// brief gives a subagent the task that is in its call.
func (r *Reader) brief(agent *Agent) {
	if agent.Call == nil {
		return
	}
	var input struct {
		Prompt  string `json:"prompt"`
		Message string `json:"message"`
	}
	_ = loosejson.Decode(agent.Call.Request.Input, &input) // not every such call has one
	agent.prompt, agent.since, agent.Start = cmp.Or(input.Prompt, input.Message), agent.Call.Start, agent.Call.Start
	r.tell(agent, User, "prompt", agent.prompt)
}

func (r *Reader) addInjection(injection *protocol.Injection) {
	if call := r.calls[r.event.ParentCallID]; call != nil && injection.Origin == "task" {
		call.Reports = append(call.Reports, injection.Text)
		return
	}
	switch agent := r.speaker(); {
	case injection.Origin == "embedder" || injection.Origin == "fork":
		r.tell(agent, User, injection.Origin, injection.Text)
	case injection.Text != agent.prompt:
		r.tell(agent, System, injection.Origin, injection.Text)
	}
}

// tell puts a message behind the open reply, which may have more calls to come.
func (r *Reader) tell(agent *Agent, source Source, origin, words string) {
	if words == "" {
		return
	}
	message := &Step{
		Agent: agent, Source: source, Seq: r.event.Seq, Origin: origin, Stage: r.stage, Text: words, At: r.at,
	}
	if r.taped != nil {
		agent.told = append(agent.told, words)
	}
	if agent.reply == nil {
		r.listener.Step(&r.run, message)
	} else {
		agent.waiting = append(agent.waiting, message)
	}
}

func joined(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
