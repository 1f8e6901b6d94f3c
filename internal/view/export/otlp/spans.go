// Package otlp makes OpenTelemetry spans of a run, by the GenAI conventions of v0.1.0. A [File]
// takes those of finished runs, and [Collector.Follow] sends those of one that is going on.
package otlp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
	"github.com/metaharness/metaharness/protocol"
)

// A Tracer listens to one run. Its ids are made from the run's, so a run has the same spans each time.
type Tracer struct {
	content bool // text from a person, the model or a tool may be in a span
	emit    func(*span)

	provider string                          // looked up once
	heard    map[*conversation.Agent][]value // since its last request
}

func newTracer(content bool, emit func(*span)) *Tracer {
	return &Tracer{content: content, emit: emit, heard: map[*conversation.Agent][]value{}}
}

func spanID(run *conversation.Run, kind string, number int64) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", run.ID, kind, number))
	return sum[:8]
}

func agentID(run *conversation.Run, agent *conversation.Agent) []byte {
	return spanID(run, "agent", int64(agent.Number))
}

func newSpan(run *conversation.Run, operation, subject string, start, end time.Time) *span {
	if start = cmp.Or(start, end, run.First); start.IsZero() {
		start, _ = run.Span()
	}
	if end.Before(start) {
		end = start
	}
	trace := sha256.Sum256([]byte(run.ID))
	s := &span{
		TraceID: trace[:16], Name: strings.TrimSpace(operation + " " + subject), Kind: kindInternal,
		Start: uint64(start.UnixNano()), End: uint64(end.UnixNano()), Attributes: make(attributes, 0, 12),
	}
	s.Attributes.text("gen_ai.operation.name", operation)
	s.Attributes.text("gen_ai.conversation.id", optional.Value(run.Started.SessionID))
	return s
}

func (s *span) fail(kind string) {
	s.Status.Code = statusError
	s.Attributes.text("error.type", kind)
}

var clouds = map[adapter.CredentialKind]string{adapter.Bedrock: "aws.bedrock", adapter.Vertex: "gcp.vertex_ai"}

// asClient marks a span whose work another process does.
func (t *Tracer) asClient(s *span, run *conversation.Run) {
	if t.provider == "" {
		vendor, _ := vendors.Find(run.Vendor())
		t.provider = cmp.Or(clouds[run.Plan.Credential.Kind], vendor.Provider, "unknown")
	}
	s.Kind = kindClient
	s.Attributes.text("gen_ai.provider.name", t.provider)
}

func (t *Tracer) chatSpan(run *conversation.Run, model string, start, end time.Time) *span {
	s := newSpan(run, "chat", model, start, end)
	t.asClient(s, run)
	s.Attributes.text("gen_ai.request.model", model)
	return s
}

// Step implements [conversation.Listener].
func (t *Tracer) Step(run *conversation.Run, step *conversation.Step) {
	if step.Source != conversation.Model {
		isAttribute := step.Taped != nil && step.Origin == "instructions"
		if t.content && !isAttribute {
			t.heard[step.Agent] = append(t.heard[step.Agent], said(string(step.Source), part("text", step.Text)))
		}
		return
	}
	if step.Request == nil && step.Text == "" && step.Reasoning == "" {
		return // only its calls were shown
	}
	request := optional.Value(step.Request)
	model := optional.Value(request.Model)
	s := t.chatSpan(run, model, cmp.Or(step.Asked, step.At), step.End)
	s.SpanID, s.Parent = spanID(run, "chat", step.Seq), agentID(run, step.Agent)
	s.Attributes.text("gen_ai.response.model", model)
	s.Attributes.text("gen_ai.response.id", optional.Value(request.RequestID))
	s.Attributes.text("metaharness.step", step.Stage)
	if step.Request != nil {
		s.Attributes.usage(conversation.TokensOf(request.Usage))
	}
	if t.content {
		s.Attributes.list("gen_ai.input.messages", t.heard[step.Agent])
		s.Attributes.put("gen_ai.output.messages", array(replyOf(step)))
		delete(t.heard, step.Agent)
		t.describeRequest(s, step)
	}
	t.emit(s)
}

