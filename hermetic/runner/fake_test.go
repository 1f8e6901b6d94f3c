package runner_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors/fakevendor"
	"github.com/metaharness/metaharness/protocol"
)

const fakeKey = "sk-test-placeholder"

// The parts of a fake vendor's script, cut down from what 2.1.240 writes.
const (
	fakeInitialize = `version 2.1.240
> {"request":{"subtype":"initialize"}}
< {"type":"control_response","response":{"subtype":"success","request_id":"$ID","response":{"hooks_applied":true,"output_style":"default","account":{"apiKeySource":"ANTHROPIC_API_KEY"}}}}
> {"request":{"subtype":"get_settings"}}
`
	fakeSettings = `< {"type":"control_response","response":{"subtype":"success","request_id":"$ID","response":{"effective":{"permissions":{"ask":["*"]},"disableAllHooks":true},"sources":[{"source":"flagSettings"}]}}}
`
	fakeInit = `> {"type":"user"}
< {"type":"system","subtype":"init","cwd":"$CWD","session_id":"s","tools":["Task","Bash","Edit","Glob","Grep","Read","Skill","TodoWrite","WebFetch","Write"],"mcp_servers":[],"plugins":[],"apiKeySource":"ANTHROPIC_API_KEY","claude_code_version":"2.1.240","output_style":"default"}
`
	fakeOpening = fakeInitialize + fakeSettings + fakeInit
	fakeResult  = `< {"type":"result","subtype":"success","is_error":false,"terminal_reason":"completed","result":"Done."}
`
	fakeEnding = fakeResult + "eof\n"
	// fakeStopped waits to be told that the run is over.
	fakeStopped = `> {"request":{"subtype":"interrupt"}}` + "\neof\n"
)

func fakeText(text string) string {
	return `< {"type":"assistant","message":{"content":[{"type":"text","text":"` + text + `"}]}}` + "\n"
}

// A fakeCall writes the steps of one tool call.
type fakeCall struct{ id, tool, input string }

func shellCall(id string) fakeCall { return fakeCall{id, "Bash", `{"command":"touch marker"}`} }

func fileCall(id, tool, path string) fakeCall {
	return fakeCall{id, tool, fmt.Sprintf(`{"file_path":%q}`, path)}
}

func (c fakeCall) fill(steps string) string {
	return strings.NewReplacer("$CALL", c.id, "$TOOL", c.tool, "$INPUT", c.input).Replace(steps) + "\n"
}

func (c fakeCall) announced() string {
	return c.fill(`< {"type":"assistant","message":{"content":[{"type":"tool_use","id":"$CALL","name":"$TOOL","input":$INPUT}]}}`)
}

func (c fakeCall) atHook() string {
	return c.announced() + c.fill(`< {"type":"control_request","request_id":"hook-$CALL","request":{"subtype":"hook_callback","input":{"cwd":"$CWD","tool_name":"$TOOL","tool_input":$INPUT,"tool_use_id":"$CALL"}}}`)
}

func (c fakeCall) told(decision string) string {
	return c.fill(`> {"response":{"request_id":"hook-$CALL","response":{"hookSpecificOutput":{"permissionDecision":"` + decision + `"}}}}`)
}

func (c fakeCall) ran() string {
	return c.fill(`< {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"$CALL","content":"ok"}]}}`)
}

func (c fakeCall) allowed() string {
	return c.atHook() + c.told("(absent)") + c.fill(`< {"type":"control_request","request_id":"ask-$CALL","request":{"subtype":"can_use_tool","tool_name":"$TOOL","input":$INPUT,"tool_use_id":"$CALL"}}
> {"response":{"request_id":"ask-$CALL","response":{"behavior":"allow"}}}`) + c.ran()
}

func (c fakeCall) denied() string { return c.atHook() + c.told("deny") }

func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := realpath.Abs(t.TempDir())
	testkit.Must(t, err)
	return dir
}

