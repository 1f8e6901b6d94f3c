package text

import (
	"bytes"
	"strings"
)

// A Tail keeps the end of what is written to it.
type Tail []byte

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 400
	*t = append(*t, p[max(0, len(p)-keep):]...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(p), nil
}

func (t Tail) String() string { return string(bytes.TrimSpace(t)) }

// LastLine is inert on a terminal.
func (t Tail) LastLine() string {
	whole := t.String()
	return Line(whole[strings.LastIndexByte(whole, '\n')+1:], len(whole))
}
