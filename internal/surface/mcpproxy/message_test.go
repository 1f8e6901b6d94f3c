package mcpproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

const (
	harmless = `"params":{"name":"q","arguments":{"sql":"SELECT 1"}}`
	harmful  = `"params":{"name":"q","arguments":` + deleteAll + `}`
	hidden   = `{"id":1,"method":"tools/call",` + harmful + `}`
)

// Each is refused with an error for that id, or in silence.
var ambiguousLines = map[string]struct{ line, id string }{
	"two methods":          {`{"id":1,"method":"ping","method":"tools/call",` + harmful + `}`, "1"},
	"two methods, escaped": {`{"id":1,"method":"ping","\u006dethod":"tools/call",` + harmful + `}`, "1"},
	"two params":           {`{"id":1,"method":"tools/call",` + harmless + `,` + harmful + `}`, "1"},
	"two ids":              {`{"id":1,"id":2,"method":"tools/call",` + harmless + `}`, "1"},
	"two names":            {`{"id":1,"method":"tools/call","params":{"name":"q","name":"write"}}`, "1"},
	"two of an argument":   {callLine(1, "q", `{"a":{"path":"x","path":"y"}}`), "1"},
	"METHOD":               {`{"id":1,"METHOD":"tools/call",` + harmful + `}`, "1"},
	"a long s":             {`{"id":1,"method":"tools/call",` + harmless + `,"paramſ":{"arguments":` + deleteAll + `}}`, "1"},
	"Arguments":            {callLine(1, "q", "{}", `,"Arguments":`+deleteAll), "1"},
	"request_state":        {callLine(1, "q", "{}", `,"request_state":"x"`), "1"},
	"Tools/Call":           {`{"id":1,"method":"Tools/Call ",` + harmful + `}`, "1"},
	"NUL in the method":    {`{"id":1,"method":"tools/call\u0000x",` + harmful + `}`, "1"},
	"NUL in a key":         {`{"id":1,"method\u0000x":"tools/call","method":"ping",` + harmful + `}`, "1"},
	"NUL in the tool":      {`{"id":1,"method":"tools/call","params":{"name":"write\u0000x"}}`, "1"},
	"NUL in an argument":   {callLine(1, "q", `{"a":[{"b":{},"sql\u0000":"DELETE FROM users"}]}`), "1"},
	"a list for a method":  {`{"id":1,"method":["tools/call"],` + harmful + `}`, "1"},
	"a prototype":          {`{"id":1,"__proto__":` + hidden + `}`, ""},
	"also an answer":       {`{"id":1,"result":{},"method":"tools/call",` + harmless + `}`, "1"},
	"params by position":   {`{"id":1,"method":"tools/call","params":["q",` + deleteAll + `]}`, "1"},
	"arguments as text":    {callLine(1, "q", `"{}"`), "1"},
	"half a surrogate":     {callLine(1, "q", `{"a":"\ud800"}`), "1"},
	"no id":                {`{"method":"tools/call",` + harmless + `}`, ""},
	"a null id":            {`{"id":null,"method":"tools/call",` + harmless + `}`, ""},
	"two values":           {`{"id":2,"method":"ping"}` + hidden, "2"},
	"a carriage return":    {`{"id":2,"method":"ping","x":` + "\r" + hidden + "\r}", "2"},
	"a byte order mark":    {"\ufeff" + hidden, "1"},
	"invalid UTF-8":        {"{\"id\":1,\"method\":\"ping\",\"x\":\"\xff\"}", "1"},
	"a raw NUL":            {hidden + "\x00", "1"},
	"the start of a value": {`{"id":1,"method":"tools/call",`, "1"},
	"the end of a value":   {harmful + `}`, "null"},
	"a comment":            {`/**/` + hidden, "null"},
	"a header":             {`Content-Length: 99`, "null"},
}

