package report

import (
	"strings"
	"unicode/utf8"
)

// The page's limits, in bytes of text. They keep it quick to open whatever the runs printed.
const (
	longestExcerpt  = 32 << 10
	shortestExcerpt = 256
	runBudget       = 12 << 20
	pageBudget      = 32 << 20
)

// budgetFor shares the page among its runs.
func budgetFor(runs int) int { return min(runBudget, max(pageBudget/max(runs, 1), 64<<10)) }

// An excerpt is text from outside, or its start unless a field says otherwise.
type excerpt struct {
	Text  string `json:"text"`
	Whole int    `json:"whole,omitzero"` // the size of all of it, when Text is less
}

func newExcerpt(whole string) *excerpt {
	e := &excerpt{Text: whole}
	e.cut(longestExcerpt)
	return e
}

// cut keeps at most limit bytes, and splits no character.
func (e *excerpt) cut(limit int) {
	if len(e.Text) <= limit {
		return
	}
	end := limit
	for end > max(0, limit-utf8.UTFMax) && !utf8.RuneStart(e.Text[end]) {
		end--
	}
	e.Text, e.Whole = strings.Clone(e.Text[:end]), max(e.Whole, len(e.Text))
}

// abridged is for a summary, which needs no note of where the whole is.
func abridged(whole string, limit int) string {
	e := excerpt{Text: whole}
	if e.cut(limit); e.Whole > 0 {
		return e.Text + "…"
	}
	return whole
}

// An allowance holds a run's excerpts to one budget. It halves the limit on each
// as they come, so that the longest give way and memory stays near the budget.
type allowance struct {
	budget, limit, used int
	excerpts            []*excerpt
}

func newAllowance(budget int) *allowance { return &allowance{budget: budget, limit: longestExcerpt} }

func (a *allowance) take(whole string) *excerpt {
	taken := &excerpt{Text: whole}
	taken.cut(a.limit)
	a.excerpts, a.used = append(a.excerpts, taken), a.used+len(taken.Text)
	for a.used > a.budget && a.limit > shortestExcerpt {
		a.limit, a.used = a.limit/2, 0
		for _, e := range a.excerpts {
			e.cut(a.limit)
			a.used += len(e.Text)
		}
	}
	return taken
}
