package model

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

const (
	withTools = `{"model":"m","tools":[{"name":"Read"}]}`
	streaming = `{"model":"m","stream":true}`
)

// A client is one thread of one session of a vendor.
type client struct {
	t                         *testing.T
	url, path, session, agent string
}

func serve(t *testing.T, source string, watch func(Request)) client {
	t.Helper()
	server, err := Serve(parse(t, source), watch)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return client{t: t, url: server.URL}
}

func (c client) post(body string) (status int, reply []byte, err error) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url+cmp.Or(c.path, "/v1/messages?beta=true"), strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("X-Claude-Code-Session-Id", c.session)
	request.Header.Set("X-Claude-Code-Agent-Id", c.agent)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return value
}

// want sends body once for each reply, which has a line for each block.
func (c client) want(body string, replies ...string) {
	c.t.Helper()
	for _, want := range replies {
		status, reply, err := c.post(body)
		got := []string{fmt.Sprintf("%d %s", status, reply)}
		if err == nil && status == http.StatusOK {
			got = nil
			for _, b := range decode[message](c.t, reply).Content {
				got = append(got, *cmp.Or(b.Text, b.Thinking, new(b.Name+" "+string(b.Input))))
			}
		}
		if strings.Join(got, "\n") != want {
			c.t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
		}
	}
}

func TestCallsInTheVendorsTerms(t *testing.T) {
	script, err := Load(sample)
	if err != nil {
		t.Fatal(err)
	}
	server, err := Serve(script, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	client{t: t, url: server.URL}.want(withTools, `Where to begin?
yes
Read {"file_path":"docs/a.txt","limit":10}
Write {"content":"","file_path":"b.txt"}
Edit {"file_path":"docs/a.txt","new_string":"007","old_string":"one"}
Glob {"path":"docs","pattern":"*.txt"}
Grep {"output_mode":"content","path":".","pattern":"one"}
WebFetch {"prompt":"Sum it up.","url":"https://example.invalid"}
Skill {"skill":"review"}
TodoWrite {"todos":[{"activeForm":"first","content":"first","status":"pending"}]}
mcp__db__query {"rows":[1,true,null]}
NotebookEdit {"cell":"1"}`,
		`Bash {"command":"echo 1"}`, `Bash {"command":"echo 2"}`, `Bash {"command":"echo 3"}`,
		`Agent {"description":"scripted subagent","prompt":"Look around.","subagent_type":"general-purpose"}`,
		`529 {"type":"error","error":{"type":"overloaded_error","message":"scripted overloaded_error"}}`,
		`400 {"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long"}}`)
}

func TestEachSessionStartsAtTheTop(t *testing.T) {
	one := serve(t, "[{text: a}, {text: b}]", nil)
	two := one
	two.session = "two"
	one.want(withTools, "a")
	two.want(withTools, "a", "b", "(the script has ended)")
	one.want(withTools, "b")
}

func TestLastFailureGoesOn(t *testing.T) {
	const refusal = `401 {"type":"error","error":{"type":"authentication_error","message":"no"}}`
	serve(t, "[{text: a}, {error: {status: 401, message: no}}]", nil).want(withTools, "a", refusal, refusal, refusal)
}

func TestSideRequestsTakeNoTurn(t *testing.T) {
	seen := make(chan string, 10)
	c := serve(t, "[{text: a}, {text: b}]", func(r Request) { seen <- string(r.Body) })
	const aside = "(the scripted model has no reply to a side request)"
	c.want(`{"max_tokens":1}`, aside)
	c.want(withTools, "a")
	c.want(`{}`, aside)
	counting := c
	counting.path = "/v1/messages/count_tokens"
	if status, _, _ := counting.post(withTools); status != http.StatusNotFound {
		t.Errorf("counting tokens got %d, want 404", status)
	}
	c.want(withTools, "b")
	if len(seen) != 5 || <-seen != `{"max_tokens":1}` {
		t.Error("the watcher did not get each request")
	}
}

func TestSubagentsFindTheirTurnsByPrompt(t *testing.T) {
	main := serve(t, `
- calls:
  - {op: subagent.spawn, prompt: look, turns: [{text: short}]}
  - {tool: Agent, input: {prompt: look again}, turns: [{text: long}, {text: longer}]}
- text: main`, nil)
	if _, _, err := main.post(withTools); err != nil {
		t.Fatal(err)
	}
	first, second := main, main
	first.agent, second.agent = "1", "2"
	second.want(`{"tools":[{}],"messages":[{"content":"look again"}]}`, "long", "longer")
	first.want(`{"tools":[{}],"messages":[{"content":[{"text":"<system-reminder>x"},{"text":"look"}]}]}`, "short")
	main.want(withTools, "main")
}

func wantWholeStream(t *testing.T, events []streamEvent) {
	t.Helper()
	var kinds []string
	var content strings.Builder
	for _, event := range events {
		kinds = append(kinds, strings.TrimPrefix(event.Type, "content_"))
		if delta := event.Delta; delta != nil {
			content.WriteString(*cmp.Or(delta.Text, new(delta.PartialJSON+delta.StopReason)))
		}
	}
	const want = "message_start block_start block_delta block_stop block_start block_delta block_stop message_delta message_stop"
	if got := strings.Join(slices.Compact(kinds), " "); got != want || content.String() != `two words{"command":"ls"}tool_use` {
		t.Fatalf("the stream is %s, and holds %q", got, &content)
	}
	if in, out := events[0].Message.Usage.Input, events[len(events)-2].Usage.Output; in != InputTokens || out != OutputTokens {
		t.Errorf("the usage is %d in and %d out", in, out)
	}
}

const streamed = "- {text: two words, call: {op: shell, command: ls}}"

func TestServerSentEvents(t *testing.T) {
	_, body, _ := serve(t, streamed, nil).post(streaming)
	var events []streamEvent
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			events = append(events, decode[streamEvent](t, data))
		}
	}
	wantWholeStream(t, events)
}

func TestBedrockStream(t *testing.T) {
	c := serve(t, streamed, nil)
	c.path = "/model/m/invoke-with-response-stream"
	_, body, _ := c.post("{}")
	var events []streamEvent
	for number := binary.BigEndian.Uint32; len(body) > 0; body = body[number(body):] {
		end := number(body) - 4
		if crc32.ChecksumIEEE(body[:8]) != number(body[8:]) || crc32.ChecksumIEEE(body[:end]) != number(body[end:]) {
			t.Fatalf("chunk %d has a wrong checksum", len(events))
		}
		payload := decode[map[string][]byte](t, body[12+number(body[4:]):end])
		events = append(events, decode[streamEvent](t, payload["bytes"]))
	}
	wantWholeStream(t, events)
}

func TestCutDropsTheConnection(t *testing.T) {
	c := serve(t, "- cut: true", nil)
	for _, request := range []string{streaming, "{}"} {
		if _, body, err := c.post(request); !errors.Is(err, io.ErrUnexpectedEOF) || len(body) == 0 || bytes.Contains(body, []byte("block_stop")) {
			t.Errorf("got %q and %v, want a reply that stops in its first block", body, err)
		}
	}
}
