// Package atif writes a run in the Agent Trajectory Interchange Format, version 1.7.
package atif

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
)

// A Collector listens to one run.
type Collector struct {
	steps []*conversation.Step
}

// Step implements [conversation.Listener].
func (c *Collector) Step(_ *conversation.Run, s *conversation.Step) { c.steps = append(c.steps, s) }

// Call implements [conversation.Listener]. A call is written with its step, however late its result came.
func (*Collector) Call(*conversation.Run, *conversation.Call) {}

// Trajectories gives the main agent's and then each subagent's. Some readers
// show an embedded one as empty, so each is for a file of its own.
func (c *Collector) Trajectories(run *conversation.Run) []*Trajectory {
	w := writer{run: run, subagents: map[*conversation.Call][]reference{}}
	w.exactOutput = run.Reported != nil && run.Unattributed().Output == 0
	all := make([]*Trajectory, len(run.Agents))
	for i, a := range run.Agents {
		all[i] = w.begin(a)
		if i > 0 {
			w.subagents[a.Call] = append(w.subagents[a.Call], reference{all[i].TrajectoryID, all[i].File, all[i].SessionID})
		}
	}
	counted := make([]conversation.Tokens, len(all))
	for _, s := range c.steps {
		number := s.Agent.Number
		all[number].add(w.step(s))
		if s.Request != nil {
			counted[number] = counted[number].Plus(conversation.TokensOf(s.Request.Usage))
		}
	}
	if strays := w.subagents[nil]; strays != nil {
		all[0].add(step{
			Source: conversation.System, Message: "The record does not say which calls started these subagents.",
			Observation: observation{[]result{{Subagents: strays}}},
		})
	}
	for i, t := range all {
		if len(t.Steps) == 0 { // the format wants one
			t.add(step{Source: conversation.System, Message: "The record holds no conversation."})
		}
		t.FinalMetrics = totals(counted[i], w.exactOutput, len(t.Steps))
	}
	w.sumUp(all[0])
	return all
}

func (t *Trajectory) add(s step) {
	s.StepID = len(t.Steps) + 1
	t.Steps = append(t.Steps, s)
	t.Agent.ModelName = cmp.Or(t.Agent.ModelName, s.ModelName)
}

type writer struct {
	run       *conversation.Run
	subagents map[*conversation.Call][]reference
	// exactOutput says that the requests' output tokens add up to the vendor's total.
	exactOutput bool
}

func (w writer) begin(a *conversation.Agent) *Trajectory {
	t := &Trajectory{
		SchemaVersion: version, TrajectoryID: w.run.ID, File: "trajectory.json",
		SessionID: cmp.Or(optional.Value(w.run.Started.SessionID), w.run.ID),
		Agent:     agent{Name: cmp.Or(w.run.Vendor(), "unknown"), Version: cmp.Or(w.run.Version(), "unknown")},
		Extra:     runExtra{Run: w.run.ID, AgentID: a.ID},
	}
	for _, tool := range a.Tools {
		t.Agent.Tools = append(t.Agent.Tools, toolDefinition{"function", function{tool.Name, tool.Description, tool.Schema}})
	}
	if a.Number > 0 {
		t.TrajectoryID = fmt.Sprintf("%s.subagent-%d", w.run.ID, a.Number)
		t.File = fmt.Sprintf("trajectory.subagent-%d.json", a.Number)
	}
	return t
}

// sumUp gives the main trajectory what is known of the whole run.
func (w writer) sumUp(t *Trajectory) {
	t.Agent.ModelName = cmp.Or(t.Agent.ModelName, w.run.Model())
	t.Extra.End, t.Extra.CutOff, t.Extra.Warnings = w.run.Closed, w.run.Closed == nil, w.run.Warnings
	t.FinalMetrics = totals(w.run.Tokens(), w.run.Reported != nil, len(t.Steps))
	t.FinalMetrics.CostUSD = w.run.CostUSD
	if w.run.Reported == nil {
		t.Notes = "The vendor left no totals, so final_metrics adds up the requests that it showed, subagents included."
	} else if len(w.run.Agents) > 1 || w.run.Unattributed() != (conversation.Tokens{}) {
		t.Notes = "final_metrics has the vendor's totals for the run. They include subagents, " +
			"and tokens that it did not give by request, so they are more than the sum of the steps."
	}
}

