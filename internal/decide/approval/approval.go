// Package approval lets a person in another terminal answer a held call.
//
// The process that holds the call keeps its request in a locked file, and an
// answer is a second file that only one writer can make. Nothing outlives that
// process, so an approval covers that one call, once.
package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

const format = "metaharness.approval/1"

// A Request is a held call, whole and with nothing hidden.
type Request struct {
	Format   string            `json:"format"`
	ID       string            `json:"id"`
	Expires  time.Time         `json:"expires"`
	Surface  journal.Surface   `json:"surface"`
	Run      string            `json:"run,omitempty"`
	Asked    journal.Asked     `json:"call"`
	Findings protocol.Findings `json:"findings"`
}

// An Answer ends a wait. Its state is the one to put in the journal.
type Answer struct {
	State  journal.State `json:"state"`
	By     string        `json:"by,omitempty"`
	Reason string        `json:"reason,omitempty"`
}

// Approved reports whether the call may go on, once that is in the journal.
func (a Answer) Approved() bool { return a.State == journal.Consumed }

// Refusal tells a model why the call did not run.
func (a Answer) Refusal() string {
	switch a.State {
	case journal.Declined:
		return strings.TrimSpace("A person declined this call, so it was not run. " + a.Reason)
	case journal.Expired:
		return "This call needs a person's approval, and none came in time, so it was not run."
	}
	if a.Reason != "" {
		return "This call needs a person's approval, and was not run: " + a.Reason + "."
	}
	return "This call needs a person's approval, and the wait for it was cancelled, so it was not run."
}

// NewID names an approval.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// A Ticket is a request that waits.
type Ticket struct {
	Request
	dir     string
	file    *os.File
	closing sync.Once
}

func folder(state string) string        { return filepath.Join(state, "approvals") }
func requestFile(dir, id string) string { return filepath.Join(dir, id+".json") }
func answerFile(dir, id string) string  { return filepath.Join(dir, id+".answer") }

// Open puts a request where `metaharness approve` finds it.
func Open(state string, request Request) (*Ticket, error) {
	request.Format = format
	t := &Ticket{Request: request, dir: folder(state)}
	var err error
	if t.file, err = publish(requestFile(t.dir, t.ID), request); err != nil {
		return nil, fmt.Errorf("asking for approval: %w", err)
	}
	return t, nil
}

// publish makes a file appear whole and locked, unless it is there already.
func publish(path string, content any) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	err = errors.Join(json.MarshalWrite(f, content, loosejson.Options), filelock.Exclusive.Wait(f))
	if err == nil {
		err = os.Link(f.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func settle(dir, id string, answer Answer) error {
	f, err := publish(answerFile(dir, id), answer)
	if err != nil {
		return err
	}
	return f.Close()
}

// Wait returns the answer, and closes the ticket. It is an expiry when the time
// runs out, and a cancellation when ctx ends.
func (t *Ticket) Wait(ctx context.Context) Answer {
	defer t.Close()
	poll := time.NewTicker(50 * time.Millisecond)
	defer poll.Stop()
	for {
		// Taking the answer's place tells a late approver that they are late.
		if expired := (Answer{State: journal.Expired}); time.Now().After(t.Expires) && !errors.Is(settle(t.dir, t.ID, expired), os.ErrExist) {
			return expired
		}
		if data, err := os.ReadFile(answerFile(t.dir, t.ID)); err == nil && ctx.Err() == nil {
			var answer Answer
			if loosejson.Decode(data, &answer) != nil {
				return Answer{State: journal.Cancelled}
			}
			return answer
		}
		select {
		case <-ctx.Done():
			return Answer{State: journal.Cancelled}
		case <-poll.C:
		}
	}
}

// Close withdraws the request.
func (t *Ticket) Close() {
	t.closing.Do(func() {
		forget(t.dir, t.ID)
		_ = t.file.Close() // it only held the lock
	})
}

func forget(dir, id string) {
	_, _ = os.Remove(requestFile(dir, id)), os.Remove(answerFile(dir, id)) // one that stays is unlocked, and so is ignored
}
