package modelapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func events(data ...string) []byte {
	return []byte("event: any\r\ndata: " + strings.Join(data, "\r\n\r\n: a comment\n\ndata:") + "\n\n")
}

func delta(index int, kind, name, words string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":"%s","%s":"%s"}}`, index, kind, name, words)
}

var messagesStream = events(
	`{"type":"message_start","message":{"id":"m1","model":"big","usage":{"input_tokens":3,"cache_read_input_tokens":40,"output_tokens":1}}}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
	delta(0, "thinking_delta", "thinking", "in /o"), `{"type": "ping"}`, delta(0, "thinking_delta", "thinking", `ld \ud83d`),
	delta(0, "thinking_delta", "thinking", `\ude00`), delta(0, "signature_delta", "signature", "/old"),
	`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"Read","input":{}}}`,
	delta(1, "input_json_delta", "partial_json", `{\"path\":\"/o`), delta(1, "input_json_delta", "partial_json", `ld/a\"}`),
	`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":9}}`, `{"type":"message_stop"}`,
)

func TestPiecesAreJoined(t *testing.T) {
	stream := ReadStream(messagesStream)
	answer := ReadStream(stream.Bytes()).Answer()
	want := []Item{{Kind: Thinking, Role: Model, Text: "in /old 😀"}, {Kind: Call, Role: Model, CallID: "c1", Name: "Read", Text: `{"path":"/old/a"}`}}
	if diff := cmp.Diff(want, answer.Items); diff != "" || len(stream) != 8 {
		t.Errorf("%d events\n%s", len(stream), diff)
	}
	if answer.ID != "m1" || answer.Usage.Total() != 52 || !answer.Ended {
		t.Errorf("%+v", answer)
	}
	if cut := ReadStream(messagesStream[:len(messagesStream)-5]).Answer(); cut.Ended {
		t.Error("a stream that was cut has ended")
	}
}

func TestAnEditSparesWhatIsSigned(t *testing.T) {
	edit := Edit{Words: strings.NewReplacer("/old", "/new", "c1", "c2").Replace, Free: true}
	var edited Stream
	for _, event := range ReadStream(messagesStream) {
		edited = append(edited, edit.Apply(event))
	}
	answer := edited.Answer()
	if got := answer.Items[0].Text + answer.Items[1].Text + answer.Items[1].CallID; got != `in /old 😀{"path":"/new/a"}c1` {
		t.Error(got)
	}
	if answer.Usage.Total() != 0 || !strings.Contains(string(edited.Bytes()), `"signature":"/old"`) {
		t.Errorf("%s", edited.Bytes())
	}
}

func TestAResponseLosesOnlyItsEcho(t *testing.T) {
	piece := `{"type":"response.output_text.delta","sequence_number":%d,"item_id":"%s","delta":"%s"}`
	stream := ReadStream(events(
		fmt.Sprintf(piece, 1, "a", "He"), fmt.Sprintf(piece, 2, "a", "llo"), fmt.Sprintf(piece, 3, "b", "!"),
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c","namespace":"n","name":"f","arguments":"{}"}}`,
		`{"type":"response.completed","response":{"id":"r","instructions":"echo","tools":["echo"],`+
			`"usage":{"input_tokens":50,"input_tokens_details":{"cached_tokens":30},"output_tokens":5}}}`, "[DONE]"))
	raw, answer := string(stream.Bytes()), stream.Answer()
	if len(stream) != 4 || !strings.Contains(raw, `"delta":"Hello"`) || strings.Contains(raw, "echo") {
		t.Error(raw)
	}
	if *answer.Usage.InputTokens != 20 || answer.Usage.Total() != 55 || answer.Items[0].Name != "n.f" {
		t.Errorf("%+v", answer)
	}
}

func read(t *testing.T, path, body string) *Request {
	t.Helper()
	split, err := Split([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return NewReader().Read(path, split)
}

func TestPurposes(t *testing.T) {
	const tools = `"tools":[{"name":"Bash","input_schema":{}}]`
	const summary = `{"role":"user","content":"Your task is to create a detailed summary of the conversation so far"}`
	for _, c := range []struct {
		path, body string
		want       Purpose
	}{
		{"/v1/messages", `{` + tools + `,"messages":[{"role":"user","content":"go"}]}`, Turn},
		{"/v1/messages", `{` + tools + `,"messages":[` + summary + `]}`, Summary},
		{"/v1/messages", `{` + tools + `,"messages":[` + summary + `,{"role":"assistant","content":"no"},{"role":"user","content":"go"}]}`, Turn},
		{"/v1/messages", `{"tools":[{"type":"web_search_1","name":"web_search"}],"messages":[]}`, Aside},
		{"/v1/messages/count_tokens", `{"messages":[]}`, Lookup},
		{"/responses", `{"input":[]}`, Turn},
		{"/responses/compact", `{"input":[]}`, Summary},
		{"/alpha/search", `{"query":"x"}`, Aside},
	} {
		if got := read(t, c.path, c.body).Purpose; got != c.want {
			t.Errorf("%s %s is a %s", c.path, c.body, got)
		}
	}
}

func TestAMessageGoesBeforeAClosingSystemMessage(t *testing.T) {
	request := read(t, "/v1/messages", `{"messages":[{"role":"user","content":"go"},{"role":"system","content":"note"}],"n":1}`)
	got := string(request.With([]Message{{`"one"`, request.End()}, {"two", request.End()}}))
	want := `{"messages":[{"role":"user","content":"go"},{"role":"user","content":[{"type":"text","text":"\"one\""}]},` +
		`{"role":"user","content":[{"type":"text","text":"two"}]},{"role":"system","content":"note"}],"n":1}`
	if got != want {
		t.Error(got)
	}
}

func TestInstructionsAndToolsAreFoundAmongTheInput(t *testing.T) {
	request := read(t, "/responses", `{"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"clock","tools":[{"name":"sleep"}]}]},`+
		`{"type":"message","role":"developer","content":[{"type":"input_text","text":"rules"}]},{"role":"user","content":"go"}]}`)
	if got := fmt.Sprint(request.System, request.Tools[0].Name, request.Words(), len(request.Since(nil))); got != "[rules]clock.sleepgo1" {
		t.Error(got)
	}
}
