package mcpproxy

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

func TestDialogText(t *testing.T) {
	const room = 3*dialogColumns - len(`{"a":""}`)
	for value, want := range map[string]string{
		`\u0041\/ é日한`:                    `A/ é日한`,
		"\\u001b\u202e\u200b\u00a0\u3164": `\u001b\u202e\u200b\u00a0\u3164`,
		"e\u0301 א 😀":                     `e\u0301 \u05d0 \ud83d\ude00`,
		`a\nb`:                            `a\nb`,
		strings.Repeat("x", 66) + " y":    strings.Repeat("x", 66) + "\n" + `\u0020y`,
		strings.Repeat("x", room):         "fits",
		strings.Repeat("x", room+1):       "",
		strings.Repeat("日", room/2+1):     "",
	} {
		got, fits := dialogText("db", "write", []byte(`{ "a": "`+value+`" }`), "")
		if fits != (want != "") || fits && want != "fits" && got != "Run \"write\" on \"db\"?\n"+`{"a":"`+want+`"}` {
			t.Errorf("%q: fits is %v, for\n%s", value, fits, got)
		}
	}
}

// FuzzDialog reads the arguments back from what a dialog shows.
func FuzzDialog(f *testing.F) {
	f.Add(strings.Repeat("a ", 60))
	f.Add(strings.Repeat(" ", 100))
	f.Add(strings.Repeat(`\ 日`, 20) + "\u2028\x7f")
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.ToValidUTF8(value, "?")
		message, fits := dialogText("db", "write", []byte(`{"a":`+string(loosejson.Quote(value))+`}`), "CODE")
		if !fits {
			return
		}
		lines := strings.Split(message, "\n")
		for _, line := range lines {
			columns := 0
			for _, r := range line {
				if columns++; r > unicode.MaxASCII {
					columns++
				}
			}
			if len(lines) > 4 || columns > 73 || line != strings.TrimSpace(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("not all of this would be seen: %q", message)
			}
		}
		var shown struct{ A string }
		if err := json.Unmarshal([]byte(strings.Join(lines[1:], "")), &shown); err != nil || shown.A != value {
			t.Errorf("shows %q for %q: %v", message, value, err)
		}
	})
}
