package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/protocol"
)

// maxVendorLine is a few times the largest record that a vendor was seen to write.
const maxVendorLine = 256 << 20

// pump feeds the vendor's output to the session until it ends, and returns the
// end of what the vendor wrote to stderr.
func (r *Run) pump() (lastWords string) {
	var stderr text.Tail
	var copying sync.WaitGroup
	copying.Go(func() {
		if err := r.masker.Copy(io.MultiWriter(&stderr, r.stderr), r.vendor.Stderr, nil); err != nil {
			r.locked(func() { r.loseRecord(err) })
			_, _ = io.Copy(io.Discard, r.vendor.Stderr) // so that the vendor isn't left waiting
		}
	})
	lines := textfile.NewLines(r.vendor.Stdout, maxVendorLine)
	for {
		line, err := lines.Next()
		if errors.Is(err, textfile.ErrLongLine) {
			r.locked(func() { r.refuse(fmt.Errorf("the vendor wrote a line over the limit of %d MiB", maxVendorLine>>20)) })
		} else if err != nil {
			break
		}
		r.locked(func() { r.line(line) })
		if stalled := r.feed.waitBelow(eventBacklog); stalled {
			r.endNow(limited(protocol.CauseIdle, "nobody read the events for the length of --idle-timeout"))
		}
	}
	// A vendor that closes its output and lives on has nothing more to give.
	r.locked(func() { r.hangUp(stopGrace) })
	<-r.vendor.Gone()
	copying.Wait()
	return stderr.String()
}

// serveHooks feeds a session the lines of the vendor's hook.
func (r *Run) serveHooks(hooks *hookline.Listener, session adapter.HookSession) {
	feed := func(step func() adapter.Step) {
		r.locked(func() {
			if r.hooks == hooks { // a process of an earlier step may still hold a connection
				r.apply(step())
			}
		})
	}
	hooks.Serve(
		func(connection int, line []byte) {
			feed(func() adapter.Step { return session.HookLine(connection, line) })
		},
		func(connection int) { feed(func() adapter.Step { return session.HookClosed(connection) }) })
}

func (r *Run) line(line []byte) {
	r.activity = time.Now()
	masked, changed := r.masker.Mask(line)
	if !r.recordLost {
		if _, err := r.transcript.Write(masked); err != nil {
			r.loseRecord(err)
		}
	}
	step := r.session.Line(bytes.TrimSuffix(line, []byte("\n")))
	for _, event := range step.Events {
		if opaque, ok := event.Payload.(*protocol.Opaque); ok && changed {
			opaque.Digest = digest.Of(bytes.TrimSuffix(masked, []byte("\n"))) // of the line as it is retained
		}
	}
	r.apply(step)
}

// apply carries out a step of the session.
func (r *Run) apply(step adapter.Step) {
	// A call's decision comes before its result.
	for _, id := range step.Released {
		if held := r.takeHeld(id); held != nil {
			r.resolve(held, ruling{protocol.Deny("The vendor withdrew this call before it was decided."), protocol.ByAdapter, ""})
		}
	}
	for _, event := range step.Events {
		r.pass(event)
	}
	if len(step.Writes) > 0 {
		r.activity = time.Now()
		r.toVendor.put(step.Writes)
	}
	for _, reply := range step.HookReplies {
		r.hooks.Reply(reply)
	}
	if step.Wanted != nil {
		r.findWanted(step.Wanted)
	}
	r.traceInstructions()
	r.countTokens(step)
	if step.Awaits != nil {
		r.awaitBackground(step.Awaits)
	}
	for _, call := range step.Held {
		r.hold(call)
	}
	if step.Ready && !r.done {
		r.begin()
	}
	if step.Refusal != nil {
		r.refuse(step.Refusal)
	}
	if step.Abort != nil {
		r.stop(*step.Abort)
	}
	if step.Done {
		r.hangUp(exitGrace)
	}
}

// begin sends the prompt, unless the handshake has shown the floor to be broken.
func (r *Run) begin() {
	r.begun = true
	r.removeSpentCopies()
	floor := hermetic.Judge(r.plan, r.evidence(), nil)
	if gaps := requiredRows(floor, protocol.Gap); gaps != "" {
		r.refuse(fmt.Errorf("refused before the prompt was sent: %s; `metaharness doctor %s` says how to fix it", gaps, r.plan.Adapter))
	}
	if r.refusal == nil {
		r.apply(r.session.Begin())
	}
}
