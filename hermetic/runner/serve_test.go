package runner_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

const bom = "\xef\xbb\xbf"

func commandLine(id, rest string) string {
	return `{"format":"metaharness.command/1","id":"` + id + `",` + rest + `}`
}

const decideUnknown = `"command":"tool.decide","call_id":"none","decision":{"decision":"allow"}`

// readCommands gives a run its commands while it holds a call, so that it can't
// end before they do. It returns each result as "ID CODE".
func readCommands(t testing.TB, commands io.Reader) (results []string, o outcome) {
	t.Helper()
	run := start(t, asking(t, fakeOpening+shellCall("held").denied()+fakeEnding))
	o = watch(t, run, func(event protocol.Event) {
		if _, ok := heldCall(event); ok {
			go run.ReadCommands(commands)
		}
	})
	for _, result := range payloads[*protocol.CommandResult](o.events) {
		id, code := "null", protocol.RefusalCode("ok")
		if result.ID != nil {
			id = *result.ID
		}
		if result.Outcome.Refused != nil {
			code = result.Outcome.Refused.Code
		}
		results = append(results, id+" "+string(code))
	}
	return results, o
}

func TestEveryCommandLineGetsOneResult(t *testing.T) {
	t.Parallel()
	kinds := []struct{ line, result string }{
		{"", ""},
		{" \t", ""},
		{commandLine("$N", decideUnknown), "$N UNKNOWN_CALL"},
		{commandLine("$N", decideUnknown+`,"later":1`), "$N UNKNOWN_CALL"},
		{commandLine("$N", `"command":"steer","text":"go on"`), "$N UNSUPPORTED_CONTROL"},
		{commandLine("$N", `"command":"steer"`), "$N MALFORMED"},
		{commandLine("$N", `"command":"dance"`), "$N MALFORMED"},
		{commandLine("$N", `"command":"halt","command":"halt"`), "$N MALFORMED"},
		{commandLine("$N", `"command":"halt"`) + "{}", "$N MALFORMED"},
		{`{"id":"$N","command":"halt"}`, "$N MALFORMED"},
		{`{"id":"$N","comm`, "$N MALFORMED"},
		{`{"id":7}`, "null MALFORMED"},
		{"null", "null MALFORMED"},
		{"\xff\x00\x1b[2J", "null MALFORMED"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var input strings.Builder
	var want []string
	for n := range 1000 {
		kind, number := kinds[random.IntN(len(kinds))], strings.NewReplacer("$N", fmt.Sprint(n)).Replace
		input.WriteString(pick("", "", bom) + number(kind.line) + pick("\n", "\r\n"))
		if kind.result != "" {
			want = append(want, number(kind.result))
		}
	}
	input.WriteString(commandLine("no-newline", decideUnknown))
	got, o := readCommands(t, iotest.OneByteReader(strings.NewReader(input.String())))
	o.wantCompleted(t)
	if diff := cmp.Diff(append(want, "no-newline UNKNOWN_CALL"), got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}

func TestACommandWithAnUnknownFieldIsCarriedOutWithAWarning(t *testing.T) {
	t.Parallel()
	line := commandLine("a", `"command":"tool.decide","call_id":"held","ttl":5,"decision":{"decision":"deny","reason":"No.","why":1}`)
	got, o := readCommands(t, strings.NewReader(line))
	if diff := cmp.Diff([]string{"a ok"}, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
	if !o.warned("UNKNOWN_FIELD", "decision.why, ttl") {
		t.Error("no warning names the fields")
	}
}

func TestCommandLineOverTheLimit(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	long := commandLine("long", `"command":"halt","reason":"`+strings.Repeat("x", 65<<20)+`"`)
	got, o := readCommands(t, strings.NewReader(long+"\n"+commandLine("next", decideUnknown)+"\n"))
	o.wantCompleted(t)
	if diff := cmp.Diff([]string{"long MALFORMED", "next UNKNOWN_CALL"}, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}

func FuzzReadCommands(f *testing.F) {
	f.Add(bom + commandLine("a", decideUnknown) + "\r\n\r\n" + bom + "\n{")
	f.Add(commandLine(`\ud800`, `"command":"frame.set","frame":{"operations":[null]}`) + "\n\xff\n[[[")
	f.Add(commandLine("a", `"command":"tool.decide","call_id":"x","decision":{"decision":"replace","input":{}}`))
	f.Fuzz(func(t *testing.T, input string) {
		want := 0
		for line := range strings.Lines(input) {
			if cmd, err := protocol.ParseCommand([]byte(line)); err == nil {
				if decide, ok := cmd.Payload.(*protocol.ToolDecide); !ok || decide.CallID == "held" {
					t.Skip("a good command may end the run before its input")
				}
			}
			if strings.TrimSpace(strings.TrimPrefix(line, bom)) != "" {
				want++
			}
		}
		got, o := readCommands(t, strings.NewReader(input))
		o.wantCompleted(t)
		if len(got) != want {
			t.Errorf("%d lines got the results %q", want, got)
		}
	})
}

func TestServeWritesWhatItRecords(t *testing.T) {
	t.Parallel()
	var stream bytes.Buffer
	result, err := start(t, fake(t, fakeOpening+fileCall("t1", "Read", "a").allowed()+fakeEnding)).Serve(strings.NewReader(""), &stream)
	testkit.Must(t, err)
	o := recorded(t, result)
	o.wantCompleted(t)
	if diff := cmp.Diff(o.events, parseEvents(t, stream.Bytes())); diff != "" {
		t.Errorf("events (-recorded +written):\n%s", diff)
	}
}

func TestServeToAClosedReader(t *testing.T) {
	t.Parallel()
	reader, events := io.Pipe()
	reader.Close()
	result, err := start(t, fake(t, fakeOpening+fakeStopped)).Serve(strings.NewReader(""), events)
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
	recorded(t, result).want(t, protocol.ExitUnfinished, protocol.Killed, "went away")
}
