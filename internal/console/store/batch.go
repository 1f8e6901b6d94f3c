package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// An entry's id is its time in microseconds, and then some bits of its hash.
const (
	hashBits    = 10
	idsInAnHour = int64(time.Hour/time.Microsecond) << hashBits
	idsInADay   = 24 * idsInAnHour
)

func idAt(at time.Time) int64 { return min(max(at.UnixMicro(), 0), 1<<52) << hashBits }

// A batch stores one machine's entries, with their terms and their share of the sums.
type batch struct {
	*tx
	machine int64
	added   []indexed
	days    map[int64]*daySum
	latest  map[journal.Surface]journal.Entry // decision
}

type daySum struct {
	entries int
	audit.WouldBlock
}

type indexed struct {
	id    int64
	terms string
}

func newBatch(t *tx, machine int64) *batch {
	return &batch{tx: t, machine: machine, days: map[int64]*daySum{}, latest: map[journal.Surface]journal.Entry{}}
}

// readEntry makes an entry even of a line that this release can't read, since a key has signed it.
func readEntry(line []byte) journal.Entry {
	entry, err := journal.Line(line).Entry()
	if err != nil {
		return journal.Entry{At: entry.At, Kind: journal.Noted, Event: "unreadable", Detail: text.Line(string(line), 2000)}
	}
	return entry
}

func (b *batch) add(line []byte) journal.Entry {
	entry := readEntry(line)
	id, isNew := b.insert(entry.At, line)
	if !isNew {
		return entry
	}
	day := id / idsInADay
	b.added = append(b.added, indexed{id, termsOf(id, b.machine, entry)})
	if b.days[day] == nil {
		b.days[day] = &daySum{}
	}
	b.days[day].entries++
	b.days[day].Add(entry)
	if entry.Kind == journal.Closed && isDigest(entry.Manifest) {
		b.execOften("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", b.machine, entry.Manifest, entry.Run)
	}
	if entry.Kind == journal.Decided && entry.Enforced != nil {
		b.latest[entry.Surface] = entry
	}
	return entry
}

// insert tries ids that follow from the line alone, each further from its time than the
// last. So a line that comes again, as after its journal was cut, finds itself.
func (b *batch) insert(at time.Time, line []byte) (id int64, isNew bool) {
	leaf := tlog.RecordHash(line)
	for spread := hashBits; spread < 60 && b.err == nil; spread++ {
		id = idAt(at) + int64(binary.BigEndian.Uint64(leaf[:])>>(64-spread))
		if b.execOften("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", id, b.machine, append([]byte{}, line...)) {
			return id, true
		}
		var machine int64
		var there []byte
		b.get("SELECT machine, line FROM entries WHERE id = ?", args{id}, &machine, &there)
		if machine == b.machine && bytes.Equal(there, line) {
			return id, false
		}
	}
	b.refuse(Invalid, "an entry found no free id")
	return 0, false
}

// finish returns how many entries were new.
func (b *batch) finish() int {
	// The index starts a new run on disk whenever an id is lower than the one before.
	slices.SortFunc(b.added, func(x, y indexed) int { return cmp.Compare(x.id, y.id) })
	for _, entry := range b.added {
		b.execOften("INSERT INTO terms (rowid, list) VALUES (?, ?)", entry.id, entry.terms)
	}
	b.exec("UPDATE machines SET entries = entries + ? WHERE id = ?", len(b.added), b.machine)
	for surface, entry := range b.latest {
		if slices.Contains(journal.Surfaces(), surface) {
			b.exec(`INSERT INTO modes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET enforced = ?3, at = ?4 WHERE at <= ?4`,
				b.machine, surface, *entry.Enforced, entry.At.UnixMilli())
		}
	}
	for day, sum := range b.days {
		b.execOften(`INSERT INTO days VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
			SET entries = entries + ?2, observed = observed + ?3, blocked = blocked + ?4, held = held + ?5`,
			day, sum.entries, sum.Observed, sum.Blocked, sum.Held)
		for _, c := range sum.Codes {
			b.execOften(`INSERT INTO would_stop VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET calls = calls + ?5, example = ?6`,
				day, shortened(c.Code), shortened(string(c.Verdict)), shortened(c.Resource), c.Calls, shortened(c.Latest))
		}
	}
	return len(b.added)
}

// shortened is for a summary's row.
func shortened(words string) string { return text.Line(words, 300) }
