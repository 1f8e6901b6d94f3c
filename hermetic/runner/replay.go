package runner

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

const replayRun = "replay"

// Replay writes a recorded vendor transcript as event lines, and returns the
// last. It decides nothing and judges no floor. Its memory is bounded by the
// longest line.
func Replay(a adapter.Adapter, transcript io.Reader, events io.Writer) (*protocol.StreamClosed, error) {
	session, out := a.NewSession(nil), bufio.NewWriterSize(events, 64<<10)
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
	lines := textfile.NewLines(transcript, maxVendorLine)
	for number := 1; ; number++ {
		line, err := lines.Next()
		if errors.Is(err, textfile.ErrLongLine) {
			err = fmt.Errorf("it is over the limit of %d MiB", maxVendorLine>>20)
		}
		if err == nil && number == 1 && text.IsUTF16(line) {
			err = errors.New("it is UTF-16; save the transcript as UTF-8")
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				unreadable = fmt.Errorf("reading line %d of the transcript: %w", number, err)
			}
			break
		}
		if number == 1 {
			line = text.TrimBOM(line)
		}
		err = write(session.Line(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))).Events...)
		if err == nil && lines.Drained() {
			err = out.Flush() // the transcript may be a live pipe
		}
		if err != nil {
			return nil, err
		}
	}
	if err := write(session.Close().Events...); err != nil {
		return nil, err
	}
	closed := conclude(unreadable, session.Evidence().Ending, nil, "the transcript ends with no result")
	closed.Events, closed.RunID, closed.Process = seq, replayRun, protocol.Process{Kind: "unknown"}
	return closed, errors.Join(write(protocol.Event{Payload: closed}), out.Flush(), unreadable)
}
