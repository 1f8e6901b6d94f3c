package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

// The spans are read by the OpenTelemetry Collector's own code, which shares nothing with our writer.

func spansIn(traces ptrace.Traces) (spans []ptrace.Span) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

// describe gives all that the reader found in each span.
func describe(spans []ptrace.Span) (lines []string) {
	for _, s := range spans {
		var line strings.Builder
		fmt.Fprintln(&line, s.TraceID(), s.SpanID(), s.ParentSpanID(), s.Name(), s.Kind(), s.StartTimestamp(), s.EndTimestamp(),
			s.Status().Code(), s.Status().Message(), s.Attributes().AsRaw())
		for _, event := range s.Events().All() {
			fmt.Fprintln(&line, event.Name(), event.Timestamp(), event.Attributes().AsRaw())
		}
		lines = append(lines, line.String())
	}
	return lines
}

// exportSpans wants the same from both encodings.
func exportSpans(t *testing.T, content bool, dirs ...string) []ptrace.Span {
	t.Helper()
	var both [2][]ptrace.Span
	for i, reader := range []ptrace.Unmarshaler{&ptrace.JSONUnmarshaler{}, &ptrace.ProtoUnmarshaler{}} {
		out, _ := export(t, Options{Format: OTLP, Out: []string{".json", ".pb"}[i], Content: content}, dirs...)
		traces, err := reader.UnmarshalTraces(testkit.Read(t, out))
		testkit.Must(t, err)
		both[i] = spansIn(traces)
		if service := traces.ResourceSpans().At(0).Resource().Attributes().AsRaw()["service.name"]; service != "metaharness" {
			t.Errorf("the service is %v", service)
		}
	}
	if diff := cmp.Diff(describe(both[0]), describe(both[1])); diff != "" {
		t.Fatalf("JSON and protobuf differ: %.2000s", diff)
	}
	return both[0]
}

func attribute(s ptrace.Span, key string) string {
	if value, has := s.Attributes().Get(key); has {
		return value.AsString()
	}
	return ""
}

func (t *tally) addSpan(s ptrace.Span) {
	for key, to := range map[string]*int64{
		"input_tokens": &t.input, "output_tokens": &t.output, "cache_read.input_tokens": &t.read,
		"cache_write.input_tokens": &t.written, "reasoning.output_tokens": &t.reasoning,
	} {
		if value, has := s.Attributes().Get("gen_ai.usage." + key); has {
			*to += value.Int()
		}
	}
}

func checkSpans(t *testing.T, recordDir string) []ptrace.Span {
	t.Helper()
	spans, events := exportSpans(t, true, recordDir), eventsOf(t, recordDir)
	checkTree(t, spans)
	var chats, agents tally
	var decisions, want []string
	calls := 0
	for _, s := range spans {
		switch attribute(s, "gen_ai.operation.name") {
		case "chat":
			chats.addSpan(s)
		case "invoke_agent":
			agents.addSpan(s)
		case "execute_tool":
			if calls++; attribute(s, "metaharness.decision") != "none" {
				decisions = append(decisions, fmt.Sprintln(
					attribute(s, "gen_ai.tool.call.id"), attribute(s, "metaharness.decision"), attribute(s, "metaharness.decided_by")))
			}
		default:
			t.Errorf("%s is of no known kind", s.Name())
		}
	}
	total, known := totalOf(events)
	for _, usage := range payloads[*protocol.Usage](events) {
		if !known {
			total.add(usage.Usage)
		}
	}
	if chats != total || agents != total {
		t.Errorf("the run has %+v, its chat spans %+v, and its agent spans %+v", total, chats, agents)
	}
	for _, decided := range payloads[*protocol.ToolDecided](events) {
		want = append(want, fmt.Sprintln(decided.CallID, decided.Decision.Kind, decided.DecidedBy))
	}
	slices.Sort(decisions)
	if slices.Sort(want); !slices.Equal(decisions, want) || calls != len(payloads[*protocol.ToolRequested](events)) {
		t.Errorf("%d tool spans with the decisions %q, want %q", calls, decisions, want)
	}
	return spans
}

