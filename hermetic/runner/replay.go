package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

const replayRun = "replay"

// ErrForeignTranscript says that a transcript has records, and none that its adapter knows.
var ErrForeignTranscript = errors.New("the transcript has no record of this vendor's")

// Replay writes a recorded vendor transcript as event lines, and returns the last. The
// transcript is JSON Lines, a JSON array or indented objects. It decides nothing and
// judges no floor. Its memory is bounded by the longest record.
func Replay(a adapter.Adapter, transcript io.Reader, events io.Writer) (*protocol.StreamClosed, error) {
	session, out := a.NewSession(nil), bufio.NewWriterSize(events, 64<<10)
	records, err := openTranscript(flushFirst{transcript, out})
	if err != nil {
		return nil, err
	}
	var seq int64
	write := func(batch ...protocol.Event) error {
		for _, event := range batch {
			seq++
			event.Seq, event.Run = seq, replayRun
			line, err := event.AppendJSON(out.AvailableBuffer())
			if err == nil {
				_, err = out.Write(append(line, '\n'))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	var unreadable error
	var firstUnknown string
	anyKnown := false
	for number := 1; ; number++ {
		line, err := records.next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				unreadable = fmt.Errorf("reading %s %d of the transcript: %w", records.unit, number, err)
			}
			break
		}
		mapped := session.Line(line).Events
		if !anyKnown && len(bytes.TrimSpace(line)) > 0 {
			anyKnown = len(mapped) == 0 || slices.ContainsFunc(mapped, isKnown)
			firstUnknown = cmp.Or(firstUnknown, text.Line(string(line[:min(len(line), 400)]), 80))
		}
		if err := write(mapped...); err != nil {
			return nil, err
		}
	}
	if !anyKnown && firstUnknown != "" {
		unreadable = errors.Join(unreadable, fmt.Errorf("%w: it begins with `%s`", ErrForeignTranscript, firstUnknown))
	}
	if err := write(session.Close().Events...); err != nil {
		return nil, err
	}
	closed := conclude(unreadable, session.Evidence().Ending, nil, "the transcript ends with no result")
	closed.Events, closed.RunID, closed.Process = seq, replayRun, protocol.Process{Kind: "unknown"}
	return closed, errors.Join(write(protocol.Event{Payload: closed}), out.Flush(), unreadable)
}

func isKnown(event protocol.Event) bool {
	_, opaque := event.Payload.(*protocol.Opaque)
	return !opaque
}

// flushFirst sends the events so far before it waits, since the transcript may be a live pipe.
type flushFirst struct {
	source io.Reader
	events *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	_ = f.events.Flush() // the next write fails too
	return f.source.Read(p)
}
