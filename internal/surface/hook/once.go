package hook

import (
	"bytes"
	"crypto/sha256"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/protocol"
)

// Company is how a hook stands to the others of ours that get the same event, as
// when user and project scope are both attached.
//
// Each answers the vendor for itself, since none can be sure that another was
// loaded. They only agree on who writes the entry: a hook leaves it out once
// another has recorded that event, at least as strictly.
type Company int

// The kinds of company.
const (
	Alone  Company = iota
	Beside         // none of the others is likely to be stricter
	Behind         // one is, so it gets a moment to go first
)

const (
	headStart    = 500 * time.Millisecond
	turnPatience = 2 * time.Second
	recentClaims = 64 << 10 // bytes; the hooks of one event run at the same time
)

// A claim says that a hook has seen an event into the journal.
type claim struct {
	Event    [12]byte               `json:"event"`
	Line     [6]byte                `json:"line"`
	Enforced bool                   `json:"enforced"`
	Verdict  protocol.PolicyVerdict `json:"verdict"`
}

func (o Options) claim(e *event, enforced bool, verdict protocol.PolicyVerdict) claim {
	event, line := sha256.Sum256(e.raw), sha256.Sum256([]byte(o.Line))
	return claim{[12]byte(event[:]), [6]byte(line[:]), enforced, verdict}
}

func (c claim) covers(other claim) bool {
	return (c.Enforced || !other.Enforced) && c.Verdict.Stricter(other.Verdict) == c.Verdict
}

// once calls record, unless another hook's entry stands for this one. Any fault
// here leads to a second entry, and never to none.
func (s session) once(company Company, mine claim, record func() (recorded bool)) {
	if company == Alone || s.file == "" {
		record()
		return
	}
	claims, err := os.OpenFile(s.file+".claims", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		record()
		return
	}
	defer claims.Close()
	if company == Behind && !ranAlone(claims, mine) {
		for began := time.Now(); len(claimsBeside(claims, mine)) == 0 && time.Since(began) < headStart; {
			time.Sleep(time.Millisecond)
		}
	}
	_ = filelock.Exclusive.Until(claims, func(waited time.Duration) bool { return waited > turnPatience })
	covered := slices.ContainsFunc(claimsBeside(claims, mine), func(c claim) bool { return c.covers(mine) })
	if covered || record() {
		line, _ := json.Marshal(mine)
		_, _ = claims.Write(append(line, '\n'))
	}
}

// recent is the end of the file, or nothing if it can't be read.
func recent(claims *os.File) []byte {
	info, err := claims.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, min(info.Size(), recentClaims))
	n, _ := claims.ReadAt(tail, info.Size()-int64(len(tail)))
	return tail[:n]
}

// ranAlone reports whether the session's events so far reached no other hook, as
// when the vendor did not load its settings. Then there is nobody to wait for.
func ranAlone(claims *os.File, mine claim) bool {
	_, whole, _ := bytes.Cut(recent(claims), []byte("\n")) // the first may be a part
	line, _ := json.Marshal(mine.Line)
	return len(whole) > 0 && bytes.Count(whole, line) == bytes.Count(whole, []byte("\n"))
}

// claimsBeside are the other hooks' claims on this occurrence of the event. Some
// events repeat word for word, and a line's second claim begins the next occurrence.
func claimsBeside(claims *os.File, mine claim) (round []claim) {
	event, _ := json.Marshal(mine.Event)
	begin := func(next claim) {
		if slices.ContainsFunc(round, func(c claim) bool { return c.Line == next.Line }) {
			round = nil
		}
	}
	for line := range bytes.Lines(recent(claims)) {
		var c claim
		if bytes.Contains(line, event) && json.Unmarshal(line, &c) == nil {
			begin(c)
			round = append(round, c)
		}
	}
	begin(mine)
	return round
}
