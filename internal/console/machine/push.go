package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/metaharness/metaharness/internal/base/pause"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// The rhythm of [Pusher.Follow].
const (
	lookEvery    = 500 * time.Millisecond
	helloEvery   = 30 * time.Second
	rereadEvery  = 10 * time.Minute // which finds an edit of what was pushed
	longestPause = 30 * time.Second
)

// A Pusher sends a journal from where the console says that it stands. It keeps
// nothing on disk, so no interruption can make the two disagree.
type Pusher struct {
	*Client
	Hello   func() wire.Hello
	Records bool
	// Tell hears of each alarm and each record that can't be sent, once.
	Tell func(message string)

	Sent

	exporter journal.Exporter
	marks    map[int]wire.Mark
	runs     map[string]string // the folders of records that may still have to go, by manifest
	failed   map[string]bool   // the manifests of those that could not go, and are not tried again
	told     map[string]bool
}

// Sent counts what the console has acknowledged.
type Sent struct {
	Entries  int      `json:"entries"`
	Runs     int      `json:"records"`
	Problems []string `json:"problems"`
}

// Once sends all that is new.
func (p *Pusher) Once(ctx context.Context) error {
	defer p.exporter.Close()
	return p.whole(ctx)
}

// Follow goes on until ctx ends, through any time that the console is out of reach.
func (p *Pusher) Follow(ctx context.Context) error {
	defer p.exporter.Close()
	for delay := lookEvery; ; delay = min(2*delay, longestPause) {
		err := p.whole(ctx)
		if err == nil {
			delay = lookEvery
			err = p.keepUp(ctx)
		}
		_, refused := errors.AsType[*refusal](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil, isRefusal(err, http.StatusConflict):
			continue
		case refused:
			return err
		}
		p.Tell(fmt.Sprintf("%v; trying again in %s", err, delay))
		pause.For(ctx, delay)
	}
}

// whole reads the journal from its start. It begins again if another pusher came between.
func (p *Pusher) whole(ctx context.Context) error {
	for {
		err := p.greet(ctx)
		if err == nil {
			err = p.pass(ctx, p.exporter.Each)
		}
		if !isRefusal(err, http.StatusConflict) {
			return err
		}
	}
}

func (p *Pusher) keepUp(ctx context.Context) error {
	greeted := time.Now()
	for began := time.Now(); time.Since(began) < rereadEvery && pause.For(ctx, lookEvery); {
		if time.Since(greeted) > helloEvery {
			before := p.marks
			if err := p.greet(ctx); err != nil || !maps.Equal(before, p.marks) {
				return err
			}
			greeted = time.Now()
		}
		if err := p.pass(ctx, p.exporter.Again); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pusher) greet(ctx context.Context) error {
	if p.told == nil {
		p.exporter.Dir = journal.Dir(p.state)
		p.told, p.runs, p.failed = map[string]bool{}, map[string]string{}, map[string]bool{}
	}
	standing := wire.Standing{Marks: map[int]wire.Mark{}}
	if err := p.call(ctx, wire.HelloPath, p.Hello(), &standing); err != nil {
		return err
	}
	p.marks = standing.Marks
	p.raise(standing.Alarms)
	return nil
}

func (p *Pusher) raise(alarms []string) {
	for _, alarm := range alarms {
		p.report("the console has an alarm on this journal: " + alarm)
	}
}

func (p *Pusher) report(problem string) {
	if !p.told[problem] {
		p.told[problem] = true
		p.Problems = append(p.Problems, problem)
		p.Tell(problem)
	}
}

func (p *Pusher) pass(ctx context.Context, export func(func(*journal.Segment) error) error) error {
	err := export(func(s *journal.Segment) error {
		p.noteRuns(s)
		return p.pushSegment(ctx, s)
	})
	if err != nil {
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(p.marks)) {
		if !p.exporter.Has(number) {
			gone := wire.Push{Witnessed: journal.Witnessed{Segment: number}, After: p.marks[number], Gone: true}
			if err := p.send(ctx, gone); err != nil {
				return err
			}
		}
	}
	return p.pushRecords(ctx)
}

// pushSegment sends at least one push, so that the console compares the checkpoint.
func (p *Pusher) pushSegment(ctx context.Context, s *journal.Segment) error {
	for {
		push, err := nextPush(s, p.marks[s.Number])
		if err != nil {
			return err
		}
		if err := p.send(ctx, push); err != nil {
			return err
		}
		switch mark := p.marks[s.Number]; {
		case mark.Chain != 0 && mark.Size == s.Size, push.Unprovable && mark == push.After:
			return nil
		case mark == push.After:
			return fmt.Errorf("%w: it took nothing of segment %d", approval.ErrUnavailable, s.Number)
		}
	}
}

func nextPush(s *journal.Segment, after wire.Mark) (push wire.Push, err error) {
	push = wire.Push{
		Witnessed: journal.Witnessed{Segment: s.Number, Key: s.Key, Checkpoint: string(s.Checkpoint)},
		After:     after, Damage: s.Damage, Unprovable: !s.Provable(),
	}
	if push.Unprovable || after.Size > s.Size {
		return push, nil
	}
	size := after.Size
	for bytes := 0; size < s.Size && len(push.Entries) < wire.MaxItems; size++ {
		line, leaf, err := s.Entry(size, wire.MaxPayload)
		if err != nil {
			return push, err
		}
		if bytes += len(line); bytes > wire.MaxPayload {
			break
		}
		entry := wire.Entry{Line: line}
		if line == nil {
			entry.Leaf = &leaf
		}
		push.Entries = append(push.Entries, entry)
	}
	push.Proof, err = s.Prove(size)
	return push, err
}

func (p *Pusher) send(ctx context.Context, push wire.Push) error {
	var pushed wire.Pushed
	if err := p.call(ctx, wire.PushPath, push, &pushed); err != nil {
		return err
	}
	p.marks[push.Segment] = pushed.Mark
	if pushed.Mark == (wire.Mark{}) {
		delete(p.marks, push.Segment)
	}
	p.Entries += pushed.Added
	p.raise(pushed.Alarms)
	return nil
}
