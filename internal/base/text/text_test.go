package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

func TestDecode(t *testing.T) {
	for _, data := range []string{"é😀", "\ufeffé😀", "\xff\xfe\xe9\x00\x3d\xd8\x00\xde", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00"} {
		if got, err := Decode([]byte(data)); err != nil || string(got) != "é😀" {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
	for data, want := range map[string]string{"a\né\ufffd\xe9": "line 2, column 3", "a\x00b\x00": "line 1, column 2", "\xff\xfea": "cut off"} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestInert(t *testing.T) {
	for s, want := range map[string]string{
		"é\t😀\r\n":         "é\t😀\n",
		"\x1b]0;title\a\r": `\x1b]0;title\x07\x0d`,
		"\u009b2J\x9b":     `\x9b2J` + "\ufffd",
		"a\u202eb\u2028":   `a\u202eb\u2028`,
	} {
		if got := Inert(s); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	for s, want := range map[string]string{"ééé": "ééé", "éééé": "ééé…", "a\n\t": `a\n `} {
		if got := Line(s, 3); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b[2J\r\n\xc2\x9b\xc2", 6)
	f.Fuzz(func(t *testing.T, s string, limit int) {
		if got := Line(s, limit); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("%q is not inert", got)
		}
	})
}

func TestExplainJSON(t *testing.T) {
	for data, want := range map[string]string{
		"{\n\"step\":{\"index\":\"1\"}}": `line 2, column 17: "step.index" must be a whole number`,
		`{"step":{"indx":1}}`:            `line 1, column 10: unknown key "step.indx"`,
		`{"step":{},"step":{}}`:          `line 1, column 12: the key "step" appears twice`,
		`[]`:                             "line 1, column 1: want an object",
		"{\n\n  'step'":                  "line 3, column 3: not valid JSON",
	} {
		var into struct {
			Step struct {
				Index int `json:"index"`
			} `json:"step"`
		}
		err := ExplainJSON([]byte(data), json.Unmarshal([]byte(data), &into, json.RejectUnknownMembers(true)))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
}

func TestVisible(t *testing.T) {
	if got, want := Visible("é a\u200b\U000e0041\u00a0\r\n\x1b"), "é a\\u{200b}\\u{e0041}\\u{a0}\\x0d\n\\x1b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
