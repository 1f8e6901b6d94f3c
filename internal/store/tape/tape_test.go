package tape

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/store/modelapi"
)

// The sample is what users have stored, so it must keep reading. Never edit it.
func sample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../cmd/metaharness/testdata/tape-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTheSampleReads(t *testing.T) {
	read, err := Read(bytes.NewReader(sample(t)))
	if err != nil {
		t.Fatal(err)
	}
	if branch := read.Start.Files.Branch; branch != (Branch{"topic", "origin/main", strings.Repeat("3", 40)}) {
		t.Errorf("the branch is %+v", branch)
	}
	var got []string
	for _, e := range read.Exchanges {
		var line strings.Builder
		fmt.Fprintf(&line, "%d %s %q, %d tokens, answered %v:", e.Number, e.Sent.Purpose, e.Agent, e.Said.Usage.Total(), e.Answered())
		for _, item := range slices.Concat(e.New(), e.Said.Items) {
			fmt.Fprintf(&line, " [%s %s %s]", item.Role, item.Kind, item.Text)
		}
		got = append(got, line.String()+e.Said.Error+e.Answer.Text)
	}
	want := []string{
		`1 turn "", 125 tokens, answered true: [system text <system-reminder>Today is a Monday.</system-reminder>] [user text List the files] [model call {"command":"ls"}]`,
		`2 turn "", 0 tokens, answered false: [user result a.txt]Busy.`,
		`3 turn "", 107 tokens, answered true: [model text There is a.txt.]`,
		`4 turn "helper", 0 tokens, answered false: [user text Count them]No way through.`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if body := string(read.Exchanges[2].Body.Join()); strings.Contains(body, "cache_control") || !strings.Contains(body, `"text":"List the files"}]}`) {
		t.Errorf("the third request is %s", body)
	}
	if start := read.Start; read.Of("call1") != read.Exchanges[0] || start.Parent.ForkAt != "call1" || start.Context[0].Text != "Be brief." {
		t.Errorf("the start is %+v", start)
	}
}

// conversations are the requests of agents that take turns, with a cache marker on each one's last message.
func conversations(requests int) (bodies [][]byte, news int) {
	random, said := rand.New(rand.NewPCG(1, 2)), map[int][]string{}
	system := `"system":[{"text":"` + strings.Repeat("é<&>\\u2028\\ud800 ", 500) + `"}]`
	for n := range requests {
		agent, words := random.IntN(3), fmt.Sprintf("%d %s", n, strings.Repeat(fmt.Sprint(random.Int()), 50))
		last := `{"role":"user","content":[{"text":"` + words + `"`
		messages := append(slices.Clone(said[agent]), last+`,"cache_control":{"type":"ephemeral"}}]}`)
		bodies = append(bodies, fmt.Appendf(nil, `{"model":"m","messages":[%s],%s,"none":[],"n":1.50}`, strings.Join(messages, ","), system))
		said[agent], news = append(said[agent], last+"}]}"), news+len(words)
	}
	return bodies, news + len(system)
}

func written(t *testing.T, bodies ...[]byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, Start{}, func(line []byte) []byte { return line })
	for i, body := range bodies {
		if err == nil {
			err = w.Request(Request{Number: i + 1, Path: "/v1/messages"}, body)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEachRequestComesBackAndIsStoredOnce(t *testing.T) {
	bodies, news := conversations(300)
	stored := written(t, bodies...)
	if len(stored) > news*3/2 {
		t.Errorf("%d new bytes took %d", news, len(stored))
	}
	read, err := Read(bytes.NewReader(stored))
	if err != nil || len(read.Exchanges) != len(bodies) {
		t.Fatal(len(read.Exchanges), err)
	}
	for i, e := range read.Exchanges {
		if got := e.Body.Join(); !bytes.Equal(got, bodies[i]) {
			t.Fatalf("request %d came back as\n%.500s", i+1, got)
		}
	}
}

func TestOddBodiesAreKept(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, bodies := range [][]string{
		{`{"a":[{"t":"` + long + `é"}]}`, `{"a":[{"t":"` + long + `è"}]}`},
		{"{\"a\": [ {\"t\":\n \"" + long + `1"} ]}`, `{"a": [ {"t":  "` + long + `2"} ]}`},
		{`{"a":1,"a":[2,2]}`, `{"a":[2],"a":1}`, `{"a":null}`, `{"a":[null,[]]}`},
		{"{\"a\":\"\xff" + long + "\"}", "{\"a\":\"\xfe" + long + "\"}"},
	} {
		var raw [][]byte
		for _, body := range bodies {
			raw = append(raw, []byte(body))
		}
		read, err := Read(bytes.NewReader(written(t, raw...)))
		if err != nil {
			t.Fatalf("%q: %v", bodies, err)
		}
		for i, e := range read.Exchanges {
			if want := strings.NewReplacer(" ", "", "\n", "").Replace(bodies[i]); string(e.Body.Join()) != want {
				t.Errorf("%q came back as %q", want, e.Body.Join())
			}
		}
	}
}

func TestATapeThatIsCutAnywhereReadsAsFarAsItGoes(t *testing.T) {
	whole := sample(t)
	for end := bytes.IndexByte(whole, '\n') + 1; end <= len(whole); end += 7 {
		lines := whole[:bytes.LastIndexByte(whole[:end], '\n')+1]
		read, err := Read(bytes.NewReader(whole[:end]))
		if err != nil || len(read.Exchanges) != bytes.Count(lines, []byte(`{"request":{`)) || read.Torn != (len(lines) < end) {
			t.Fatalf("cut at %d: %d requests, torn %v, %v", end, len(read.Exchanges), read.Torn, err)
		}
	}
}

func TestDamageIsNamedByItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"tape/1", "tape/2", `line 1: its format is "metaharness.tape/2"`},
		{`{"format"`, `{"formal"`, "line 1: it is not the start"},
		{`{"call":`, `{"call"`, "line 4: it is not a line"},
		{`{"old":4,`, `{"old":40,`, "line 5: it builds on a part"},
		{`"tail":3`, `"tail":2`, "line 5: it builds on a part"},
		{`"keep":3`, `"keep":4`, "line 7: it builds on a part"},
		{`{"answer":{"number":3`, `{"answer":{"number":2`, "line 8: no request 2 waits"},
		{`"status":529`, `"status":9`, "line 6: 9 is no status"},
	} {
		_, err := Read(bytes.NewReader(bytes.Replace(sample(t), []byte(c[0]), []byte(c[1]), 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: %v, want %s", c[1], err, c[2])
		}
	}
}

// Whatever reads gives bodies that are JSON.
func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		read, _ := Read(bytes.NewReader(data))
		for _, e := range read.Exchanges {
			e.New()
			if _, err := modelapi.Split(e.Body.Join()); err != nil {
				t.Errorf("request %d is %s", e.Number, e.Body.Join())
			}
		}
	})
}
