package protocol

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/base/jsonmatch"
)

func TestTheTwentyEventsRoundTrip(t *testing.T) {
	seen := map[string]bool{}
	for _, line := range sampleLines(t, "events-1.jsonl") {
		var event Event
		if err := json.Unmarshal(line, &event); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		seen[event.Payload.EventName()] = true
		// A later release may add fields, and must keep these.
		if err := jsonmatch.Match(line, []byte(eventLine(t, event))); err != nil {
			t.Errorf("%s: %v", event.Payload.EventName(), err)
		}
	}
	want := strings.Fields(`auth.expired command.result injection opaque rate_limit session.ended session.started
		step.entered step.left stream.closed text thinking thinking.estimate tool.decided tool.requested tool.result
		turn.ended turn.started usage warning`)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(seen))); diff != "" || len(eventPayloads) != 20 {
		t.Errorf("there are %d events; those with a sample (-want +got):\n%s", len(eventPayloads), diff)
	}
}

func eventLine(t *testing.T, event Event) string {
	t.Helper()
	line, err := event.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(line)
}

func TestEnvelopeOrder(t *testing.T) {
	payload := &TurnEnded{Turn: 1}
	for want, event := range map[string]Event{
		`{"format":"metaharness.event/1","seq":1,"run":"r","event":"turn.ended","turn":1,"stop_reason":null}`: {
			Seq: 1, Run: "r", Payload: payload,
		},
		`{"format":"metaharness.event/1","seq":2,"run":"r","at":"noon","event":"turn.ended","parent_call_id":"t","agent_id":"a","turn":1,"stop_reason":null}`: {
			Seq: 2, Run: "r", At: "noon", ParentCallID: "t", AgentID: "a", Payload: payload,
		},
	} {
		if got, err := event.AppendJSON([]byte("before\n")); err != nil || string(got) != "before\n"+want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestUnreportedIsNullAndEmptyIsEmpty(t *testing.T) {
	for want, payload := range map[string]EventPayload{
		`{"model":null,"offered_tools":null,"plugins":null,"hermetic":null}`:                   &SessionStarted{},
		`{"model":"","offered_tools":[],"plugins":[]}`:                                         &SessionStarted{Model: new(""), OfferedTools: []string{}, Plugins: []Plugin{}},
		`{"is_error":null,"total_cost_usd":null,"permission_denials":null,"model_usage":null}`: &SessionEnded{},
		`{"is_error":false,"total_cost_usd":0,"permission_denials":[],"model_usage":{}}`:       &SessionEnded{IsError: new(false), TotalCostUSD: new(0.0), PermissionDenials: []PermissionDenial{}, ModelUsage: map[string]ModelUsage{}},
		`{"usage":{"input_tokens":0,"output_tokens":null}}`:                                    &Usage{Usage: Tokens{InputTokens: new(int64(0))}},
		`{"content":null,"bytes":null,"exit_code":0}`:                                          &ToolResult{ExitCode: new(0)},
		`{"process":{"kind":"exited","code":0,"signal":"(absent)"},"floor":null}`:              &StreamClosed{Process: Process{Kind: "exited", Code: new(0)}},
		`{"id":"c","outcome":{"result":"ok","applies_at":null,"refused":"(absent)"}}`:          Accept("c", AtOnce),
		`{"id":null,"outcome":{"result":"refused","applies_at":"(absent)"}}`:                   Refuse("", Malformed, "why"),
		`{"decision":{"decision":"allow","reason":"(absent)","input":"(absent)"}}`:             &ToolDecided{Decision: Allow()},
		`{"decision":{"decision":"replace","input":{}}}`:                                       &ToolDecided{Decision: Replace(json.RawMessage(`{}`))},
	} {
		if err := jsonmatch.Match([]byte(want), []byte(eventLine(t, Event{Payload: payload}))); err != nil {
			t.Errorf("%s: %v", payload.EventName(), err)
		}
	}
}

func TestAnEventIsOneLineOfValidText(t *testing.T) {
	line := eventLine(t, Event{Payload: &ToolResult{CallID: "a\nb\xff", Content: json.RawMessage("[\n1,\r\n\"\xff\"]")}})
	if want := `"call_id":"a\nb` + "\ufffd" + `","is_error":null,"content":[1,"` + "\ufffd" + `"]`; !strings.Contains(line, want) {
		t.Errorf("got %q, want it to hold %q", line, want)
	}
}

func TestReadingAnEvent(t *testing.T) {
	line := []byte(`{"format":"metaharness.event/1","seq":1,"run":"r","event":"warning","code":"C","message":"m","later":[1]}`)
	var event Event
	if err := event.UnmarshalJSON(line); err != nil {
		t.Fatalf("an unknown field is not ignored: %v", err)
	}
	if diff := cmp.Diff(Event{Seq: 1, Run: "r", Payload: &Warning{Code: "C", Message: "m"}}, event); diff != "" {
		t.Error(diff)
	}
	wantError(t, event.UnmarshalJSON(edit(t, line, "warning", "forecast")), `unknown event "forecast"`)
	wantError(t, event.UnmarshalJSON(edit(t, line, "event/1", "event/2")), "metaharness.event/2")
	wantError(t, event.UnmarshalJSON(edit(t, line, `"C"`, "7")), "reading a warning event")
}

func TestAnEventNeedsAPayload(t *testing.T) {
	for _, payload := range []EventPayload{nil, (*Text)(nil)} {
		if line, err := (Event{Payload: payload}).MarshalJSON(); err == nil {
			t.Errorf("%#v was written as %s", payload, line)
		}
	}
}
