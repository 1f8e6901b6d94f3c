package world

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// keptOutput is how much of a command's output is kept of the start, and of the end.
const keptOutput = 512 << 10

// An Output takes what a command prints. It goes on reading for as long as a server
// that the command has left holds it, or that would die of a broken pipe.
type Output struct {
	// Pipe is the command's end. On a socket, `> /dev/stderr` would fail.
	Pipe *os.File

	drained    chan struct{}
	mu         sync.Mutex
	head, tail []byte
	afterHead  int
}

// NewOutput starts reading.
func NewOutput() (*Output, error) {
	reader, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_ = pipe.Chmod(0o666) // for a container's user, to open it by that name; macOS has no such mode
	o := &Output{Pipe: pipe, drained: make(chan struct{})}
	go func() {
		defer close(o.drained)
		defer reader.Close()
		_, _ = io.Copy(o, reader) // it only ends
	}()
	return o, nil
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fits := min(len(p), keptOutput-len(o.head))
	o.head, o.tail = append(o.head, p[:fits]...), append(o.tail, p[fits:]...)
	if o.afterHead += len(p) - fits; len(o.tail) > 2*keptOutput {
		o.tail = slices.Delete(o.tail, 0, len(o.tail)-keptOutput)
	}
	return len(p), nil
}

// Text returns the output of a command that has ended. held says that it left processes.
func (o *Output) Text(held bool) []byte {
	_ = o.Pipe.Close()          // nothing was written here
	patience := 2 * time.Second // for a process that could not be killed
	if held {
		patience = 50 * time.Millisecond
	}
	select {
	case <-o.drained:
	case <-time.After(patience):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.afterHead <= keptOutput {
		return slices.Concat(o.head, o.tail)
	}
	gap := fmt.Appendf(nil, "\n[%d bytes left out]\n", o.afterHead-keptOutput)
	return slices.Concat(o.head, gap, o.tail[len(o.tail)-keptOutput:])
}
