package store

import (
	"context"
	"time"
)

// WouldStop sums up the calls that went on only because nothing was enforced.
type WouldStop struct {
	Observed int64  `json:"observed"`
	Blocked  int64  `json:"blocked"`
	Held     int64  `json:"held"`
	Rules    []Rule `json:"rules"`
}

// A Rule is the calls that one code would have stopped on one resource.
type Rule struct {
	Code     string `json:"code"`
	Verdict  string `json:"verdict"`
	Resource string `json:"resource"`
	Calls    int64  `json:"calls"`
	Example  string `json:"example"`
	LastDay  int64  `json:"last_day"`
}

// WouldStop counts from the start of since's day, in UTC.
func (s *Store) WouldStop(ctx context.Context, since time.Time) (sum WouldStop, err error) {
	day := idAt(since) / idsInADay
	err = s.view(ctx, func(t *tx) {
		t.get("SELECT coalesce(sum(observed), 0), coalesce(sum(blocked), 0), coalesce(sum(held), 0) FROM days WHERE day >= ?",
			args{day}, &sum.Observed, &sum.Blocked, &sum.Held)
		// Beside max(), SQLite takes the example from the row that has the maximum.
		sum.Rules = list(t, func(r *Rule) args { return args{&r.Code, &r.Verdict, &r.Resource, &r.Calls, &r.Example, &r.LastDay} },
			`SELECT code, verdict, resource, sum(calls), example, max(day) FROM would_stop WHERE day >= ?
			GROUP BY code, verdict, resource ORDER BY sum(calls) DESC, code LIMIT 1000`, day)
	})
	return sum, err
}
