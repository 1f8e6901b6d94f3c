package server

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func (h *host) dir() string { return journal.Dir(h.state) }

// keepCopy returns what puts the journal back as it is now. Only its key could tell.
func (h *host) keepCopy() (putBack func()) {
	kept := h.TempDir()
	testkit.Must(h, os.CopyFS(kept, os.DirFS(h.dir())))
	return func() {
		testkit.Must(h, os.RemoveAll(h.dir()))
		testkit.Must(h, os.CopyFS(h.dir(), os.DirFS(kept)))
	}
}

// pushedTwice is a machine of which the console has seen "first" so many times, and then "second".
func pushedTwice(t *testing.T, calls int) (m *host, backToFirst func()) {
	m = newStage(t).enroll("one", "admin")
	m.run("first", calls)
	backToFirst = m.keepCopy()
	m.run("second", calls)
	m.wantPushed(2 * calls)
	return m, backToFirst
}

func (h *host) edit(old, replacement string) {
	file := filepath.Join(h.dir(), journal.EntriesName)
	testkit.Must(h, os.WriteFile(file, bytes.Replace(must(os.ReadFile(file))(h), []byte(old), []byte(replacement), 1), 0o600))
}

func (h *host) statement() wire.Statement {
	return must(wire.OpenStatement(must(h.client.Witness(h.Context()))(h), h.client.ConsoleKey))(h)
}

func (h *host) problemByWitness() string {
	return must(journal.Verify(h.dir(), journal.Trust{Witnessed: h.statement().Checkpoints}))(h).Problem
}

func (s *stage) alarms() []store.Alarm { return must(s.store.Machines(s.Context()))(s)[0].Alarms }

func (h *host) wantPushed(entries int) {
	h.Helper()
	if sent := h.push(); sent.Entries != entries || sent.Problems != nil {
		h.Errorf("pushed %+v, want %d entries and no problem", sent, entries)
	}
}

func TestPushingLosesAndDoublesNothing(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	m.wantPushed(0)
	m.run("first", wire.MaxItems+5)
	m.wantPushed(wire.MaxItems + 5)
	m.wantPushed(0)
	m.run("second", 2)
	must(journal.Rotate(m.environ))(t)
	m.run("third", 3)
	m.wantPushed(2 + 1 + 3)
	must(journal.Prune(m.environ, time.Now()))(t)
	m.wantPushed(1)
	if got := s.stored(store.Query{}); got != wire.MaxItems+12 {
		t.Errorf("the console has %d entries", got)
	}
	if problem := m.problemByWitness(); problem != "" {
		t.Error(problem)
	}

	latest := m.statement().Checkpoints[1]
	both := note.VerifierList(must(note.NewVerifier(latest.Key))(t), must(note.NewVerifier(m.client.ConsoleKey))(t))
	if opened := must(note.Open([]byte(latest.Checkpoint), both))(t); len(opened.Sigs) != 2 {
		t.Errorf("the checkpoint is not countersigned:\n%s", latest.Checkpoint)
	}
}

func TestRacingPushersRaiseNoAlarm(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	ctx, stop := context.WithCancel(t.Context())
	var pushers sync.WaitGroup
	defer pushers.Wait()
	defer stop()
	pushers.Go(func() { testkit.Must(s, m.pusher().Follow(ctx)) })
	for round := range 12 {
		m.run("call", 10)
		if round%4 == 0 {
			must(journal.Rotate(m.environ))(t)
		}
		pushers.Go(func() { _ = m.pusher().Once(ctx) }) // the test's end may cut it off
	}
	m.run("only the follower is left for this", 1)
	testkit.Eventually(s, "all arrived", func() bool { return s.stored(store.Query{}) >= 124 })
	if got, alarms := s.stored(store.Query{}), s.alarms(); got != 124 || alarms != nil {
		t.Errorf("%d entries, and the alarms %+v", got, alarms)
	}
}

