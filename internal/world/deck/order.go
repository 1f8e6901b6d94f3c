package deck

import (
	"context"
	"time"

	"github.com/metaharness/metaharness/internal/store/tape"
)

// What came on the tape is waited for twice as long as it took there, and then this much longer.
const (
	grace         = 30 * time.Second
	divergedGrace = time.Second
)

// A hold is something that came before an answer on the tape, and has not come yet.
type hold struct {
	cue    *cue   // another agent's request, or its answer
	callID string // or else the end of this call's background work
	took   tape.Moment
	// bounded is false where another wait ends this one.
	bounded bool
}

// keepOrder makes agents that work side by side take their steps in the taped order. A tape
// answers at once, so without it a parent would run ahead of work that it had waited for.
func (y *play) keepOrder(ctx context.Context) {
	if c := y.cue; c != nil && c.paced && c.Answer != nil && !y.isLive(c) {
		select {
		case <-time.After(time.Until(y.arrival.Add((c.Answer.End - c.At).Duration()))):
		case <-ctx.Done():
		}
	}
	var held hold
	var since time.Time
	for ctx.Err() == nil {
		y.mu.Lock()
		next, found := y.nextHold()
		changed, slack := y.changed, grace
		if y.diverged {
			slack = divergedGrace
		}
		y.mu.Unlock()
		if !found {
			return
		}
		if next != held {
			held, since = next, time.Now()
		}
		var late <-chan time.Time
		if held.bounded {
			late = time.After(time.Until(since.Add(2*held.took.Duration() + slack)))
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-late:
			y.update(func() { y.giveUp(held) })
		}
	}
}

func (p *Player) giveUp(h hold) {
	if h.cue == nil {
		p.ended[h.callID] = true
	} else if !h.cue.arrived {
		h.cue.thread.astray = true
	}
}

// nextHold is the earliest. A request that the tape can't answer comes after all that it can.
func (y *play) nextHold() (hold, bool) {
	due := never
	if y.miss == nil {
		due = y.cue.due
	}
	if y.fork != nil && due > y.fork.due {
		due = y.fork.due + 1
	}
	previous := tape.Moment(0)
	for _, other := range y.cues {
		if other.At >= due {
			break
		}
		if other.Before != nil {
			previous = other.Before.At
		}
		switch {
		case other.thread == nil || other.thread == y.thread || other.thread.astray:
		case y.thread != nil && y.thread.cues != nil && other.Session != y.thread.Session:
		case !other.arrived:
			return hold{cue: other, took: other.At - previous, bounded: true}, true
		case !other.released && other.due < due:
			return hold{cue: other}, true
		}
		previous = other.At
	}
	return y.backgroundHold()
}

// backgroundHold waits for the work that the taped model knew to have ended.
func (y *play) backgroundHold() (hold, bool) {
	if y.miss != nil {
		return hold{}, false
	}
	known := y.request.Notices()
	for _, item := range y.cue.Sent.Fresh() {
		for _, id := range item.Noticed() {
			if made := y.Tape.Of(id); made != nil && !y.ended[id] && known[id] == 0 {
				return hold{callID: id, took: y.cue.At - made.At, bounded: true}, true
			}
		}
	}
	return hold{}, false
}
