package protocol

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/metaharness/metaharness/internal/base/jsonmatch"
)

func loadSample(t testing.TB, name string) *Frame {
	t.Helper()
	frame, err := LoadFrame(sample(t, name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return frame
}

func TestStoredFramesLoadAndAreWrittenBack(t *testing.T) {
	for _, name := range sampleFrames {
		written, err := loadSample(t, name).MarshalJSON()
		if err == nil {
			err = jsonmatch.Match(written, sample(t, name))
		}
		if err == nil {
			_, err = LoadFrame(written)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnItemWithNoTextIsNotSealed(t *testing.T) {
	for items, want := range map[string]string{
		`"obligations":[{"text":"a"},{"asked_by":"b"}]`: `"obligations.1.text"`,
		`"reaching":[{"text":" "}]`:                     `"reaching.0.text"`,
		`"prior":[null]`:                                `"prior.0.text"`,
		`"next":[{}]`:                                   `"next.0.id"`,
		`"entities":{"members":[""]}`:                   `"entities.members.0"`,
	} {
		_, err := SealFrame([]byte(`{"workflow":{"id":"w","version":"1"},"node":{"id":"n"},` +
			`"step":{"workflow":"w","state":"s"},` + items + "}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want it to name %s", items, err, want)
		}
	}
}

func TestTheDigestIsOfTheNormalForm(t *testing.T) {
	frame, err := SealFrame([]byte(`{
		"workflow": {"version": "1", "id": "w"}, "node": {"id": "n"},
		"step": {"workflow": "w", "state": "s", "index": 0, "attempt": 1},
		"prior": [{"text": "\u003ca> & \u2028\u2029 \u00e9 \"\n"}],
		"handoff": {"handoff": "structured_answer", "schema": {"type": "object", "properties": {"b": {}, "a": {}}}},
		"operations": [
			{"op": "shell"}, {"op": "mcp.call", "server": "db", "tool": "query"}, {"op": "mcp.call", "server": "db"},
			{"op": "mcp.call", "server": "api", "tool": "z"}, {"op": "dir.list"}, {"op": "shell"},
			{"op": "mcp.call", "server": "db", "tool": null}
		]
	}`))
	if err != nil {
		t.Fatal(err)
	}
	const normal = `{"entities":null,` +
		`"handoff":{"handoff":"structured_answer","schema":{"properties":{"a":{},"b":{}},"type":"object"}},` +
		`"next":[],"node":{"id":"n"},"obligations":[],` +
		`"operations":[{"op":"dir.list"},{"op":"mcp.call","server":"api","tool":"z"},` +
		`{"op":"mcp.call","server":"db","tool":null},{"op":"mcp.call","server":"db","tool":"query"},{"op":"shell"}],` +
		`"prior":[{"source":null,"text":"<a> & ` + "\u2028\u2029" + ` é \"\n"}],"reaching":[],` +
		`"step":{"attempt":1,"index":0,"state":"s","workflow":"w"},"workflow":{"id":"w","version":"1"}}`
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(normal))); frame.Digest != want || frame.Format != FrameFormat {
		t.Errorf("sealed as %s with the digest %s, want %s", frame.Format, frame.Digest, want)
	}
}

func TestFramesAsEditorsSaveThem(t *testing.T) {
	data := edit(t, sample(t, "frame-1-artifact.json"), `\ud83d\ude00`, "😀")
	inUTF16 := func(order binary.AppendByteOrder) (saved []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + string(data))) {
			saved = order.AppendUint16(saved, unit)
		}
		return saved
	}
	for name, saved := range map[string][]byte{
		"BOM":                  slices.Concat([]byte("\ufeff"), data),
		"CRLF":                 bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")),
		"UTF-16LE":             inUTF16(binary.LittleEndian),
		"UTF-16BE":             inUTF16(binary.BigEndian),
		"a bare U+2028":        edit(t, data, `\u2028`, "\u2028"),
		"a null left out":      edit(t, data, `"kind": null,`, ""),
		"a null spelled out":   edit(t, data, `"kind": null,`, `"kind": null, "schema": null,`),
		"a repeated operation": edit(t, data, `"operations": [`, `"operations": [{"op": "search"},`),
	} {
		if _, err := LoadFrame(saved); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRefusedFrames(t *testing.T) {
	const edited = "edited after it was sealed"
	digest := loadSample(t, "frame-1-artifact.json").Digest
	for _, c := range []struct{ name, old, replacement, complaint string }{
		{"another operation", `"search"`, `"shell"`, edited},
		{"a wider MCP operation", `"server": "db"`, `"server": "prod"`, edited},
		{"an obligation", "change no table", "change a table", edited},
		{"an attempt", `"attempt": 1`, `"attempt": 2`, edited},
		{"an entity", `"orders"`, `"salaries"`, edited},
		{"a handoff", "audit.md", "other.md", edited},
		{"no digest", digest, "", "has no digest; seal it"},

		// The digest is wrong in these too, so they show what is checked first.
		{"a later format with a new key", `frame/1"`, `frame/2", "budget": 1`, `"format" is "metaharness.frame/2"`},
		{"no format", `"format": "metaharness.frame/1",`, "", `"format" is ""`},
		{"an unknown key", `"node":`, `"forbid": [], "node":`, `unknown key "forbid"`},
		{"an unknown key in an operation", `"op": "search"`, `"op": "search", "under": "src"`, `unknown key "operations.3.under"`},
		{"an unknown key in the handoff", `"kind": null`, `"size": 1`, `unknown key "handoff.size"`},
		{"a key in another case", `"operations"`, `"Operations"`, `unknown key "Operations"`},
		{"a key twice", `"node":`, `"operations": [], "node":`, `"operations" appears twice`},
		{"an unknown operation", `"search"`, `"sudo"`, `unknown operation "sudo"`},
		{"a server on a search", `"op": "search"`, `"op": "search", "server": "db"`, "only mcp.call does"},
		{"an MCP call with no server", `"server": "db",`, "", "per server or tool"},
		{"an unknown handoff", `"artifact"`, `"gift"`, `unknown handoff "gift"`},
		{"a named none", `"artifact"`, `"none"`, "takes no other key"},
		{"an answer with no schema", `"artifact"`, `"structured_answer"`, `takes a "schema" object`},
		{"no node", `"id": "audit"`, "", `"node.id" is missing`},
		{"a negative index", `"index": 2`, `"index": -2`, "can't be negative"},
		{"a number for a version", `"version": "3"`, `"version": 3`, `"workflow.version" must be a string`},
		{"Latin-1", `\u00e9`, "\xe9", "save the file as UTF-8"},
		{"broken JSON", `"digest":`, `"digest"`, "line 2, column 12: not valid JSON"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := LoadFrame(edit(t, sample(t, "frame-1-artifact.json"), c.old, c.replacement))
			wantError(t, err, c.complaint)
		})
	}
}

func TestAnEditedFrameCanBeSealedAgain(t *testing.T) {
	frame := loadSample(t, "frame-1-minimal.json")
	frame.Operations = []Operation{{Op: Shell}}
	wantError(t, frame.Verify(), "edited after it was sealed")
	if err := frame.Seal(); err != nil {
		t.Fatal(err)
	}
	if err := frame.Verify(); err != nil {
		t.Error(err)
	}
}

func TestAnEmptySchemaSurvivesSealing(t *testing.T) {
	frame := loadSample(t, "frame-1-structured.json")
	frame.Handoff.Schema = []byte(`{}`)
	if err := frame.Seal(); err != nil {
		t.Fatal(err)
	}
	written, err := frame.MarshalJSON()
	if err == nil {
		_, err = LoadFrame(written)
	}
	if err != nil {
		t.Errorf("%s: %v", written, err)
	}
}

// checkFrame holds that whatever can be sealed loads again with its digest, and
// that loading never reseals. It returns the frame, if it loads.
func checkFrame(t *testing.T, data []byte) *Frame {
	loaded, _ := LoadFrame(data)
	sealed, err := SealFrame(data)
	if loaded != nil && (err != nil || sealed.Digest != loaded.Digest) {
		t.Fatalf("%q loads, and seals as %+v, %v", data, sealed, err)
	}
	if err != nil {
		return nil
	}
	written, err := sealed.MarshalJSON()
	if err == nil {
		_, err = LoadFrame(written)
	}
	if err != nil {
		t.Fatalf("%q was sealed as %s, and then: %v", data, written, err)
	}
	return loaded
}

func TestDamageNeverChangesAFrameThatLoads(t *testing.T) {
	r, loads := rand.New(rand.NewPCG(3, 4)), 0
	for _, name := range sampleFrames {
		data, want := sample(t, name), loadSample(t, name).Text()
		for range 1000 {
			damaged := damage(r, data)
			if frame := checkFrame(t, damaged); frame != nil {
				if loads++; frame.Text() != want {
					t.Fatalf("%q loads as another frame:\n%s", damaged, frame.Text())
				}
			}
		}
	}
	if loads == 0 {
		t.Error("no damage was harmless, so the property went untried")
	}
}

func FuzzLoadFrame(f *testing.F) {
	for _, name := range sampleFrames {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkFrame(t, data) })
}
