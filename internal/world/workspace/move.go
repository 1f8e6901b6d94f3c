package workspace

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxRewritten is the largest text file in which paths are moved.
const maxRewritten = 64 << 20

// A move replaces a folder's path in text by another's.
type move []struct{ from, to []byte }

func newMove(from, to string) move { return move{}.and(from, to) }

// and adds a path, as it is and as a file: URL spells it.
func (m move) and(from, to string) move {
	inURL := func(path string) string { return (&url.URL{Path: path}).EscapedPath() }
	for _, pair := range slices.Compact([][2]string{{from, to}, {inURL(from), inURL(to)}}) {
		if pair[0] != pair[1] {
			m = append(m, struct{ from, to []byte }{[]byte(pair[0]), []byte(pair[1])})
		}
	}
	return m
}

// mayBeIn judges a file of that size by its start.
func (m move) mayBeIn(start []byte, size int64) bool {
	if len(m) > 0 && size > int64(len(start)) && size <= maxRewritten && !isBinary(start) {
		return true
	}
	for _, pair := range m {
		if bytes.Contains(start, pair.from) {
			return true
		}
	}
	return false
}

// apply moves whole paths only: not /a/b in /a/b2, nor in /x/a/b.
func (m move) apply(text []byte) []byte {
	var out []byte
	done := 0
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '/')
		if next < 0 {
			return append(out, text[done:]...)
		}
		at += next
		for _, pair := range m {
			end := at + len(pair.from)
			if bytes.HasPrefix(text[at:], pair.from) && pathMayStartAfter(text[:at]) && !leadsElsewhere(text[end:]) {
				out = append(append(out, text[done:at]...), pair.to...)
				done, at = end, end-1
				break
			}
		}
	}
}

func isNameByte(b byte) bool {
	isAlphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
	return isAlphanumeric || b >= utf8.RuneSelf || strings.IndexByte("._-+~@%", b) >= 0
}

// leadsElsewhere reports whether what follows a folder's path makes it another folder's.
func leadsElsewhere(rest []byte) bool {
	return len(rest) > 0 && isNameByte(rest[0]) || bytes.HasPrefix(rest, []byte("/../"))
}

// pathMayStartAfter also knows the flags that compilers join to a path, as in -I/usr/include.
func pathMayStartAfter(before []byte) bool {
	start := len(before)
	for start > 0 && isNameByte(before[start-1]) {
		start--
	}
	word := string(before[start:])
	isFlag := strings.HasPrefix(word, "-") && (start == 0 || before[start-1] != '/')
	return word == "" || word == "\ufeff" || word == "@" || isFlag
}