// checkTree wants one trace, in which each span leads up to the run's and lies within its time.
func checkTree(t *testing.T, spans []ptrace.Span) {
	t.Helper()
	byID := map[pcommon.SpanID]ptrace.Span{}
	for _, s := range spans {
		byID[s.SpanID()] = s
	}
	root := spans[len(spans)-1]
	if len(byID) != len(spans) || !root.ParentSpanID().IsEmpty() || !strings.HasPrefix(root.Name(), "invoke_agent") {
		t.Fatalf("%d ids for %d spans, of which the last is %s", len(byID), len(spans), root.Name())
	}
	for _, s := range spans {
		if s.TraceID() != root.TraceID() || s.TraceID().IsEmpty() || s.EndTimestamp() < s.StartTimestamp() ||
			s.StartTimestamp() < root.StartTimestamp() || s.EndTimestamp() > root.EndTimestamp() {
			t.Errorf("not within the run: %.300s", describe([]ptrace.Span{s, root}))
		}
		if s.Kind() == ptrace.SpanKindClient && attribute(s, "gen_ai.provider.name") == "" ||
			(s.Status().Code() == ptrace.StatusCodeError) != (attribute(s, "error.type") != "") {
			t.Errorf("a required attribute is missing: %.600s", describe([]ptrace.Span{s}))
		}
		for above, depth := s, 0; above.SpanID() != root.SpanID(); depth++ {
			var found bool
			if above, found = byID[above.ParentSpanID()]; !found || depth > len(spans) {
				t.Fatalf("%s does not lead up to the run", s.Name())
			}
		}
	}
}

func TestContentIsLeftOutUnlessAskedFor(t *testing.T) {
	s := &story{prompt: "canary-prompt"}
	request := asks("a", `{"command":"canary-input","n":[1,2.5,true]}`)
	request.Subjects = []string{"file:/canary-subject"}
	request.Findings = protocol.Findings{{Code: "DEPLOY", Verdict: protocol.VerdictBlock, Message: "canary-finding", Part: "canary-part"}}
	s.add(&protocol.SessionStarted{Cwd: new("/canary-folder")}, usage("1"),
		&protocol.Thinking{Text: "canary-thought", RequestID: new("1")}, &protocol.Text{Text: "canary-text", RequestID: new("1")}, request,
		&protocol.ToolDecided{CallID: "a", Decision: protocol.Deny("canary-reason"), DecidedBy: protocol.ByPolicy, By: "DEPLOY"},
		answer("a", "canary-result"), &protocol.Injection{Text: "canary-steer", Origin: "embedder"}, usage("2"), asks("b", "{}"),
		&protocol.ToolDecided{CallID: "b", Decision: protocol.Replace([]byte(`{"x":"canary-replacement"}`))},
		&protocol.Warning{Code: "API_ERROR", Message: "canary-warning"},
		&protocol.SessionEnded{FinalAnswer: &protocol.FinalAnswer{Text: new("canary-answer")}},
		&protocol.StreamClosed{Reason: protocol.Budget, ExitCode: 4, Detail: new("canary-detail"), Grade: &protocol.Grade{
			Status: protocol.GradeFailed, Detail: "canary-check", Score: new(0.5), Flags: []protocol.Flag{{Code: "F", Detail: "canary-flag"}},
		}})
	dir := s.write(t, t.TempDir())
	for _, name := range []string{".json", ".pb"} {
		if out, _ := export(t, Options{Format: OTLP, Out: name}, dir); bytes.Contains(testkit.Read(t, out), []byte("canary")) {
			t.Errorf("there is content in %q", testkit.Read(t, out))
		}
	}
	plain := strings.Join(describe(exportSpans(t, false, dir)), "")
	for _, want := range []string{
		"error.type:denied", "metaharness.findings:[DEPLOY]", "metaharness.verdict:BLOCK", "metaharness.by:DEPLOY", "error.type:budget",
		"gen_ai.evaluation.name:score gen_ai.evaluation.score.label:failed gen_ai.evaluation.score.value:0.5",
	} {
		if !strings.Contains(plain, want) {
			t.Errorf("no %s in %s", want, plain)
		}
	}
	full := strings.Join(describe(checkSpans(t, dir)), "")
	for want := range strings.FieldsSeq("prompt thought text reason result steer replacement answer detail check") {
		if !strings.Contains(full, "canary-"+want) {
			t.Errorf("no %s in %s", want, full)
		}
	}
	if want := "gen_ai.tool.call.arguments:map[command:canary-input n:[1 2.5 true]]"; !strings.Contains(full, want) {
		t.Errorf("the input is not structured: %s", full)
	}
}

func TestEachRunOfAReleasedBatchIsATrace(t *testing.T) {
	var got []string
	traces := map[pcommon.TraceID]bool{}
	for _, s := range exportSpans(t, false, released+"/batch") {
		if traces[s.TraceID()] = true; s.ParentSpanID().IsEmpty() {
			got = append(got, fmt.Sprint(attribute(s, "metaharness.variant"), " ", attribute(s, "gen_ai.provider.name"), " ",
				s.Events().At(0).Attributes().AsRaw()["gen_ai.evaluation.score.value"]))
		}
	}
	if want := []string{"editing anthropic 1", "read-only anthropic 0"}; !slices.Equal(got, want) || len(traces) != 2 {
		t.Errorf("%d traces: %q", len(traces), got)
	}
}