// fake returns the options of a hermetic run whose vendor plays script. The
// time-out only keeps a broken test from hanging.
func fake(t testing.TB, script string) runner.Options {
	t.Helper()
	home := tempDir(t)
	file := filepath.Join(home, "vendor.txt")
	testkit.Must(t, os.WriteFile(file, []byte(script), 0o600))
	vendor, err := fakevendor.Command(file)
	testkit.Must(t, err)
	return runner.Options{
		Prompt: "the prompt", Hermetic: protocol.HermeticOn, Vendor: vendor, Timeout: 5 * time.Minute,
		Credentials: adapter.APIKey, Environ: []string{"HOME=" + home, "ANTHROPIC_API_KEY=" + fakeKey},
	}
}

func start(t testing.TB, options runner.Options) *runner.Run {
	t.Helper()
	run, err := runner.Start(t.Context(), claude.Adapter{}, options)
	testkit.Must(t, err)
	return run
}

// An outcome is a finished run.
type outcome struct {
	runner.Result
	events []protocol.Event
}

func play(t testing.TB, options runner.Options) outcome {
	t.Helper()
	return watch(t, start(t, options), func(protocol.Event) {})
}

// watch hands each event to react, and checks what holds for every stream.
func watch(t testing.TB, run *runner.Run, react func(protocol.Event)) (o outcome) {
	t.Helper()
	for event := range run.Events() {
		o.events = append(o.events, event)
		react(event)
	}
	o.Result = run.Wait()
	o.checkStream(t)
	return o
}

func (o outcome) checkStream(t testing.TB) {
	t.Helper()
	for i, event := range o.events {
		if event.Seq != int64(i+1) {
			t.Fatalf("event %d has the seq %d", i+1, event.Seq)
		}
	}
	last := len(o.events) - 1
	if closed, ok := o.events[last].Payload.(*protocol.StreamClosed); !ok || closed.Events != int64(last) || closed.ExitCode != o.ExitCode {
		t.Fatalf("the stream ends in %+v, and the result is %+v", o.events[last].Payload, o.Result)
	}
}

// recorded reads a run's events back from its record.
func recorded(t testing.TB, result runner.Result) outcome {
	t.Helper()
	o := outcome{Result: result, events: parseEvents(t, retained(t, result.RecordDir, record.Events))}
	o.checkStream(t)
	return o
}

func parseEvents(t testing.TB, lines []byte) (events []protocol.Event) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var event protocol.Event
		testkit.Must(t, event.UnmarshalJSON(line))
		events = append(events, event)
	}
	return events
}

func retained(t testing.TB, dir, name string) []byte {
	t.Helper()
	manifest, err := record.Open(dir)
	testkit.Must(t, err)
	data, err := manifest.Read(name)
	testkit.Must(t, err)
	return data
}

func payloads[P protocol.EventPayload](events []protocol.Event) (found []P) {
	for _, event := range events {
		if payload, ok := event.Payload.(P); ok {
			found = append(found, payload)
		}
	}
	return found
}

func only[P protocol.EventPayload](t testing.TB, o outcome) P {
	t.Helper()
	found := payloads[P](o.events)
	if len(found) != 1 {
		t.Fatalf("got %d events of the type %T, want one", len(found), *new(P))
	}
	return found[0]
}

func (o outcome) warned(code, words string) bool {
	return slices.ContainsFunc(payloads[*protocol.Warning](o.events), func(w *protocol.Warning) bool {
		return w.Code == code && strings.Contains(w.Message, words)
	})
}

// want also fails if the vendor read anything but what its script expects.
func (o outcome) want(t testing.TB, code int, reason protocol.CloseReason, detail string) {
	t.Helper()
	got := optional.Value(o.Detail)
	if o.ExitCode != code || o.Reason != reason || !strings.Contains(got, detail) {
		t.Errorf("the run ended with %d, %s, %q; want %d, %s, %q", o.ExitCode, o.Reason, got, code, reason, detail)
	}
	if complaint := retained(t, o.RecordDir, record.Stderr); len(complaint) > 0 {
		t.Errorf("%s", complaint)
	}
}

func (o outcome) wantCompleted(t testing.TB) {
	t.Helper()
	o.want(t, protocol.ExitOK, protocol.Completed, "")
}
