package textfile

import (
	"bufio"
	"errors"
	"io"
)

// ErrLongLine reports a line over the reader's limit.
var ErrLongLine = errors.New("line over the limit")

// Lines reads lines of any length up to a limit, and keeps no memory from a
// long one.
type Lines struct {
	r     *bufio.Reader
	limit int
}

// NewLines reads from r.
func NewLines(r io.Reader, limit int) *Lines {
	return &Lines{r: bufio.NewReaderSize(r, 256<<10), limit: limit}
}

// Next returns a line with its newline, valid until the next call. The last
// line may lack one; io.EOF follows it. With ErrLongLine comes what was read
// of the line, and the rest is still to be read or skipped.
func (l *Lines) Next() ([]byte, error) {
	var parts [][]byte
	size := 0
	for {
		part, err := l.r.ReadSlice('\n')
		size += len(part)
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case size == 0:
			return nil, err
		case size > l.limit:
			return join(parts, part, size), ErrLongLine
		case !more:
			return join(parts, part, size), nil
		}
		parts = append(parts, append([]byte(nil), part...))
	}
}

func join(parts [][]byte, last []byte, size int) []byte {
	if parts == nil {
		return last
	}
	line := make([]byte, 0, size)
	for _, part := range parts {
		line = append(line, part...)
	}
	return append(line, last...)
}

// SkipRest discards what remains of the line whose start Next returned.
func (l *Lines) SkipRest(start []byte) {
	if start[len(start)-1] == '\n' {
		return
	}
	for {
		if _, err := l.r.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}
