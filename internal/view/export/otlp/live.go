package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

const (
	pollEvery    = 250 * time.Millisecond
	longestPause = 30 * time.Second // between tries
	fullRequest  = 512 << 10
	// lastChance is how long the end of a run waits for the collector.
	lastChance = 2 * time.Second
)

// A follower reads a record as the run writes it. The run knows nothing of it, and so can't be held
// by it. While the collector is down the follower just stops reading, so the record is its queue.
type follower struct {
	collector *Collector
	ctx       context.Context
	over      chan struct{} // closed when the run is
	events    *os.File

	unsent      message
	unsentSpans int
	lost        int
	cause       error
	gaveUp      bool
}

// Follow sends the spans of the run that is writing the record in dir. Call finish
// once the run is over. It waits briefly, and says if some spans did not arrive.
func (c *Collector) Follow(dir string, content bool) (finish func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	f := &follower{collector: c, ctx: ctx, over: make(chan struct{})}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.follow(dir, content)
	}()
	return func() error {
		close(f.over)
		defer time.AfterFunc(lastChance, cancel).Stop()
		defer cancel()
		<-done
		if f.cause == nil {
			return nil
		}
		what := fmt.Sprintf("%d of the run's spans", f.lost)
		if f.gaveUp {
			what = "the whole trace"
		}
		return fmt.Errorf("the collector at %s did not get %s (%w); `metaharness export %s --as otlp -o FILE` has them",
			c.url.Host, what, f.cause, dir)
	}
}

func (f *follower) follow(dir string, content bool) {
	folder := recorded.Folder{Dir: dir}
	tracer := newTracer(content, f.add)
	reader := conversation.NewReader(optional.Value(folder.Plan()), nil, tracer)
	folder.Read(record.Events, func(events *os.File) error {
		f.events = events
		return folder.ScanEvents(f, reader.Add)
	})
	if f.events == nil {
		f.giveUp(errors.New("the record can't be read"))
		return
	}
	run := reader.Close()
	tracer.Finish(run, run.Result())
	f.flush()
}

// Read waits at the end of the events until there are more, and sends what it has meanwhile.
func (f *follower) Read(p []byte) (int, error) {
	for !f.gaveUp {
		wasOver := f.isOver()
		if n, err := f.events.Read(p); wasOver || !errors.Is(err, io.EOF) {
			return n, err
		}
		f.flush()
		f.pause(pollEvery)
	}
	return 0, io.EOF
}

func (f *follower) add(s *span) {
	f.unsent = f.unsent.span(s)
	f.unsentSpans++
	if len(f.unsent) >= fullRequest {
		f.flush()
	}
}

func (f *follower) flush() {
	for pause := pollEvery; f.unsentSpans > 0 && !f.gaveUp; pause = min(2*pause, longestPause) {
		wasOver := f.isOver()
		err := f.collector.send(f.ctx, f.unsent)
		if refused, ok := errors.AsType[*refusal](err); ok {
			f.lost, f.cause = f.lost+cmp.Or(refused.spans, f.unsentSpans), err
			break
		}
		switch {
		case err == nil:
			f.unsentSpans = 0
		case f.ctx.Err() != nil:
			f.giveUp(fmt.Errorf("it was still busy %s after the run", lastChance))
		case wasOver:
			f.giveUp(err)
		default:
			f.pause(pause)
		}
	}
	f.unsent, f.unsentSpans = f.unsent[:0], 0
}

func (f *follower) giveUp(cause error) { f.gaveUp, f.cause = true, cause }

func (f *follower) isOver() bool {
	select {
	case <-f.over:
		return true
	default:
		return false
	}
}

func (f *follower) pause(longest time.Duration) {
	select {
	case <-f.over:
	case <-time.After(longest):
	}
}
