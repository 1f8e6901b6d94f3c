package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Filter selects entries. An empty field selects all.
type Filter struct {
	Since, Until time.Time
	Surfaces     []journal.Surface
	Verdicts     []protocol.PolicyVerdict
	Run          string   // or the start of its id
	Users        []string // accounts or principals
	Tools, Codes []string // patterns of [path.Match]
}

// Selects reports whether the entry passes.
func (f Filter) Selects(e journal.Entry) bool {
	return !e.At.Before(f.Since) && (f.Until.IsZero() || e.At.Before(f.Until)) && strings.HasPrefix(e.Run, f.Run) &&
		anyOf(f.Surfaces, func(s journal.Surface) bool { return s == e.Surface }) &&
		anyOf(f.Verdicts, func(v protocol.PolicyVerdict) bool { return v == e.Verdict }) &&
		anyOf(f.Users, func(user string) bool { return user == e.User || user == e.Principal }) &&
		anyOf(f.Tools, func(pattern string) bool { return usesTool(e.Asked, pattern) }) &&
		anyOf(f.Codes, func(code string) bool { return hasCode(e.Findings, code) })
}

func anyOf[T any](wanted []T, fits func(T) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, fits)
}

// usesTool takes the program that exec ran for its tool, and also knows an MCP tool as a policy names it.
func usesTool(asked journal.Asked, pattern string) bool {
	name := asked.Tool
	if len(asked.Argv) > 0 {
		name = path.Base(asked.Argv[0])
	} else if program, ok := strings.CutPrefix(asked.Resource, "exec:"); ok && name == "" {
		name = program
	}
	if names, isMCP := strings.CutPrefix(pattern, "mcp:"); isMCP {
		if name = asked.Resource; !strings.Contains(names, "/") {
			name, _, _ = strings.Cut(name, "/")
		}
	}
	fits, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // a bad pattern fits nothing
	return fits && name != ""
}

func hasCode(findings protocol.Findings, pattern string) bool {
	return slices.ContainsFunc(findings, func(f protocol.Finding) bool {
		fits, _ := path.Match(strings.ToUpper(pattern), f.Code) // a bad pattern fits nothing
		return fits
	})
}

// ParseTime reads a time, a local date, or how long ago.
func ParseTime(s string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(s); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if days, ok := strings.CutSuffix(s, "d"); ok {
		if ago, err := time.ParseDuration(days + "h"); err == nil && ago >= 0 && ago < 100_000*time.Hour {
			return now.Add(-24 * ago), nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, s, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write how long ago (90m, 7d), a date (2026-01-31) or a time (2026-01-31T09:00:00Z)", s)
}

// WouldBlock sums up the calls that went on only because nothing was enforced.
type WouldBlock struct {
	Observed int         `json:"observed"` // calls that were not enforced
	Blocked  int         `json:"blocked"`
	Held     int         `json:"held"` // for approval
	Codes    []CodeCount `json:"codes"`
}

// A CodeCount is the calls that one code would have stopped on one resource.
type CodeCount struct {
	Code     string                 `json:"code"`
	Verdict  protocol.PolicyVerdict `json:"verdict"`
	Resource string                 `json:"resource"`
	Calls    int                    `json:"calls"`
	Latest   string                 `json:"latest"` // the offending part of the last one
}

// Add counts an entry.
func (w *WouldBlock) Add(e journal.Entry) {
	if !e.WasObserved() {
		return
	}
	if w.Observed++; !e.Verdict.Stops() {
		return
	}
	if e.Verdict == protocol.VerdictRequireApproval {
		w.Held++
	} else {
		w.Blocked++
	}
	var counted []string
	for _, f := range e.Findings.Deciding() {
		if slices.Contains(counted, f.Code) {
			continue
		}
		counted = append(counted, f.Code)
		i := slices.IndexFunc(w.Codes, func(c CodeCount) bool { return c.Code == f.Code && c.Verdict == f.Verdict && c.Resource == e.Resource })
		if i < 0 {
			i, w.Codes = len(w.Codes), append(w.Codes, CodeCount{Code: f.Code, Verdict: f.Verdict, Resource: e.Resource})
		}
		w.Codes[i].Calls++
		w.Codes[i].Latest = cmp.Or(f.Part, f.Message)
	}
	slices.SortStableFunc(w.Codes, func(a, b CodeCount) int { return b.Calls - a.Calls })
}
