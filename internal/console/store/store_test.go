package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func TestPeaksGiveTheRootOfEveryTree(t *testing.T) {
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	var p peaks
	for size := range int64(300) {
		leaf := tlog.RecordHash(fmt.Append(nil, size))
		more, _ := tlog.StoredHashesForRecordHash(size, leaf, read)
		stored, p = append(stored, more...), p.with(size, leaf)
		if want, _ := tlog.TreeHash(size+1, read); p.root() != want {
			t.Fatalf("the root of %d leaves differs", size+1)
		}
	}
}

func TestADatabaseThatIsNotOursIsLeftAlone(t *testing.T) {
	for statement, words := range map[string]string{
		"PRAGMA user_version = 99":  "has version 99, and this release knows 1; upgrade metaharness",
		"PRAGMA application_id = 7": "another program's database",
	} {
		dir := filepath.Join(t.TempDir(), "a folder? with #odd% characters&")
		s, err := Create(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(s.change(t.Context(), func(t *tx) { t.exec(statement) }), s.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("after %s: got %v, want %q", statement, err, words)
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, DatabaseName), []byte(strings.Repeat("notes\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Create(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "not a database") {
		t.Errorf("got %v", err)
	}
}

func TestEmptyingTheLogGivesWayToAReader(t *testing.T) {
	s, err := Create(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	want := func(wanted bool) {
		if emptied, err := s.EmptyLog(t.Context()); emptied != wanted || err != nil {
			t.Errorf("emptied: %t, want %t: %v", emptied, wanted, err)
		}
	}
	err = s.view(t.Context(), func(reading *tx) {
		reading.setting("url")
		want(false)
	})
	if err != nil {
		t.Fatal(err)
	}
	want(true)
}

// Lines that have one time, and that this release can't read, must still each be kept once.
func TestEachLineFindsAnIDOfItsOwn(t *testing.T) {
	s, err := Create(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const lines = 3000
	for _, want := range []int{lines, 0} {
		var added int
		err := s.change(t.Context(), func(t *tx) {
			b := newBatch(t, 1)
			for i := range lines {
				b.add(fmt.Append(nil, "line ", i))
			}
			added = b.finish()
		})
		if err != nil || added != want {
			t.Fatalf("added %d, want %d: %v", added, want, err)
		}
	}
}

func TestAnImpatientSearchGoesOnWhereItStopped(t *testing.T) {
	s, err := Create(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const days = 3*daysInAStretch + 1
	err = s.change(t.Context(), func(t *tx) {
		t.exec("INSERT INTO people (name, role) VALUES ('a', 'admin'); INSERT INTO machines (name, owner, key, contact) VALUES ('m', 'a', '', 0)")
		b := newBatch(t, 1)
		for day := range days {
			midnight := time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.RFC3339)
			b.add(fmt.Appendf(nil, `{"format":%q,"at":%q,"seq":%d,"command":"word"}`, journal.Format, midnight, day))
		}
		b.finish()
		t.exec("UPDATE days SET entries = 1000000 WHERE day = (SELECT min(day) FROM days)") // which is searched by the hour
	})
	left, parts := int64(days), 0
	for q := (Query{Words: "word", Patience: 1}); err == nil && (parts == 0 || q.Before != 0); parts++ {
		q.Before, err = s.Search(t.Context(), q, func(found Found, _ int) bool {
			if left--; found.Seq != left {
				t.Errorf("found day %d in the place of %d", found.Seq, left)
			}
			return true
		})
	}
	if err != nil || left != 0 || parts != 3+24 {
		t.Errorf("%d were not found, in %d parts: %v", left, parts, err)
	}
}

func TestTheFirstSchemaKeepsOpening(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../../cmd/metaharness/testdata/console/data")); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var found []string
	_, searching := s.Search(t.Context(), Query{Words: "sample", Kind: "decision"}, func(f Found, _ int) bool {
		found = append(found, fmt.Sprint(f.Machine, f.Argv, f.By))
		return true
	})
	_, ended, listing := s.Approvals(t.Context())
	if err := errors.Join(searching, listing); err != nil || fmt.Sprint(found) != "[laptop[echo sample]admin]" || len(ended) != 1 {
		t.Fatalf("found %q and %+v: %v", found, ended, err)
	}
	// Its question was erased, so all but the last check of the answer can pass.
	if _, err := wire.OpenAnswer(ended[0].Answer, nil, s.Key.Public); err == nil || !strings.Contains(err.Error(), "another call") {
		t.Errorf("opening its answer: %v", err)
	}
}
