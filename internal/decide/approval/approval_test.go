package approval

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/store/journal"
)

var yes = Answer{State: journal.Consumed, By: "someone"}

func open(t *testing.T, state string, wait time.Duration) *Ticket {
	t.Helper()
	ticket, err := Open(state, Request{ID: NewID(), Expires: time.Now().Add(wait), Asked: journal.Asked{Command: "the call"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ticket.Close)
	return ticket
}

func wantNothingLeft(t *testing.T, state, id string) {
	t.Helper()
	if _, err := Give(state, id, yes); !errors.Is(err, ErrNotWaiting) {
		t.Errorf("a late answer gave %v", err)
	}
	if left, _ := os.ReadDir(folder(state)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestOneAnswerWinsAndCoversOneCall(t *testing.T) {
	state := t.TempDir()
	ticket, twin := open(t, state, time.Hour), open(t, state, time.Hour)
	var taken atomic.Int32
	var approvers sync.WaitGroup
	for range 8 {
		approvers.Go(func() {
			if request, err := Give(state, ticket.ID, yes); err == nil && request.Asked.Command == "the call" {
				taken.Add(1)
			}
		})
	}
	approvers.Wait()
	if answer := ticket.Wait(t.Context()); answer != yes || taken.Load() != 1 {
		t.Errorf("%d answers were taken, and the call got %+v", taken.Load(), answer)
	}
	if waiting, err := Waiting(state); err != nil || len(waiting) != 1 || waiting[0].ID != twin.ID {
		t.Errorf("the identical call should still wait: %v, %v", waiting, err)
	}
	twin.Close()
	wantNothingLeft(t, state, ticket.ID)
}

func TestAWaitEndsInADenial(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, ctx := range map[journal.State]context.Context{journal.Expired: t.Context(), journal.Cancelled: cancelled} {
		state := t.TempDir()
		ticket := open(t, state, map[journal.State]time.Duration{journal.Expired: time.Millisecond, journal.Cancelled: time.Hour}[want])
		if answer := ticket.Wait(ctx); answer.State != want || answer.Approved() {
			t.Errorf("got %+v, want %s", answer, want)
		}
		wantNothingLeft(t, state, ticket.ID)
	}
}

func TestTheRequestOfADeadProcessCantBeAnswered(t *testing.T) {
	state := t.TempDir()
	ticket := open(t, state, time.Hour)
	ticket.file.Close() // as its death would
	wantNothingLeft(t, state, ticket.ID)
}
