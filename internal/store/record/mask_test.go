package record

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

const secret = "sk-placeholder"

func masked(t *testing.T, m Masker, in io.Reader, spare func([]byte) bool) string {
	t.Helper()
	var out strings.Builder
	testkit.Must(t, m.Copy(&out, in, spare))
	return out.String()
}

func TestMask(t *testing.T) {
	m := NewMasker([]string{"", "short", secret, `with"a\quote`, secret + "-longer", "two\nlines of it"})
	for line, want := range map[string]string{
		"a short line":                "a short line",
		secret + secret + "!":         "[masked][masked]!",
		secret + "-longer":            "[masked]",
		`with"a\quote with\"a\\quote`: "[masked] [masked]",
		`{"key":"two\nlines of it"}`:  `{"key":"[masked]"}`,
	} {
		if got, changed := m.Mask([]byte(line)); string(got) != want || changed != (line != want) {
			t.Errorf("%s: got %s, %t; want %s", line, got, changed, want)
		}
	}
}

func TestCopyMasksAcrossBufferEdges(t *testing.T) {
	m := NewMasker([]string{secret})
	for _, edge := range []int{64 << 10, 128 << 10} {
		for start := edge - len(secret) - 1; start <= edge+1; start++ {
			for _, end := range []string{"", "\n", secret + "\nnext"} {
				in := strings.Repeat("x", start) + secret + end
				if got := masked(t, m, strings.NewReader(in), nil); got != strings.ReplaceAll(in, secret, "[masked]") {
					t.Fatalf("a secret at %d comes out as …%q", start, got[max(0, len(got)-40):])
				}
			}
		}
	}
	if got := masked(t, m, iotest.OneByteReader(strings.NewReader(secret+"\n"+secret[:5])), nil); got != "[masked]\n"+secret[:5] {
		t.Errorf("a byte at a time, got %q", got)
	}
}

func TestCopySparesWholeLines(t *testing.T) {
	long := strings.Repeat("+", 100_000)
	got := masked(t, NewMasker([]string{secret}), strings.NewReader(" "+long+secret+"\n"+long+secret+"\n"), func(start []byte) bool { return len(start) > 0 && start[0] != '+' })
	if got != " "+long+secret+"\n"+long+"[masked]\n" {
		t.Errorf("got %q", strings.ReplaceAll(got, long, "…"))
	}
}

func TestCopyKeepsWhatCameBeforeAnError(t *testing.T) {
	var out strings.Builder
	err := Masker{}.Copy(&out, io.MultiReader(strings.NewReader("one\ntw"), iotest.ErrReader(io.ErrClosedPipe)), nil)
	if !errors.Is(err, io.ErrClosedPipe) || out.String() != "one\ntw" {
		t.Errorf("got %q, %v", &out, err)
	}
}
