package claude_test

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

func TestTotalsOverTwoTurns(t *testing.T) {
	d := replaying(t)
	d.line(initLine)
	d.feed(`{"type":"result","result":"one","num_turns":2,"duration_ms":100,"duration_api_ms":40,"ttft_ms":7,"total_cost_usd":0.25,
		"usage":{"input_tokens":10},"modelUsage":{"opus":{"inputTokens":10,"outputTokens":1}},
		"permission_denials":[{"tool_use_id":"t1"}]}`, "turn.ended")
	d.feed(initLine, "turn.started")
	d.feed(`{"type":"result","result":"two","num_turns":3,"duration_ms":200,"duration_api_ms":90,"ttft_ms":9,"total_cost_usd":0.75,
		"usage":{"input_tokens":20,"service_tier":"standard"},
		"modelUsage":{"opus":{"inputTokens":30,"outputTokens":3,"costUSD":0.5},"haiku":{"inputTokens":500,"outputTokens":50,"costUSD":0.25}},
		"permission_denials":[{"tool_use_id":"t1"},{"tool_use_id":"t2"}]}`, "turn.ended")
	d.match(d.want(d.Close(), "session.ended").Events[0], `{
		"final_answer":{"text":"two"},"num_turns":5,"duration_ms":300,"duration_api_ms":90,"ttft_ms":7,"total_cost_usd":0.75,
		"usage":{"input_tokens":530,"output_tokens":53,"cache_read_input_tokens":null,"service_tier":"standard"},
		"model_usage":{"opus":{"input_tokens":30,"cost_usd":0.5},"haiku":{"input_tokens":500}},
		"permission_denials":[{"tool_use_id":"t1"},{"tool_use_id":"t2"}]}`)
}

func TestTotalsThatNobodyReportedAreNull(t *testing.T) {
	d := replaying(t)
	d.line(`{"type":"result"}`)
	d.match(d.want(d.Close(), "session.ended").Events[0],
		`{"final_answer":null,"is_error":null,"num_turns":null,"total_cost_usd":null,"usage":null,"model_usage":null,"permission_denials":null}`)
}

func TestUsageComesOnceThoughRequestsInterleave(t *testing.T) {
	const first = `{"type":"assistant","message":{"id":"m1","model":"opus","usage":{"input_tokens":1},"content":[{"type":"text","text":"a"}]}}`
	d := replaying(t)
	d.feed(first, "usage text")
	d.feed(swap(t, first, "m1", "m2"), "usage text")
	d.feed(first, "text")
	d.feed(swap(t, first, `"m1","model":"opus"`, `"m3","model":"<synthetic>"`), "injection:harness")
}

func TestHowATurnEnded(t *testing.T) {
	answering := adapter.Spec{OutputSchema: []byte(`{"type":"object"}`)}
	for _, c := range []struct {
		spec   adapter.Spec
		fields string
		reason protocol.CloseReason // empty: nobody found out
		detail string
	}{
		{fields: `"subtype":"success","is_error":false`, reason: protocol.Completed},
		{fields: `"subtype":"success","is_error":true,"terminal_reason":"api_error","api_error_status":529,"result":"Overloaded"`, reason: protocol.Errored, detail: "(api_error 529): Overloaded"},
		{fields: `"subtype":"success","is_error":false,"terminal_reason":"hook_stopped"`, reason: protocol.Errored, detail: "hook_stopped"},
		{fields: `"subtype":"error_max_turns","is_error":true`, reason: protocol.Budget, detail: "--max-turns"},
		{fields: `"subtype":"error_max_budget_usd","is_error":true`, reason: protocol.Budget, detail: "--max-budget-usd"},
		{fields: `"subtype":"success"`},
		{fields: `"is_error":false`},
		{spec: answering, fields: `"subtype":"success","is_error":false,"structured_output":null`, reason: protocol.Errored, detail: "structured answer"},
		{spec: answering, fields: `"subtype":"success","is_error":false,"structured_output":{}`, reason: protocol.Completed},
	} {
		d := running(t, c.spec)
		d.feed(`{`+c.fields+`,"type":"result"}`, "turn.ended done")
		var got adapter.Ending
		if ending := d.Evidence().Ending; ending != nil {
			got = *ending
		}
		if got.Reason != c.reason || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s ends as %+v, want %q with %q", c.fields, got, c.reason, c.detail)
		}
	}
}

func TestOnlyA401EndsTheRetries(t *testing.T) {
	const retry = `{"type":"system","subtype":"api_retry","attempt":1,"error_status":529,"error":"overloaded"}`
	d := running(t, adapter.Spec{})
	d.feed(retry, "API_RETRY")
	d.feed(swap(t, retry, "529", "null"), "API_RETRY")
	d.match(d.feed(swap(t, retry, "529", "401"), "auth.expired abort").Events[0], `{"credential_source":"ANTHROPIC_API_KEY","source_line":6}`)
}
