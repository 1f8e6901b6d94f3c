package claude_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/protocol"
)

// callLines are what the vendor writes about one call, when all goes well.
func callLines(id, name, input string) []string {
	return []string{toolUse(id, name, input), hook(id, name, input), canUseTool(id, name, input), toolResult(id, "café\n", false)}
}

// corpus has a line of every kind that the adapter knows.
var corpus = slices.Concat(
	[]string{initializeReply, settingsReply, initLine},
	callLines("t1", "Bash", ls), callLines("t2", "Glob", `{"pattern":"{a,/b}/*"}`), callLines("t3", "Agent", `{"prompt":"look"}`),
	callLines("t4", "mcp__db__query", `{"sql":"\ud800"}`),
	[]string{
		cancelHook("t1"), notRun("t2"), toolResult("t1", "Exit code 2", true), lifecycle("u", "started"), `{"type":"keep_alive"}`, "",
		`{"type":"system","subtype":"task_started","task_id":"a1","tool_use_id":"t3"}`,
		`{"type":"system","subtype":"thinking_tokens","estimated_tokens":6}`,
		`{"type":"system","subtype":"api_retry","attempt":1,"error_status":401,"error":"authentication_failed"}`,
		`{"type":"assistant","parent_tool_use_id":"t3","timestamp":"noon","message":{"id":"m2","usage":{"input_tokens":1},"content":[{"type":"thinking","thinking":"a"},{"type":"text","text":"b"}]}}`,
		`{"type":"assistant","error":"rate_limit","message":{"model":"<synthetic>","content":[{"type":"text","text":"wait"}]}}`,
		`{"type":"user","message":{"content":"plain"}}`,
		`{"type":"stream_event","event":{"type":"message_start","message":{"id":"m3"}}}`,
		`{"type":"stream_event","event":{"delta":{"type":"text_delta","text":"pi"}}}`,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","utilization":0.5}}`,
		`{"total_cost_usd":0.5,"modelUsage":{"a":{"inputTokens":1},"b":{"inputTokens":2}},"permission_denials":[{"tool_use_id":"t1","tool_input":{}}],"type":"result"}`,
		abortedLine, successLine,
	},
)

// A ledger follows a transcript through a session, and holds its steps to what
// the protocol promises whatever the vendor writes.
type ledger struct {
	driver
	steps     []adapter.Step
	counts    map[string]int  // of each event
	open      map[string]bool // calls with a request and no result yet
	allowed   map[string]bool // calls with an allow that the permission prompt has not used
	announced map[string]bool // calls that owe a request
	resulted  bool
}

func (l *ledger) play(lines []string) {
	for i, line := range lines {
		step := l.line(line)
		l.account(int64(i+1), line, step)
		l.enter(step)
		l.checkSecondGate(line, step)
		for _, call := range step.Held {
			decision := protocol.Deny("no")
			if l.allowed[call.ID] = i%3 != 0; l.allowed[call.ID] {
				decision = protocol.Allow()
			}
			l.enter(l.Decide(call.ID, decision))
		}
	}
	l.enter(l.Close())
	if len(l.announced) > 0 {
		l.t.Fatalf("these calls were dropped: %v", l.announced)
	}
	if started, ended := l.counts["session.started"], l.counts["session.ended"]; started > 1 || ended > 1 || l.resulted && ended == 0 {
		l.t.Fatalf("the session started %d times and ended %d", started, ended)
	}
}

// A vendorLine is what the ledger reads of a line, without the adapter's help.
type vendorLine struct {
	types   []string // more than one if the key is repeated
	callID  string   // of the first call in an assistant's message
	askedID string   // of a can_use_tool request
}

func readLine(line string) (v vendorLine) {
	decoder := jsontext.NewDecoder(strings.NewReader(line), loosejson.Options)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return v
		}
		if _, index := decoder.StackIndex(decoder.StackDepth()); token.Kind() != '"' || index%2 == 1 {
			continue
		}
		switch decoder.StackPointer() {
		case "/type":
			v.types = append(v.types, token.String())
		case "/message/content/0/id":
			v.callID = token.String()
		case "/request/tool_use_id":
			v.askedID = token.String()
		}
	}
}

// account wants a line to show at once, to be the seam's own traffic, or to be
// owed by the close.
func (l *ledger) account(number int64, line string, step adapter.Step) {
	for _, event := range step.Events {
		opaque, ok := event.Payload.(*protocol.Opaque)
		if ok && (opaque.SourceLine != number || opaque.Digest != fmt.Sprintf("%x", sha256.Sum256([]byte(line)))) {
			l.t.Fatalf("line %d, %q, became %+v", number, line, opaque)
		}
	}
	if len(step.Events)+len(step.Writes)+len(step.Held) > 0 || strings.TrimSpace(line) == "" {
		return
	}
	v := readLine(line)
	is := func(kinds ...string) bool {
		return json.Valid([]byte(line)) && slices.ContainsFunc(v.types, func(kind string) bool { return slices.Contains(kinds, kind) })
	}
	switch {
	case is("control_request", "control_response", "control_cancel_request", "command_lifecycle", "keep_alive"):
	case is("result"):
		l.resulted = true
	case is("assistant") && v.callID != "":
		if !l.open[v.callID] {
			l.announced[v.callID] = true
		}
	default:
		l.t.Fatalf("line %d was dropped: %q", number, line)
	}
}

