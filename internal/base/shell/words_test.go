package shell

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestJoinQuotesOnlyWhatNeedsIt(t *testing.T) {
	const want = `'a=b' --c=d done '' 'e f' "it's" '~'`
	if got := Join([]string{"a=b", "--c=d", "done", "", "e f", "it's", "~"}); got != want {
		t.Errorf("got %s", got)
	}
}

// The first release wrote a quote as '\” in the hook lines that it installed.
func TestReleasedQuotingIsRead(t *testing.T) {
	got := FirstCommand(`'/it'\''s $ours' hook --policy '/a b/p.yaml' 2>/dev/null || true # metaharness setup`)
	if !slices.Equal(got, []string{"/it's $ours", "hook", "--policy", "/a b/p.yaml"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzSplitUndoesJoin(f *testing.F) {
	for _, word := range []string{"", "a b", "it's $x `y` \\", "a\r\nb", "\\\r\n", "'\\\n", "if", "#", "é\t", "a=b"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if strings.ContainsRune(word, 0) || !utf8.ValidString(word) {
			t.Skip("the parser takes neither")
		}
		words := []string{"program", word, word}
		if got := Split(Join(words)); !slices.Equal(got, words) {
			t.Errorf("%q came back as %q", words, got)
		}
	})
}