// describeRequest gives the instructions and the tools of a taped request, where they are not its agent's last one's.
func (t *Tracer) describeRequest(s *span, step *conversation.Step) {
	if step.Taped == nil {
		return
	}
	sent, before := step.Taped.Sent, &modelapi.Request{}
	if step.Taped.Before != nil {
		before = step.Taped.Before.Sent
	}
	var instructions, tools []value
	if !slices.Equal(sent.System, before.System) {
		for _, block := range sent.System {
			instructions = append(instructions, part("text", block))
		}
	}
	if !sent.HasToolsOf(before) {
		for _, tool := range sent.Tools {
			definition := attributes{{"type", text("function")}, {"name", text(tool.Name)}, {"description", text(tool.Description)}}
			if tool.Schema != nil {
				definition.put("parameters", structured(tool.Schema))
			}
			tools = append(tools, object(definition...))
		}
	}
	s.Attributes.list("gen_ai.system_instructions", instructions)
	s.Attributes.list("gen_ai.tool.definitions", tools)
}

// Call implements [conversation.Listener].
func (t *Tracer) Call(run *conversation.Run, call *conversation.Call) {
	request, result := call.Request, optional.Value(call.Result)
	s := newSpan(run, "execute_tool", request.Name, call.Start, call.End)
	s.SpanID, s.Parent = spanID(run, "call", call.Seq), agentID(run, call.Agent)
	s.Attributes.text("gen_ai.tool.name", request.Name)
	s.Attributes.text("gen_ai.tool.call.id", request.CallID)
	s.Attributes.text("gen_ai.tool.type", "function")
	s.Attributes.texts("metaharness.operations", each(request.Operations, func(op protocol.Op) string { return string(op) }))
	s.Attributes.texts("metaharness.findings", each(request.Findings, func(f protocol.Finding) string { return f.Code }))
	if len(request.Findings) > 0 {
		s.Attributes.text("metaharness.verdict", string(request.Findings.Verdict()))
	}
	decided := optional.Value(call.Decision)
	s.Attributes.text("metaharness.decision", cmp.Or(string(decided.Decision.Kind), "none"))
	if call.Decision != nil {
		s.Attributes.text("metaharness.decided_by", string(decided.DecidedBy))
		s.Attributes.text("metaharness.by", decided.By)
		s.Attributes.count("metaharness.decision_latency_ms", decided.LatencyMS)
	}
	if result.ExitCode != nil {
		s.Attributes.count("process.exit.code", int64(*result.ExitCode))
	}
	if call.Denied() {
		s.fail("denied")
	} else if call.Failed() {
		s.fail("tool_error")
	}
	if t.content {
		s.Attributes.put("gen_ai.tool.call.arguments", structured(request.Input))
		s.Attributes.text("gen_ai.tool.call.result", calltext.Content(jsontext.Value(result.Content)))
		s.Attributes.text("metaharness.reason", decided.Decision.Reason)
		if decided.Decision.Kind == protocol.Replaced {
			s.Attributes.put("metaharness.replacement", structured(decided.Decision.Input))
		}
	}
	if call.Result != nil {
		call.Result = &protocol.ToolResult{CallID: request.CallID} // a long run's output need not stay in memory
	}
	t.emit(s)
}

