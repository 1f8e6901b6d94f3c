package watch

import (
	"context"
	"io"
	"os"
	"time"
)

// An impatient writer fails for good once a write has stalled for its patience,
// or for a second after ctx has ended.
type impatient struct {
	ctx      context.Context
	to       io.Writer
	patience time.Duration
	err      error
}

func (w *impatient) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	done := make(chan error, 1)
	go func(own string) {
		_, err := io.WriteString(w.to, own)
		done <- err
	}(string(p))
	for limit, hurry := time.After(w.patience), w.ctx.Done(); ; {
		select {
		case w.err = <-done:
			return len(p), w.err
		case <-hurry:
			limit, hurry = time.After(time.Second), nil
		case <-limit:
			w.err = os.ErrDeadlineExceeded
			return 0, w.err
		}
	}
}
