package store

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/store/journal"
)

const mostWords = 16 // in one search

// A Query selects entries that have all its words and fit all its fields. An empty field fits any.
type Query struct {
	Words                                       string
	Machine                                     int64
	Kind, Surface, Verdict, Decision, Code, Run string
	WouldStop                                   bool
	Since, Until                                time.Time
	Before                                      int64         // the id at which the last page ended
	Patience                                    time.Duration // or none, to search to the end
}

func (q Query) terms() []string {
	terms := wordsOf(q.Words)
	for field, value := range map[string]string{
		"kind": q.Kind, "surface": q.Surface, "verdict": q.Verdict, "decision": q.Decision, "code": q.Code, "run": q.Run,
	} {
		if value != "" {
			terms = append(terms, facet(field, value))
		}
	}
	if q.Machine != 0 {
		terms = append(terms, machineFacet(q.Machine))
	}
	if q.WouldStop {
		terms = append(terms, wouldStopFacet)
	}
	return terms
}

// A Found is an entry, and where it came from.
type Found struct {
	journal.Entry
	ID        int64
	MachineID int64
	Machine   string
}

// Search visits the entries that a query selects, the newest first, until visit returns
// false or the query's patience ends. It returns where to go on, or 0 at the end.
func (s *Store) Search(ctx context.Context, q Query, visit func(found Found, bytes int) bool) (before int64, err error) {
	if words := len(wordsOf(q.Words)); words > mostWords || words == 0 && strings.TrimSpace(q.Words) != "" {
		return 0, refuse(Invalid, "a search takes 1 to %d words, of letters or digits", mostWords)
	}
	search := search{since: idAt(q.Since), before: cmp.Or(q.Before, math.MaxInt64), visit: visit}
	if !q.Until.IsZero() {
		search.before = min(search.before, idAt(q.Until))
	}
	began, terms := time.Now(), q.terms()
	err = s.view(ctx, func(t *tx) {
		search.tx = t
		if len(terms) == 0 || q.Run != "" { // a session has few entries
			if !search.read(terms, nil) {
				before = search.before
			}
			return
		}
		for i, stretch := range t.stretches(search.since, search.before) {
			isLate := i > 0 && q.Patience > 0 && time.Since(began) > q.Patience
			if isLate || !search.read(terms, stretch.terms) {
				before = search.before
				return
			}
			search.before = min(search.before, stretch.from)
		}
	})
	return before, err
}

type search struct {
	*tx
	since, before int64 // the ids that are left
	visit         func(Found, int) bool
}

// read reports false if the visitor has had enough.
func (s *search) read(terms, times []string) (more bool) {
	const columns = "SELECT entries.id, machine, name, line FROM "
	const withMachine = "entries CROSS JOIN machines ON machines.id = machine "
	query := columns + withMachine + "WHERE entries.id >= ? AND entries.id < ? ORDER BY entries.id DESC"
	values := args{s.since, s.before}
	if len(terms) > 0 {
		query = columns + "terms CROSS JOIN " + withMachine +
			"WHERE entries.id = terms.rowid AND terms.rowid >= ? AND terms.rowid < ? AND terms MATCH ? ORDER BY terms.rowid DESC"
		values = append(values, matching(terms, times))
	}
	type row struct {
		Found
		line []byte
	}
	for r := range each(s.tx, func(r *row) args { return args{&r.ID, &r.MachineID, &r.Machine, &r.line} }, query, values...) {
		r.Entry = readEntry(r.line)
		if !s.visit(r.Found, len(r.line)) {
			return false
		}
		s.before = r.ID
	}
	return true
}

// matching wants all the terms, and any of the times.
func matching(terms, times []string) string {
	all := `"` + strings.Join(terms, `" AND "`) + `"` // none has a quote in it
	if times == nil {
		return all
	}
	return "(" + strings.Join(times, " OR ") + ") AND " + all
}

// Line is an entry as its machine signed it.
func (s *Store) Line(ctx context.Context, id int64) (line []byte, err error) {
	err = s.view(ctx, func(t *tx) {
		if !t.get("SELECT line FROM entries WHERE id = ?", args{id}, &line) {
			t.refuse(NotFound, "there is no such entry")
		}
	})
	return line, err
}