func (l *ledger) enter(step adapter.Step) {
	l.steps = append(l.steps, step)
	events := slices.Clone(step.Events)
	for _, call := range step.Held {
		request, _ := call.Requested(protocol.SeamHook)
		events = append(events, request)
	}
	for _, event := range events {
		line, err := event.MarshalJSON()
		if err == nil {
			err = new(protocol.Event).UnmarshalJSON(line)
		}
		if err != nil {
			l.t.Fatalf("%#v: %v", event.Payload, err)
		}
		l.counts[event.Payload.EventName()]++
		l.followCall(event.Payload)
	}
	for _, line := range step.Writes {
		if !json.Valid(line) || slices.Contains(line, '\n') {
			l.t.Fatalf("the vendor would exit on %q", line)
		}
	}
}

// followCall wants one request and then at most one result. An id that comes
// again after its result is another call's.
func (l *ledger) followCall(payload protocol.EventPayload) {
	switch p := payload.(type) {
	case *protocol.ToolRequested:
		if l.open[p.CallID] {
			l.t.Fatalf("%q was requested twice", p.CallID)
		}
		l.open[p.CallID] = true
		delete(l.announced, p.CallID)
	case *protocol.ToolResult:
		if !l.open[p.CallID] {
			l.t.Fatalf("%q has a result and no request", p.CallID)
		}
		delete(l.open, p.CallID)
		delete(l.allowed, p.CallID)
	}
}

func (l *ledger) checkSecondGate(line string, step adapter.Step) {
	for i := range step.Writes {
		if l.sent(step, i).Response.Response.Behavior != "allow" {
			continue
		}
		id := readLine(line).askedID
		if !l.allowed[id] {
			l.t.Fatalf("%s passed with no allow", line)
		}
		delete(l.allowed, id)
		l.counts["passed"]++
	}
}

// checkTranscript plays lines in a run and in a replay, twice each, and returns
// what the run counted.
func checkTranscript(t *testing.T, lines []string) map[string]int {
	play := func(d driver) *ledger {
		l := &ledger{driver: d, counts: map[string]int{}, open: map[string]bool{}, allowed: map[string]bool{}, announced: map[string]bool{}}
		l.play(lines)
		return l
	}
	spec := adapter.Spec{Session: true, Partial: true}
	run, replay := play(launched(t, spec)), play(replaying(t))
	if !reflect.DeepEqual(run.steps, play(launched(t, spec)).steps) || !reflect.DeepEqual(replay.steps, play(replaying(t)).steps) {
		t.Fatal("the same lines gave other steps the second time")
	}
	for _, step := range replay.steps {
		if len(step.Writes)+len(step.Held) > 0 || step.Abort != nil || replay.counts["tool.decided"] > 0 {
			t.Fatalf("a replay acts: %+v", step)
		}
	}
	return run.counts
}

func damage(r *rand.Rand, line string) string {
	from := r.IntN(len(line) + 1)
	colon := strings.IndexByte(line[from:], ':')
	if colon < 0 || r.IntN(4) == 0 {
		return line[:from]
	}
	// The old value stays, under a key that nobody knows.
	values := []string{"null", "7", "true", `""`, `"t1"`, "[]", "{}", "[null]", "1e999", `"\ud800"`, "\"\xff\""}
	from += colon + 1
	return line[:from] + values[r.IntN(len(values))] + `,"was":` + line[from:]
}

func TestTheMapperDropsNothingAndIsDeterministic(t *testing.T) {
	total := map[string]int{}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var lines []string
		for _, line := range corpus {
			switch r.IntN(8) {
			case 0: // lost
			case 1:
				lines = append(lines, corpus[r.IntN(len(corpus))], line)
			case 2:
				lines = append(lines, damage(r, line))
			default:
				lines = append(lines, line)
			}
		}
		for name, count := range checkTranscript(t, lines) {
			total[name] += count
		}
	}
	for _, name := range []string{"passed", "tool.decided", "tool.result", "opaque", "session.ended"} {
		if total[name] == 0 {
			t.Errorf("no transcript came to %s", name)
		}
	}
}

func FuzzMapper(f *testing.F) {
	for lines := range slices.Chunk(corpus[3:], 4) {
		f.Add(strings.Join(lines, "\n"))
	}
	f.Add(strings.Join(corpus[:3], "\n"))
	f.Fuzz(func(t *testing.T, transcript string) { checkTranscript(t, strings.Split(transcript, "\n")) })
}
