package server

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/report"
	"github.com/metaharness/metaharness/protocol"
)

// What one page holds at most. A link leads on to what came earlier.
const (
	rowsOfActivity   = 50
	entriesOfSession = 2000
	bytesOfPage      = 8 << 20

	// After this long a search answers with what it has, and the page asks for the rest.
	patienceOfSearch = 50 * time.Millisecond
)

func (s *Server) queryOf(v visit) (q store.Query, err error) {
	q = store.Query{
		Words: v.FormValue("q"), Kind: v.FormValue("kind"), Surface: v.FormValue("surface"), Verdict: v.FormValue("verdict"),
		Decision: v.FormValue("decision"), Code: v.FormValue("code"), Run: v.FormValue("run"), WouldStop: v.FormValue("would_stop") != "",
	}
	for name, into := range map[string]*int64{"machine": &q.Machine, "before": &q.Before} {
		if *into, err = strconv.ParseInt(cmp.Or(v.FormValue(name), "0"), 10, 64); err != nil {
			return q, invalid("%s must be a number", name)
		}
	}
	for name, into := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		if value := v.FormValue(name); value != "" {
			if *into, err = audit.ParseTime(value, s.store.Now().UTC()); err != nil {
				return q, invalid("%s: %v", name, err)
			}
		}
	}
	return q, nil
}

// onePage visits a page of entries, and returns where the next begins if there is one.
func (s *Server) onePage(ctx context.Context, q store.Query, most int, visit func(store.Found)) (earlier string, err error) {
	var count, total int
	q.Patience = patienceOfSearch
	before, err := s.store.Search(ctx, q, func(found store.Found, bytes int) bool {
		if count == most || total > bytesOfPage {
			return false
		}
		count, total = count+1, total+bytes
		visit(found)
		return true
	})
	if before == 0 {
		return "", err
	}
	return strconv.FormatInt(before, 10), err
}

// A row is an entry in brief.
type row struct {
	ID        int64                  `json:"id,string"` // too large for a script's numbers
	At        int64                  `json:"at"`
	MachineID int64                  `json:"machine_id"`
	Machine   string                 `json:"machine"`
	Run       string                 `json:"run"`
	Surface   journal.Surface        `json:"surface"`
	Kind      journal.Kind           `json:"kind"`
	Who       string                 `json:"who"`
	Tool      string                 `json:"tool"`
	Gist      string                 `json:"gist"`
	Decision  journal.Decision       `json:"decision"`
	Verdict   protocol.PolicyVerdict `json:"verdict"`
	Codes     string                 `json:"codes"`
	WouldStop bool                   `json:"would_stop"`
	Person    string                 `json:"person"`
}

func rowOf(f store.Found) row {
	short := func(words string) string { return text.Line(words, 200) }
	r := row{
		ID: f.ID, At: f.At.UnixMilli(), MachineID: f.MachineID, Machine: f.Machine, Run: f.Run, Surface: f.Surface, Kind: f.Kind,
		Who: short(cmp.Or(f.Principal, f.User)), Tool: short(cmp.Or(f.Tool, f.Event, f.Resource)),
		Gist:     short(cmp.Or(strings.TrimSpace(strings.TrimPrefix(audit.Call(f.Asked), f.Tool)), f.Detail)),
		Decision: f.Decision, Verdict: f.Verdict, Codes: short(f.Findings.Deciding().Codes()), WouldStop: f.WouldStop(),
	}
	if f.DecidedBy == protocol.ByPerson {
		r.Person = short(f.By)
	}
	return r
}

type rows struct {
	Rows    []row  `json:"rows"`
	Earlier string `json:"earlier"`
}

func (s *Server) activity(ctx context.Context, v visit) (page rows, err error) {
	q, err := s.queryOf(v)
	if err == nil {
		page.Earlier, err = s.onePage(ctx, q, rowsOfActivity, func(f store.Found) { page.Rows = append(page.Rows, rowOf(f)) })
	}
	return page, err
}

type wholeEntry struct {
	Members  []calltext.Member `json:"members"`
	Findings protocol.Findings `json:"findings"`
	Dir      string            `json:"dir"`
	Detail   string            `json:"detail"`
	Line     string            `json:"line"`
}

func (s *Server) entry(ctx context.Context, v visit) (wholeEntry, error) {
	line, err := s.store.Line(ctx, v.id())
	e, _ := journal.Line(line).Entry() // the line is shown either way
	return wholeEntry{calltext.MembersOf(e.Asked), e.Findings, e.Dir, e.Detail, string(line)}, err
}

func (s *Server) wouldStop(ctx context.Context, v visit) (store.WouldStop, error) {
	q, err := s.queryOf(v)
	if err != nil {
		return store.WouldStop{}, err
	}
	return s.store.WouldStop(ctx, q.Since)
}

type session struct {
	report.Timeline
	Latest     *row   `json:"latest,omitzero"`
	FromRecord bool   `json:"from_record"`
	Earlier    string `json:"earlier"`
}

// session is drawn from the run's record if that was pushed, and else from the journal.
func (s *Server) session(ctx context.Context, v visit) (page session, err error) {
	q, err := s.queryOf(v)
	if err != nil || q.Machine == 0 || q.Run == "" {
		return page, cmp.Or(err, invalid("a session is named by its machine and its run"))
	}
	if err := s.timelines.Acquire(ctx, 1); err != nil {
		return page, err
	}
	defer s.timelines.Release(1)
	dir, err := s.store.Record(ctx, q.Machine, q.Run)
	if err != nil {
		return page, err
	}
	most, gathered := entriesOfSession, report.NewJournalTimeline()
	if dir != "" {
		most = 1
	}
	page.Earlier, err = s.onePage(ctx, store.Query{Machine: q.Machine, Run: q.Run, Before: q.Before}, most, func(f store.Found) {
		if page.Latest == nil {
			page.Latest = new(rowOf(f))
		}
		gathered.AddEarlier(f.Entry)
	})
	if dir == "" {
		page.Timeline = gathered.Timeline()
	} else {
		page.Timeline, page.FromRecord, page.Earlier = report.RecordTimeline(dir), true, ""
	}
	return page, err
}
