package runner

import (
	"io"

	"github.com/metaharness/metaharness/internal/base/hangup"
	"github.com/metaharness/metaharness/protocol"
)

const readerWentAway = "the reader of the events went away"

// awaitReader keeps a run whose events were cut short from ending as a success. It
// comes before the verdict, so that the record, the journal and the result all have
// one exit code. A reader that leaves later changes nothing.
func (r *Run) awaitReader() {
	if !r.req.NeedsReader || r.feed.delivered() {
		return
	}
	r.locked(func() {
		ending := r.session.Evidence().Ending
		if r.stopped == nil && ending != nil && ending.Reason == protocol.Completed {
			r.stopped = new(killed(readerWentAway + " or stalled before the agent's last words"))
		}
	})
}

func (r *Run) watchReader(events io.Writer) {
	if hangup.Await(events, r.closed) {
		r.endNow(killed(readerWentAway))
	}
}
