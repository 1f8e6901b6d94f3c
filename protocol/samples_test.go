package protocol

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The files in testdata are what users have stored in each format, so they must
// keep loading: add to them, and never edit them. This package wrote none of
// them, and the frames' digests come from Python's json and hashlib.
var sampleFrames = []string{"frame-1-minimal.json", "frame-1-artifact.json", "frame-1-structured.json"}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sampleLines(t testing.TB, name string) [][]byte {
	t.Helper()
	return bytes.Split(bytes.TrimSpace(sample(t, name)), []byte("\n"))
}

// edit fails if there is nothing to replace, which would leave a case empty.
func edit(t testing.TB, data []byte, old, replacement string) []byte {
	t.Helper()
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("the sample has no %s", old)
	}
	return bytes.Replace(data, []byte(old), []byte(replacement), 1)
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one that says %q", err, part)
	}
}

// damage makes a few small edits, of the kinds that reach past the JSON parser.
func damage(r *rand.Rand, data []byte) []byte {
	pieces := []string{"", "null", "{}", "[]", `""`, "-1", "1e999", `"`, ",", `\ud800`, "\xff", "\x00", " ", `"x":1,`, "\u2028"}
	data = slices.Clone(data)
	for range 1 + r.IntN(2) {
		from := r.IntN(len(data))
		to := min(from+r.IntN(3), len(data)-1)
		if colon := bytes.IndexByte(data[from:], ':'); colon >= 0 && r.IntN(2) == 0 { // a whole value
			from += colon + 1
			to = from + max(0, bytes.IndexAny(data[from:], ",}"))
		}
		data = slices.Replace(data, from, to, []byte(pieces[r.IntN(len(pieces))])...)
	}
	return data
}
