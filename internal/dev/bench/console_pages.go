package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func (r *consoleRig) timePages(ctx context.Context) error {
	const activity = "/api/activity?kind=decision"
	fmt.Printf("%-44s %17s   %17s\n", "median and slowest", "each answer", "until it is whole")
	for _, page := range [][2]string{
		{"approvals", "/api/approvals"},
		{"activity", activity},
		{"activity, all kinds", "/api/activity"},
		{"activity, 60 days back", activity + "&until=60d"},
		{"activity of one machine, denied", activity + "&machine=3&decision=deny"},
		{"activity that one rule would stop", activity + "&code=RULE_7&would_stop=1"},
		{"search, a common word", activity + "&q=test"},
		{"search, a rare word", activity + "&q=topic77"},
		{"search, a word that is nowhere", activity + "&q=nowhere"},
		{"search, common words that never meet", activity + "&q=test+src"},
		{"the same, with more words and filters", activity + "&q=home+dev+tool+test+src&verdict=ALLOW&decision=allow"},
		{"would stop, all time", "/api/would-stop"},
		{"a session of 100 calls", "/api/session?machine=1&run=" + sessionName(0, 1)},
		{"a session of 2,500 calls", "/api/session?machine=1&run=" + sessionName(0, 0)},
		{"machines", "/api/machines"},
		{"people", "/api/people"},
	} {
		var requests, wholes []float64
		for range r.rounds {
			times, err := r.load(ctx, page[1])
			if err != nil {
				return fmt.Errorf("%s: %w", page[0], err)
			}
			var whole float64
			for _, one := range times {
				whole += one
			}
			requests, wholes = append(requests, times...), append(wholes, whole)
		}
		fmt.Printf("%-44s %s   %s\n", page[0], spread(requests), spread(wholes))
	}
	return nil
}

// load times each request that a page takes. A long search answers in parts.
func (r *consoleRig) load(ctx context.Context, path string) (times []float64, _ error) {
	for rows, next := 0, path; ; {
		var reply struct {
			Rows    []jsontext.Value `json:"rows"`
			Earlier string           `json:"earlier"`
		}
		began := time.Now()
		if err := r.admin.Get(ctx, next, &reply); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(time.Since(began)))
		time.Sleep(20*time.Millisecond - time.Since(began)) // within a person's allowance
		if rows += len(reply.Rows); reply.Rows == nil || reply.Earlier == "" || rows >= 50 {
			return times, nil
		}
		next = path + "&before=" + reply.Earlier
	}
}

// timeAnswers goes from the start of an approver's request until the waiting process has checked the signature.
func (r *consoleRig) timeAnswers(ctx context.Context) error {
	var times []float64
	for range r.rounds {
		began, failed := make(chan time.Time, 1), make(chan error, 1)
		request := approval.Request{Expires: time.Now().Add(time.Minute), Asked: journal.Asked{Command: "true"}}
		answer, err := machine.Console{Environ: r.environ(0)}.Ask(ctx, request, false, func(link string) {
			time.AfterFunc(100*time.Millisecond, func() {
				began <- time.Now()
				failed <- r.admin.Answer(ctx, link[len(r.served.URL+"/#approval="):], true, "")
			})
		})
		if err != nil || !answer.Approved() {
			return cmp.Or(err, fmt.Errorf("the answer was %s", answer.State))
		}
		times = append(times, milliseconds(time.Since(<-began)))
		if err := <-failed; err != nil {
			return err
		}
	}
	fmt.Printf("%-44s %s\n", "an answer reaches its call", spread(times))
	return nil
}

func spread(times []float64) string {
	return fmt.Sprintf("%5.1f ms %5.1f ms", median(times), slices.Max(times))
}
