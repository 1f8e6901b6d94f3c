package console

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

var kills = flag.Int("kills", 20, "how often to kill the server")

// A storm writes, pushes, holds calls and answers them, all at once.
type storm struct {
	*stage
	admin team.Person

	acknowledged atomic.Int64 // entries
	// What the approver sent and was told, and how each call ended, by its name.
	sentAllow, allowTaken, exits sync.Map
}

func TestKillingTheServerLosesNothingAndAllowsNothing(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	s := &storm{stage: newStage(t)}
	s.admin = s.enrolled()
	calling, stopCalling := context.WithCancel(t.Context())
	answering, stopAnswering := context.WithCancel(t.Context())
	var callers, approver sync.WaitGroup
	callers.Go(func() { s.keepPushing(calling) })
	callers.Go(func() { s.keepCalling(calling, "a") })
	callers.Go(func() { s.keepCalling(calling, "b") })
	approver.Go(func() { s.keepAnswering(answering) })
	settle := sync.OnceFunc(func() {
		stopCalling()
		callers.Wait()
		stopAnswering()
		approver.Wait()
	})
	defer settle()

	for range *kills {
		// Each kill comes a moment after an acknowledgement, and so in the midst of the next push.
		before := s.acknowledged.Load()
		testkit.Eventually(s, "a push was acknowledged", func() bool { return s.acknowledged.Load() > before })
		time.Sleep(rand.N(250 * time.Millisecond))
		s.served.Kill()
		if promised, kept := s.acknowledged.Load(), s.kept(); kept < promised {
			t.Fatalf("%d entries were acknowledged, and %d are kept", promised, kept)
		}
		s.serve(s.served.URL)
	}
	testkit.Eventually(s, "some call ran", func() bool { return s.read("ran") != "" })
	settle()

	s.verb("console", "push") // which fails on any alarm
	s.verb("verify", "--witness", "console")
	written := int64(strings.Count(s.verb("log", "--json"), "\n") + 1)
	if kept := s.kept(); kept != written {
		t.Errorf("the journal has %d entries, and the console %d", written, kept)
	}
	calls := s.judgeCalls()
	t.Logf("%d kills, %d entries, %d held calls, of which %d ran", *kills, written, calls, strings.Count(s.read("ran"), "\n"))
}

// kept counts the rows themselves, in a copy, so that it is the server that recovers from each kill.
func (s *storm) kept() (entries int64) {
	dir, err := os.MkdirTemp(s.home, "copy")
	testkit.Must(s, err)
	defer os.RemoveAll(dir)
	testkit.Must(s, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(s.data)))
	copied, err := store.Open(s.Context(), filepath.Join(dir, "data"))
	testkit.Must(s, err)
	defer copied.Close()
	_, err = copied.Search(s.Context(), store.Query{Machine: 1}, func(store.Found, int) bool {
		entries++
		return true
	})
	testkit.Must(s, err)
	return entries
}

func (s *storm) keepPushing(ctx context.Context) {
	client, noClient := machine.Open(s.env)
	written, noJournal := journal.Open(s.env)
	if err := errors.Join(noClient, noJournal); err != nil {
		s.Error(err)
		return
	}
	defer written.Close()
	for ctx.Err() == nil {
		pusher := machine.Pusher{Client: client, Hello: func() wire.Hello { return wire.Hello{} }, Tell: func(alarm string) { s.Error(alarm) }}
		err := pusher.Once(ctx)
		s.acknowledged.Add(int64(pusher.Entries))
		if err == nil {
			err = written.Append(slices.Repeat([]journal.Entry{{Surface: journal.Hook, Kind: journal.Noted}}, 100)...)
		}
		if err != nil && !errors.Is(err, approval.ErrUnavailable) {
			s.Error(err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *storm) keepCalling(ctx context.Context, prefix string) {
	for n := 0; ctx.Err() == nil; n++ {
		name := fmt.Sprint(prefix, n)
		_, exit := s.exec(name)()
		s.exits.Store(name, exit)
	}
}

// keepAnswering tosses a coin at each try, so an answer whose reply was lost may be followed by its opposite.
func (s *storm) keepAnswering(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		waiting, _ := s.admin.Waiting(ctx) // the server may be down
		for _, card := range waiting {
			name, allow := strings.Fields(card.Gist)[3], rand.N(2) == 0
			if allow {
				s.sentAllow.Store(name, true)
			}
			if s.admin.Answer(ctx, card.ID, allow, "") == nil {
				s.allowTaken.Store(name, allow)
			}
		}
	}
}

func (s *storm) judgeCalls() (calls int) {
	ran := "\n" + s.read("ran")
	for name, exit := range s.exits.Range {
		calls++
		times := strings.Count(strings.ReplaceAll(ran, "\n", "\n\n"), fmt.Sprintf("\n%s\n", name))
		_, sent := s.sentAllow.Load(name)
		allowed, taken := s.allowTaken.Load(name)
		switch {
		case times > 1, times == 1 && (!sent || allowed == false):
			s.Errorf("call %s ran %d times; an allow was sent: %t; the answer that was taken allows: %v", name, times, sent, allowed)
		case taken && allowed == true && times == 0, (times == 1) != (exit == 0):
			s.Errorf("call %s ran %d times, and exited with %d; the answer that was taken allows: %v", name, times, exit, allowed)
		}
	}
	return calls
}
