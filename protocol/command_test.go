package protocol

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheCommandsRoundTrip(t *testing.T) {
	seen := map[string]bool{}
	for _, line := range sampleLines(t, "commands-1.jsonl") {
		for _, saved := range [][]byte{line, slices.Concat([]byte("\ufeff"), line, []byte("\r\n")), edit(t, line, `"id"`, `"later":[1],"id"`)} {
			cmd, err := ParseCommand(saved)
			if err != nil {
				t.Fatalf("%q: %v", saved, err)
			}
			seen[cmd.Payload.CommandName()] = true
			if again, err := cmd.MarshalJSON(); err != nil || !bytes.Equal(again, line) {
				t.Errorf("got %s, %v\nwant %s", again, err, line)
			}
		}
	}
	want := strings.Fields("finish frame.set halt interrupt message.inject permission.set steer tool.answer tool.decide")
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(seen))); diff != "" || len(commandPayloads) != len(want) {
		t.Errorf("there are %d commands; those with a sample (-want +got):\n%s", len(commandPayloads), diff)
	}
}

func TestMalformedCommands(t *testing.T) {
	const head = `{"format":"metaharness.command/1","id":"c","command":`
	const decide = head + `"tool.decide","call_id":"t","decision":`
	frame := sample(t, "frame-1-minimal.json")
	for _, c := range []struct{ line, id, complaint string }{
		{`halt`, "", "not valid JSON"},
		{`[]`, "", "want an object"},
		{head + `"halt"`, "c", "not valid JSON"},
		{head + `"halt"} {}`, "c", "not valid JSON"},
		{`{"x":{"id":"inner"},"id":"c",`, "c", "not valid JSON"},
		{`{"id":"c","command":"halt"}`, "c", `want "metaharness.command/1"`},
		{`{"format":"metaharness.command/1","command":"halt"}`, "", `"id" is missing`},
		{`{"format":"metaharness.command/1","id":7,"command":"halt"}`, "", `"id" must be a string`},
		{head + `"stop"}`, "c", `unknown command "stop"; use one of tool.decide, interrupt, halt`},
		{head + `"steer","text":" "}`, "c", `"text" is missing or blank`},
		{head + `"message.inject"}`, "c", `"text" is missing or blank`},
		{head + `"permission.set"}`, "c", `"posture" is missing`},
		{head + `"frame.set"}`, "c", `"frame" is missing`},
		{head + `"frame.set","frame":` + string(edit(t, frame, `"index": 2`, `"index": 3`)) + `}`, "c", "edited after it was sealed"},
		{head + `"frame.set","frame":` + string(edit(t, frame, `"node"`, `"deny":[],"node"`)) + `}`, "c", `unknown key "deny"`},
		{head + `"tool.decide","decision":{"decision":"allow"}}`, "c", `"call_id" is missing`},
		{decide + `"allow"}`, "c", `"decision" must be an object`},
		{decide + `{"decision":"Allow"}}`, "c", `unknown decision "Allow"`},
		{decide + `{"decision":"deny","reason":"\n"}}`, "c", `deny needs a "reason"`},
		{decide + `{"decision":"replace"}}`, "c", `replace needs an "input" object`},
		{decide + `{"decision":"replace","input":"ls"}}`, "c", `replace needs an "input" object`},
		{decide + `{"decision":"allow","input":{"command":"ls"}}}`, "c", "use replace"},
		{decide + `{"decision":"deny","reason":"no","decision":"allow"}}`, "c", `"decision.decision" appears twice`},
		{decide + `{"decision":"replace","input":{"command":"ls","command":"id"}}}`, "c", "appears twice"},
	} {
		t.Run(c.complaint, func(t *testing.T) {
			cmd, err := ParseCommand([]byte(c.line))
			wantError(t, err, c.complaint)
			if cmd.ID != c.id {
				t.Errorf("the id of %s is %q, want %q", c.line, cmd.ID, c.id)
			}
		})
	}
}

// checkCommand holds that a line is either refused in a result that can be
// sent, or is a command that reads back as itself.
func checkCommand(t *testing.T, line []byte) (accepted bool) {
	cmd, err := ParseCommand(line)
	if err != nil {
		eventLine(t, Event{Payload: Refuse(cmd.ID, Malformed, err.Error())})
		return false
	}
	first, err := cmd.MarshalJSON()
	if err == nil {
		cmd, err = ParseCommand(first)
	}
	if err != nil {
		t.Fatalf("%q was accepted, and then: %v", line, err)
	}
	if second, err := cmd.MarshalJSON(); err != nil || !bytes.Equal(first, second) {
		t.Fatalf("%q became %s, and then %s, %v", line, first, second, err)
	}
	return true
}

func TestDamagedCommands(t *testing.T) {
	r, lines := rand.New(rand.NewPCG(1, 2)), sampleLines(t, "commands-1.jsonl")
	outcomes := map[bool]int{}
	for range 5000 {
		outcomes[checkCommand(t, damage(r, lines[r.IntN(len(lines))]))]++
	}
	if outcomes[true] < 50 || outcomes[false] < 50 {
		t.Errorf("%d were accepted and %d refused, which tries too little of one path", outcomes[true], outcomes[false])
	}
}

func FuzzParseCommand(f *testing.F) {
	for _, line := range sampleLines(f, "commands-1.jsonl") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) { checkCommand(t, line) })
}
