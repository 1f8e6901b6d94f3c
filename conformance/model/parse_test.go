package model

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/protocol"
)

const sample = "testdata/script-1.yaml"

func parse(t *testing.T, source string) *Script {
	t.Helper()
	script, err := Parse([]byte(source))
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	return script
}

func TestStoredSample(t *testing.T) {
	want := &Script{Files: map[string]string{"docs/a.txt": "one\n"}, Turns: []Turn{
		{Thinking: "Where to begin?", Text: "yes", Delay: 20 * time.Millisecond, Calls: []Call{
			{Op: protocol.FileRead, Path: "docs/a.txt", Input: []byte(`{"limit":10}`)},
			{Op: protocol.FileWrite, Path: "b.txt"},
			{Op: protocol.FileEdit, Path: "docs/a.txt", Old: "one", New: "007"},
			{Op: protocol.DirList, Path: "docs", Pattern: "*.txt"},
			{Op: protocol.Search, Pattern: "one"},
			{Op: protocol.WebRead, URL: "https://example.invalid", Prompt: "Sum it up."},
			{Op: protocol.SkillLoad, Skill: "review"},
			{Op: protocol.TaskTodo, Todos: []string{"first"}},
			{Op: protocol.MCPCall, Server: "db", Tool: "query", Input: []byte(`{"rows":[1,true,null]}`)},
			{Tool: "NotebookEdit", Input: []byte(`{"cell":"1"}`)},
		}},
		{Repeat: 3, Calls: []Call{{Op: protocol.Shell, Command: "echo {n}"}}},
		{Calls: []Call{{Op: protocol.SubagentSpawn, Prompt: "Look around.", Turns: []Turn{{Text: "Nothing here."}}}}},
		{Error: &Error{Status: 529}},
		{Error: &Error{Status: 400, Message: "prompt is too long"}},
		{Cut: true},
	}}
	stored, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{string(stored), "\ufeff" + strings.ReplaceAll(string(stored), "\n", "\r\n")} {
		if diff := cmp.Diff(want, parse(t, source)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestSpellingsOfOneScript(t *testing.T) {
	want := []Turn{{Text: "é/😀\n"}}
	for _, source := range []string{
		"- text: |\r\n    é/😀\r\n",
		"---\nturns:\n- text: \"é/😀\\n\"\n...\n",
		`[{"text":"\u00e9\/\ud83d\ude00\n"}]`,
		"\ufeff{\r\n\t\"turns\": [\r\n\t\t{\"text\":\t\"é/😀\\n\"}\r\n\t]\r\n}\r\n",
		"\t[{\"text\"\n:\"é/😀\\n\"}]",
	} {
		if diff := cmp.Diff(want, parse(t, source).Turns); diff != "" {
			t.Errorf("%q (-want +got):\n%s", source, diff)
		}
	}
}

func TestErrorsGiveThePlaceAndTheFix(t *testing.T) {
	for _, c := range []struct{ source, place, fix string }{
		{"", "line 1", "- text: hello"},
		{"hello", "line 1", "- text: hello"},
		{"- text: a\n- hello", "line 2", "a turn has keys"},
		{"- text: a\n- txt: b", "line 2, column 3", `"txt" in a turn; use call, calls,`},
		{"[\n\t{\"txt\": \"\\ud83d\\ude00\"}]", "line 2, column 3", `"txt" in a turn`},
		{"[{\"text\": \"a\",\n\"text\": \"b\"}]", "line 2", "appears twice"},
		{"- text: a\n- text: b: c", "line 2", "quote text that has a colon"},
		{"- text: a\n---\n- text: b", "line 2", "keep to one"},
		{"- text: a\n- text: \xe9", "line 2", "save the file as UTF-8"},
		{"format: metaharness.script/2\nturns: [{text: a}]", "line 1", "this release reads"},
		{"turns: [{text: a}]\nfiles: {../a: b}", "line 2", "within the working folder"},
		{"- delay: 1s", "line 1", "needs a text, a call"},
		{"- text: a\n  delay: 5", "line 2", "500ms"},
		{"- text: a\n  repeat: 0", "line 2", "from 1 to"},
		{"- cut: yes", "line 1", "true or false"},
		{"- error: 200", "line 1", "from 400 to 599"},
		{"- error: {message: a}", "line 1", "such as 529"},
		{"- {error: 500, text: a}", "line 1", "a turn of its own"},
		{"- calls: {op: shell}", "line 1", "want a list"},
		{"- call: {op: Bash}", "line 1", "file.read"},
		{"- call: {op: file.edit, path: a}", "line 1", "needs old, new"},
		{"- call:\n    op: shell\n    path: a", "line 3", "it takes command"},
		{"- call: {tool: X, input: [1]}", "line 1", "keys and values"},
		{"- &t {call: {tool: X, turns: [*t]}}", "line 1", "holds itself"},
	} {
		if _, err := Parse([]byte(c.source)); err == nil || !strings.Contains(err.Error(), c.place) || !strings.Contains(err.Error(), c.fix) {
			t.Errorf("%q: got %v, want %q and %q", c.source, err, c.place, c.fix)
		}
	}
}

func TestLoad(t *testing.T) {
	demo, err := Load("demo")
	if err != nil {
		t.Fatal(err)
	}
	if read, shell := demo.Turns[0].Calls[0], demo.Turns[1].Calls[0]; demo.Files[read.Path] == "" || shell.Op != protocol.Shell {
		t.Errorf("the demo makes the calls %+v and %+v, want a read of its own file and a shell", read, shell)
	}
	file := filepath.Join(t.TempDir(), "script.yaml")
	if _, err := Load(file); err == nil || !strings.Contains(err.Error(), `"demo"`) {
		t.Errorf("got %v, want the demo suggested", err)
	}
	if err := os.WriteFile(file, []byte("[]"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(file); err == nil || !strings.HasPrefix(err.Error(), file+": line 1") {
		t.Errorf("got %v, want the file and the line", err)
	}
}

// What parses can be played.
func FuzzParse(f *testing.F) {
	stored, err := os.ReadFile(sample)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stored)
	f.Add([]byte(`[{"call":{"tool":"X","input":{"a":"\ud800","b":1e400}}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		script, err := Parse(data)
		if err != nil {
			return
		}
		for _, turn := range script.Turns {
			if events := streamOf(exchange{}.compose(reply{Turn: turn})); len(events) < 6 || len(encode(events)) == 0 {
				t.Errorf("%+v streams as %d events", turn, len(events))
			}
		}
	})
}
