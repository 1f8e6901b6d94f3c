package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

// maxCommandLine leaves room for the longest prompt, escaped.
const maxCommandLine = 4 * textfile.MaxSize

// Serve speaks the wire protocol in place of [Run.Events]: it reads command
// lines from commands and writes event lines to events, until the run is over.
// The error says that the reader did not get them all; the record has them.
func (r *Run) Serve(commands io.Reader, events io.Writer) (Result, error) {
	r.watched.Store(true)
	go r.ReadCommands(commands)
	go r.watchReader(events)
	failed := make(chan error, 1)
	go func() {
		for entry, ok := r.feed.next(); ok; entry, ok = r.feed.next() {
			if _, err := events.Write(entry.line); err != nil {
				failed <- fmt.Errorf("writing events: %w", err)
				r.readerGone(readerWentAway)
			}
		}
	}()
	result := r.Wait()
	if stalled := r.feed.waitBelow(0); stalled {
		return result, errors.New("gave up on a reader that stopped reading events")
	}
	select {
	case err := <-failed:
		return result, err
	default:
		return result, nil
	}
}

// ReadCommands carries out each line of commands, and then closes the input.
// Every line that is not blank gets one result, and none ends the run by being bad.
func (r *Run) ReadCommands(commands io.Reader) {
	defer r.CloseInput()
	lines := textfile.NewLines(commands, maxCommandLine)
	for {
		line, err := lines.Next()
		var cmd protocol.Command
		var unknown []string
		switch {
		case errors.Is(err, textfile.ErrLongLine):
			cmd, _ = protocol.ParseCommand(line[:1024]) // for its id
			lines.SkipRest(line)
			err = fmt.Errorf("the line is over the limit of %d MiB", maxCommandLine>>20)
		case err != nil:
			return
		case len(bytes.TrimSpace(text.TrimBOM(line))) == 0:
			continue
		default:
			cmd, err = protocol.ParseCommand(line)
			unknown = cmd.UnknownFields(line)
		}
		r.locked(func() {
			r.warnOfUnknownFields(cmd, unknown)
			_ = r.command(cmd, err) // the refusal is an event too
		})
		r.feed.waitBelow(commandBacklog)
	}
}

func (r *Run) warnOfUnknownFields(cmd protocol.Command, fields []string) {
	if len(fields) == 0 {
		return
	}
	r.say(&protocol.Warning{Code: "UNKNOWN_FIELD", Message: fmt.Sprintf(
		"the command %q (%s) is taken without what this release does not know: %s; "+
			"`metaharness schema command` has the fields",
		text.Line(cmd.ID, 80), cmd.Payload.CommandName(), text.Line(text.List(fields), 500))})
}