// Finish gives the spans that last as long as their agents. The result is the run's, in a batch or by itself.
func (t *Tracer) Finish(run *conversation.Run, result batch.Result) {
	start, end := run.Span()
	if rest := run.Unattributed(); rest != (conversation.Tokens{}) {
		model := ""
		if run.Models <= 1 {
			model = run.Model()
		}
		s := t.chatSpan(run, model, end, end)
		s.SpanID, s.Parent = spanID(run, "rest", 0), agentID(run, run.Agents[0])
		s.Attributes.put("metaharness.unattributed", value{Bool: new(true)})
		s.Attributes.usage(rest)
		t.emit(s)
	}
	for _, agent := range run.Agents[1:] {
		s := newSpan(run, "invoke_agent", "subagent", agent.Start, agent.End)
		s.SpanID, s.Parent = agentID(run, agent), agentID(run, run.Agents[0])
		if agent.Call != nil {
			s.Parent = spanID(run, "call", agent.Call.Seq)
		}
		s.Attributes.text("gen_ai.agent.name", "subagent")
		s.Attributes.text("metaharness.agent_id", agent.ID)
		t.emit(s)
	}
	root := newSpan(run, "invoke_agent", run.Vendor(), start, end)
	root.SpanID = agentID(run, run.Agents[0])
	t.asClient(root, run)
	t.describeRun(root, run)
	t.describeResult(root, result)
	t.emit(root)
}

func (t *Tracer) describeRun(s *span, run *conversation.Run) {
	s.Attributes.text("gen_ai.agent.name", run.Vendor())
	s.Attributes.text("gen_ai.agent.version", run.Version())
	s.Attributes.text("gen_ai.request.model", run.Model())
	s.Attributes.text("metaharness.run", run.ID)
	if run.Reported != nil || run.Requests > 0 {
		s.Attributes.usage(run.Tokens())
	}
	if run.CostUSD != nil {
		s.Attributes.put("metaharness.cost_usd", value{Double: run.CostUSD})
	}
	s.Attributes.count("metaharness.calls", int64(run.Calls))
	s.Attributes.count("metaharness.denials", int64(run.Denials))
	warnings := each(run.Warnings, func(w protocol.Warning) string { return w.Code })
	slices.Sort(warnings)
	s.Attributes.texts("metaharness.warnings", slices.Compact(warnings))
	if t.content && run.Plan.Prompt != "" {
		s.Attributes.put("gen_ai.input.messages", array(said("user", part("text", run.Plan.Prompt))))
	}
	if t.content && run.Answer != "" {
		s.Attributes.put("gen_ai.output.messages", array(answered("stop", part("text", run.Answer))))
	}
	closed := optional.Value(run.Closed)
	if run.Closed != nil {
		s.Attributes.count("metaharness.exit_code", int64(closed.ExitCode))
	}
	s.Attributes.text("metaharness.cause", string(closed.Cause))
	s.Attributes.text("metaharness.floor", string(optional.Value(closed.Floor).Verdict))
	if failure := run.Failure(); failure != "" {
		s.fail(failure)
		if t.content {
			s.Status.Message = *text(optional.Value(closed.Detail)).String
		}
	}
}

func (t *Tracer) describeResult(s *span, result batch.Result) {
	s.Attributes.text("metaharness.task", result.Task)
	s.Attributes.text("metaharness.variant", result.Variant)
	if result.Repeat > 0 {
		s.Attributes.count("metaharness.repeat", int64(result.Repeat))
	}
	s.Attributes.text("metaharness.status", string(result.Status))
	s.Attributes.texts("metaharness.flags", each(result.Flags, func(f protocol.Flag) string { return f.Code }))
	if !result.Status.Judged() {
		return
	}
	overall := evaluation("score", result.Points(), s.End)
	overall.Attributes.text("gen_ai.evaluation.score.label", string(result.Status))
	if t.content {
		overall.Attributes.text("gen_ai.evaluation.explanation", result.Detail)
	}
	s.Events = append(s.Events, overall)
	for _, name := range slices.Sorted(maps.Keys(result.Scores)) {
		if name != "score" {
			s.Events = append(s.Events, evaluation(name, result.Scores[name], s.End))
		}
	}
}

func evaluation(name string, score float64, at uint64) spanEvent {
	return spanEvent{Time: at, Name: "gen_ai.evaluation.result", Attributes: attributes{
		{"gen_ai.evaluation.name", text(name)}, {"gen_ai.evaluation.score.value", value{Double: &score}},
	}}
}

func each[T any](all []T, name func(T) string) (names []string) {
	for _, item := range all {
		names = append(names, name(item))
	}
	return names
}
