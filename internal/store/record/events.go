package record

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

// An event may repeat the longest line that a run takes from its vendor.
const longestEvent = 1 << 30

// Skipped are the lines of a log that are no events. Lines count from 1.
type Skipped struct {
	Damaged, FirstDamaged int // how many whole lines, and the first of them
	Torn                  int // the last line, if a kill cut it off
}

// ReadEvents hands over each event that can be read, with its line from 1.
func ReadEvents(events io.Reader, take func(event protocol.Event, line int)) (skipped Skipped, err error) {
	lines := textfile.NewLines(events, longestEvent)
	for number := 1; ; number++ {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return skipped, nil
		}
		if err != nil {
			return skipped, err
		}
		var event protocol.Event
		switch err := event.UnmarshalJSON(line); {
		case err == nil:
			take(event, number)
		case !bytes.HasSuffix(line, []byte("\n")):
			skipped.Torn = number
		default:
			skipped.Damaged++
			skipped.FirstDamaged = cmp.Or(skipped.FirstDamaged, number)
		}
	}
}
