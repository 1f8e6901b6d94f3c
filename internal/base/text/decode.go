// Package text handles text from outside: files as editors save them, and
// strings that must stay inert on a terminal. It does no I/O.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TrimBOM removes a leading UTF-8 byte order mark.
func TrimBOM(data []byte) []byte {
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}

// Decode returns data as UTF-8 without a byte order mark. It reads UTF-16 that
// has one, as Windows PowerShell writes it, and guesses no other encoding.
func Decode(data []byte) ([]byte, error) {
	wide := IsUTF16(data)
	if wide && len(data)%2 != 0 {
		return nil, errors.New("the UTF-16 text is cut off; save the file as UTF-8")
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || wide || utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, err
	}
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size <= 1 {
			return nil, fmt.Errorf("%s: not UTF-8 text; save the file as UTF-8", Position(data, at))
		}
		at += size
	}
}

// IsUTF16 reports whether data begins with that encoding's byte order mark.
func IsUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// Position names the line and column of a byte offset.
func Position(data []byte, offset int) string {
	before := data[:max(0, min(offset, len(data)))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("line %d, column %d", line, column)
}