// In each case the console has seen "first" 3 times and then "second" 3 times.
func TestAChangedJournalIsShown(t *testing.T) {
	for name, test := range map[string]struct {
		change        func(m *host, backToFirst func())
		alarm, verify string
		added         int
	}{
		"cut": {
			func(_ *host, back func()) { back() },
			"cut segment 1: it was cut to 3 entries, and the console saw 6", "it was cut: it has 3 entries, and the witness saw 6", 0,
		},
		"rewritten with its key": {
			func(m *host, back func()) { back(); m.run("other", 3) },
			"rewritten segment 1: its key has signed a history", "rewritten with its key", 3,
		},
		"rewritten, and grown since": {
			func(m *host, back func()) { back(); m.run("other", wire.MaxItems+9) },
			"rewritten segment 1", "rewritten with its key", wire.MaxItems + 9,
		},
		"rewritten, rotated and pruned": {
			func(m *host, back func()) {
				back()
				m.run("other", 3)
				must(journal.Rotate(m.environ))(m)
				must(journal.Prune(m.environ, time.Now()))(m)
			},
			"rewritten segment 1", "rewritten with its key", 2,
		},
		"begun anew with a new key": {
			func(m *host, _ func()) {
				testkit.Must(m, os.RemoveAll(m.dir()))
				testkit.Must(m, os.Remove(journal.KeyFile(m.state)))
				m.run("other", 7)
			},
			"replaced segment 1: another key signs it", "it was replaced", 7,
		},
		"removed": {
			func(m *host, _ func()) { testkit.Must(m, os.RemoveAll(m.dir())) },
			"cut segment 1: it is gone from the machine", "is gone", 0,
		},
		"edited without its key": {
			func(m *host, _ func()) { m.edit("second 1", "secund 1"); m.run("other", 2) },
			"damaged segment 1: the machine reports: entry 5 was edited", "entry 5 was edited", 2,
		},
		"edited before it was pushed": {
			func(m *host, _ func()) { m.run("other", 3); m.edit("other 1", "a longer one") },
			"damaged segment 1: only hashes came of 1 entries, from entry 8", "entry 8 was edited", 2,
		},
		"pruned before it was pushed": {
			func(m *host, _ func()) {
				m.run("other", 3)
				must(journal.Rotate(m.environ))(m)
				must(journal.Prune(m.environ, time.Now()))(m)
			},
			"damaged segment 1: entries 7 to 9 were pruned or lost", "can't be compared", 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, backToFirst := pushedTwice(t, 3)
			s := m.stage
			test.change(m, backToFirst)
			sent, alarms := m.push(), s.alarms()
			var shown strings.Builder
			for _, alarm := range alarms {
				fmt.Fprintln(&shown, alarm.Kind, alarm.Detail)
			}
			if !strings.Contains(shown.String(), test.alarm) || sent.Entries != test.added || len(sent.Problems) != len(alarms) {
				t.Errorf("pushed %+v, want %d entries; the alarms:\n%s", sent, test.added, &shown)
			}
			if problem := m.problemByWitness(); !strings.Contains(problem, test.verify) {
				t.Errorf("verifying found %q, want %q", problem, test.verify)
			}

			m.run("later", 2)
			if sent := m.push(); sent.Entries != 2 || len(s.alarms()) != len(alarms) {
				t.Errorf("the next push: %+v", sent)
			}
			if seen, all := s.stored(store.Query{Words: "second"}), s.stored(store.Query{}); seen != 3 || all != 8+test.added {
				t.Errorf("the console keeps %d of the 3 entries that it saw last, and %d in all", seen, all)
			}
		})
	}
}

func TestAcknowledgingAnAlarmAcceptsTheNewHistory(t *testing.T) {
	m, back := pushedTwice(t, 1)
	s := m.stage
	back()
	m.push()
	testkit.Must(s, s.admin.Post(t.Context(), "/api/alarms/1/acknowledge", nil))
	m.wantPushed(0)
	if problem, kept := m.problemByWitness(), m.statement().Acknowledged; problem != "" || len(kept) != 1 || s.alarms()[0].AcknowledgedBy != "admin" {
		t.Errorf("verifying found %q, and the statement has %q", problem, kept)
	}
}

// wholePush is all of the current segment, as an honest machine would first send it.
func (h *host) wholePush() (push wire.Push) {
	exporter := journal.Exporter{Dir: h.dir()}
	defer exporter.Close()
	testkit.Must(h, exporter.Each(func(s *journal.Segment) error {
		push = wire.Push{Witnessed: journal.Witnessed{Segment: s.Number, Key: s.Key, Checkpoint: string(s.Checkpoint)}}
		for n := range s.Size {
			line, _, err := s.Entry(n, wire.MaxPayload)
			testkit.Must(h, err)
			push.Entries = append(push.Entries, wire.Entry{Line: line})
		}
		return nil
	}))
	return push
}

func TestOnlySignedEntriesAreTaken(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	m.run("call", 3)
	for words, change := range map[string]func(*wire.Push){
		"does not cover":    func(p *wire.Push) { p.Entries[1].Line = []byte("{}") },
		"not cover these":   func(p *wire.Push) { p.Entries = append(p.Entries, p.Entries[0]) },
		"is not signed":     func(p *wire.Push) { p.Checkpoint = strings.Replace(p.Checkpoint, "\n3\n", "\n4\n", 1) },
		"no key":            func(p *wire.Push) { p.Key = "" },
		"another push came": func(p *wire.Push) { p.After.Size = 1 },
	} {
		push := m.wholePush()
		change(&push)
		_, err := s.store.Push(t.Context(), 1, push)
		s.wantError(err, words)
	}
	old := m.wholePush()
	m.run("more", 1)
	m.wantPushed(4)
	_, err := s.store.Push(t.Context(), 1, old)
	s.wantError(err, "another push came between") // and it is not taken for a cut
}

func TestARewriteShowsInTheNextSegmentAlone(t *testing.T) {
	m, back := pushedTwice(t, 1)
	s := m.stage
	back()
	m.run("other", 1)
	must(journal.Rotate(m.environ))(t)
	pushed := must(s.store.Push(t.Context(), 1, m.wholePush()))(t)
	if fmt.Sprint(pushed.Alarms) != "[segment 1: it was closed with other entries than the 2 that the console saw]" {
		t.Errorf("alarms: %q", pushed.Alarms)
	}
}

func TestNoCallWaitsForAPush(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	m.run("before", 1)
	exporter := journal.Exporter{Dir: m.dir()}
	defer exporter.Close()
	// A pusher speaks to the console from within its visitor. An append that waited for that would fail.
	testkit.Must(s, exporter.Each(func(*journal.Segment) error {
		m.run("during", 1)
		return nil
	}))
	m.wantPushed(2)
}