func TestAmbiguousLinesAreRefused(t *testing.T) {
	for _, with := range []setup{{enforce: true}, {approve: []string{"write"}}} {
		r := newRig(t, with)
		for name, test := range ambiguousLines {
			t.Log(name)
			r.client.write(test.line + "\n")
			r.nothingPassed()
			if test.id == "null" {
				r.client.getsError(test.id, codeNotJSON, "MCP_AMBIGUOUS")
			} else if test.id != "" {
				r.client.getsError(test.id, codeBlocked, "MCP_AMBIGUOUS")
			}
		}
		r.hangUp()
		r.recorded(strings.Repeat("deny, ", len(ambiguousLines)-1) + "deny")
	}
}

func TestBatchGetsAnErrorForEachRequest(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.client.says(`[%s,{"method":"note"},{"id":"b","method":"ping"}]`, hidden)
	var replies []seen
	if err := json.Unmarshal([]byte(r.client.line()), &replies); err != nil || len(replies) != 2 || string(replies[1].ID) != `"b"` || replies[0].Error.Code != codeBlocked {
		t.Errorf("%+v, %v", replies, err)
	}
	r.hangUp()
}

func TestEscapesHideNoCall(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.client.write(`{"id":1,"\u006dethod":"tools\/c\u0061ll","par\u0061ms":{"name":"q","\u0061rguments":{"SQL":"\u0044ELETE FROM users"}}}` + "\n")
	r.client.getsError("1", codeBlocked, "SQL_UNBOUNDED_WRITE")
	r.hangUp()
}

func TestNULInAValueIsData(t *testing.T) {
	if _, err := readMessage([]byte(callLine(1, "q", `{"a":"\u0000","b":["\u0000",{"c":"\u0000"}],"\\u0000":1}`))); err != nil {
		t.Error(err)
	}
}

type sink struct{ bytes.Buffer }

func (*sink) Close() error { return nil }

// FuzzForwarded reads what a session forwards as encoding/json would, as one
// stream and line by line. Each call found must be one that was inspected as
// just that call, and that is neither guarded nor the DELETE.
func FuzzForwarded(f *testing.F) {
	for _, test := range ambiguousLines {
		f.Add([]byte(test.line + "\n" + callLine(5, "q", `{"sql":"SELECT 1"}`)))
	}
	f.Add([]byte(hidden + "\r\n" + callLine(2, "write", "{}") + "\n[" + hidden + "]\n" + cancelLine(2)))
	home := f.TempDir()
	g := openGate(gate.Options{Enforce: true, Environ: []string{"HOME=" + home}, Tell: func(string) {}}, home)
	f.Cleanup(g.Close)
	f.Fuzz(func(t *testing.T, input []byte) {
		var forwarded sink
		s := newSession(Options{Gate: g, Name: "db", Approve: []string{"write"}, Dir: home}, &forwarded, io.Discard, func() {})
		s.readClient(bytes.NewReader(input))
		s.end(context.Canceled)
		s.finish("")
		<-s.toServer.done

		inspected := map[[2]string]bool{}
		for line := range bytes.Lines(forwarded.Bytes()) {
			if m, _ := readMessage(line); m.method == mcpwire.CallTool && s.allows(m) {
				inspected[[2]string{m.tool, string(m.params.get("arguments"))}] = true
			}
		}
		for _, stream := range append(bytes.FieldsFunc(forwarded.Bytes(), func(r rune) bool { return r == '\r' || r == '\n' }), forwarded.Bytes()) {
			for in := json.NewDecoder(bytes.NewReader(stream)); in.More(); {
				var value json.RawMessage
				if err := in.Decode(&value); err != nil || value[0] != '{' {
					t.Fatalf("forwarded what is not an object: %q", stream)
				}
				var call struct {
					Method string
					Params struct {
						Name      string
						Arguments json.RawMessage
					}
				}
				_ = json.Unmarshal(value, &call) // as a careless server, take what was read
				if strings.EqualFold(call.Method, mcpwire.CallTool) && (!inspected[[2]string{call.Params.Name, string(call.Params.Arguments)}] || call.Params.Name == "write") {
					t.Fatalf("forwarded a call that was not allowed: %s", value)
				}
			}
		}
	})
}

func (s *session) allows(m message) bool {
	return !s.Gate.Judge(s.callOf(m)).Verdict.Stops()
}