func totals(tokens conversation.Tokens, exactOutput bool, steps int) finalMetrics {
	if tokens == (conversation.Tokens{}) {
		return finalMetrics{Steps: steps}
	}
	m := metricsOf(tokens, exactOutput)
	return finalMetrics{
		PromptTokens: &m.PromptTokens, CompletionTokens: m.CompletionTokens, CachedTokens: &m.CachedTokens,
		Steps: steps, Extra: m.Extra,
	}
}

func metricsOf(tokens conversation.Tokens, exactOutput bool) *metrics {
	m := &metrics{
		PromptTokens: tokens.Input, CachedTokens: tokens.CacheRead,
		Extra: metricsExtra{CacheWriteTokens: tokens.CacheWrite, ReasoningTokens: tokens.Reasoning},
	}
	if exactOutput {
		m.CompletionTokens = &tokens.Output
	} else {
		m.Extra.Provisional = tokens.Output
	}
	return m
}

func (w writer) step(from *conversation.Step) step {
	s := step{
		Timestamp: Timestamp(from.At), Source: from.Source, Message: from.Text, ReasoningContent: from.Reasoning,
		Extra: stepExtra{Origin: from.Origin, Step: from.Stage},
	}
	if from.Origin == conversation.Compaction {
		s.Extra.ContextManagement = contextManagement{Type: "compaction", Boundary: "replace"}
	}
	if from.Taped != nil {
		s.Extra.TapeRequest = from.Taped.Number
	}
	if request := from.Request; request != nil {
		s.ModelName, s.Extra.RequestID = optional.Value(request.Model), optional.Value(request.RequestID)
		s.Metrics, s.LLMCallCount = metricsOf(conversation.TokensOf(request.Usage), w.exactOutput), 1
	}
	for _, call := range from.Calls {
		s.ToolCalls = append(s.ToolCalls, callOf(call))
		if call.Result != nil || call.Reports != nil || w.subagents[call] != nil {
			s.Observation.Results = append(s.Observation.Results, w.resultOf(call))
		}
	}
	return s
}

func callOf(call *conversation.Call) toolCall {
	request := call.Request
	c := toolCall{
		ToolCallID: request.CallID, FunctionName: request.Name, Arguments: asObject(jsontext.Value(request.Input)),
		Extra: callExtra{Operations: request.Operations, Findings: request.Findings},
	}
	if decided := call.Decision; decided != nil {
		c.Extra.Decision, c.Extra.DecidedBy, c.Extra.By = decided.Decision.Kind, decided.DecidedBy, decided.By
		c.Extra.Reason, c.Extra.Replacement = decided.Decision.Reason, jsontext.Value(decided.Decision.Input)
	}
	return c
}

func asObject(input jsontext.Value) jsontext.Value {
	switch {
	case input.Kind() == '{':
		return input
	case len(input) == 0 || input.Kind() == 'n':
		return jsontext.Value("{}")
	}
	return fmt.Appendf(nil, `{"input":%s}`, []byte(input))
}

func (w writer) resultOf(call *conversation.Call) result {
	r := result{SourceCallID: call.Request.CallID, Subagents: w.subagents[call]}
	r.Extra = resultExtra{IsError: call.Failed(), Reports: call.Reports}
	if call.Result != nil {
		r.Content, r.Extra.ExitCode = new(calltext.Content(jsontext.Value(call.Result.Content))), call.Result.ExitCode
	}
	return r
}

// Timestamp is empty for a time that is not known.
func Timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02T15:04:05.000Z")
}
