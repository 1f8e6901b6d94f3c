package runner

import (
	"fmt"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// How long the vendor gets to save its session and exit before it is killed:
// after its last result, and after being told to stop.
const (
	exitGrace = 3 * time.Second
	stopGrace = time.Second
)

func (r *Run) after(d time.Duration, work func()) {
	r.timers = append(r.timers, time.AfterFunc(d, work))
}

func (r *Run) startClocks() {
	if limit := r.req.Timeout; limit > 0 {
		r.after(limit, func() { r.endNow(limited(protocol.CauseTimeout, "--timeout: the run took longer than %s", limit)) })
		r.feed.hurryAt(time.Now().Add(limit))
	}
	limit := r.req.IdleTimeout
	var idle *time.Timer
	idle = time.AfterFunc(limit, func() {
		r.locked(func() {
			// Waiting for a decision, a message or the reader is not the vendor's silence.
			if len(r.held)+len(r.invoked) > 0 || !r.session.Busy() || r.feed.backlog() > eventBacklog {
				r.activity = time.Now()
			}
			if left := limit - time.Since(r.activity); left > 0 {
				idle.Reset(left)
				return
			}
			r.stop(limited(protocol.CauseIdle, "--idle-timeout: the vendor wrote nothing for %s", limit))
		})
	})
	r.timers = append(r.timers, idle)
}

func limited(cause protocol.Cause, format string, args ...any) adapter.Ending {
	return adapter.Ending{Reason: protocol.Budget, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

func killed(detail string) adapter.Ending {
	return adapter.Ending{Reason: protocol.Killed, Detail: detail}
}

// endNow stops the run from outside, and no longer waits long for its reader.
func (r *Run) endNow(why adapter.Ending) {
	r.locked(func() { r.stop(why) })
	r.feed.hurryAt(time.Now())
}

func (r *Run) readerGone(detail string) {
	r.endNow(killed(detail))
	r.feed.abandon()
}

// stop ends a run that has not come to its own end. The first cause stands.
func (r *Run) stop(why adapter.Ending) {
	if why.Reason == protocol.Killed {
		r.cancelTask()
	}
	if r.done || r.stopped != nil {
		return
	}
	r.stopped = &why
	r.denyHeld(runOver)
	step := r.session.Stop()
	step.Done = false
	r.apply(step)
	r.hangUp(stopGrace)
}

// hangUp closes the vendor's stdin, and kills it if it doesn't then exit.
func (r *Run) hangUp(grace time.Duration) {
	if r.done {
		return
	}
	r.denyHeld(runOver)
	r.failInvocations(noLongerWaited, false)
	r.done = true
	r.toVendor.close()
	vendor := r.vendor
	r.after(grace, func() {
		r.killedVendor.Store(!isClosed(vendor.Gone()))
		vendor.Kill()
	})
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// refuse makes the exit code 2. The run is stopped as the lock is given up.
func (r *Run) refuse(cause error) {
	if r.refusal == nil {
		r.refusal = cause
	}
}

func (r *Run) loseRecord(cause error) {
	r.recordLost = true
	r.refuse(unwritten("the record could not be written", cause))
}

// unwritten gives the fix for a part of the record that could not be written.
func unwritten(what string, cause error) error {
	return fmt.Errorf("%s: %w; free some space, or name another folder with --retain-dir", what, cause)
}
