package store

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/redact"
	"github.com/metaharness/metaharness/internal/view/calltext"
)

// The limits on approvals.
const (
	MostWaiting   = 256 // of one machine
	LongestWait   = 24 * time.Hour
	LongestReason = 2000 // characters
)

// An Approval is a question, and what became of it.
type Approval struct {
	ID        string        `json:"id"`
	MachineID int64         `json:"machine_id"`
	Machine   string        `json:"machine"`
	Owner     string        `json:"owner"`
	Gist      string        `json:"gist"` // redacted, and all that is kept of the call once it has ended
	Codes     string        `json:"codes"`
	Run       string        `json:"run"`
	NotOwner  bool          `json:"not_owner"`
	Expires   int64         `json:"expires"`
	State     journal.State `json:"state"`
	Person    string        `json:"person"`
	Reason    string        `json:"reason"`
	Ended     int64         `json:"ended"`

	Answer   string `json:"-"` // signed
	Question []byte `json:"-"` // nil if it has ended, or is longer than was asked for
}

// approvals reads those that the rest of a query selects.
func (t *tx) approvals(longestQuestion int, rest string, values ...any) []Approval {
	return list(t, func(a *Approval) args {
		return args{
			&a.ID, &a.MachineID, &a.Machine, &a.Owner, &a.Gist, &a.Codes, &a.Run, &a.NotOwner, &a.Expires,
			&a.State, &a.Person, &a.Reason, &a.Ended, &a.Answer, &a.Question,
		}
	}, `SELECT approvals.id, machine, name, owner, gist, codes, run, not_owner, expires, state, person, reason, ended, answer,
		iif(length(question) <= ?, question, NULL) FROM approvals JOIN machines ON machines.id = machine `+rest,
		append(args{longestQuestion}, values...)...)
}

func (t *tx) approval(id string, longestQuestion int) Approval {
	found := t.approvals(longestQuestion, "WHERE approvals.id = ?", id)
	if len(found) == 0 {
		t.refuse(NotFound, "no call was held under that id")
		return Approval{}
	}
	return found[0]
}

// Ask keeps a question under an id that follows from it, so asking again changes nothing.
func (s *Store) Ask(ctx context.Context, machine int64, ask wire.Ask) (id string, err error) {
	var q wire.Question
	if len(ask.Question) > wire.MaxPayload || loosejson.Decode(ask.Question, &q) != nil || q.Nonce == "" {
		return "", refuse(Invalid, "that is not a question of up to %d MiB", wire.MaxPayload>>20)
	}
	if ask.LeftMS > LongestWait.Milliseconds()+1 {
		return "", refuse(Invalid, "a call may wait %s at most; lower --approval-timeout", LongestWait)
	}
	id = digest.Of(fmt.Appendf(nil, "%d %s", machine, ask.Question))[:24]
	gist := gistOf(q.Request.Asked)
	err = s.change(ctx, func(t *tx) {
		t.needsMachine(machine)
		var waiting int
		t.get("SELECT count(*) FROM approvals WHERE ended = 0 AND machine = ? AND id != ?", args{machine, id}, &waiting)
		if waiting >= MostWaiting {
			t.refuse(Invalid, "%d calls of this machine wait already", MostWaiting)
		}
		t.exec("INSERT OR IGNORE INTO approvals (id, machine, gist, codes, run, not_owner, expires, question) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			id, machine, gist, shortened(q.Request.Findings.Deciding().Codes()), shortened(q.Request.Run), q.NotOwner, t.now+ask.LeftMS, ask.Question)
	})
	return id, err
}

// gistOf is one line with no secret that package redact can find.
func gistOf(asked journal.Asked) string {
	const longestRead = 16 << 10
	redactor := redact.New(nil)
	asked.Argv = redactor.Argv(asked.Argv)
	if asked.Input != nil {
		var input calltext.Input
		asked.Input = redactor.JSON(asked.Input, longestRead)
		_ = loosejson.Decode(asked.Input, &input) // with no lead, the JSON is shown
		asked.Command = input.Lead()
	}
	return shortened(redactor.Cut(audit.Call(asked), longestRead))
}

// Answer allows or denies a call. Of two answers, the second is refused.
func (s *Store) Answer(ctx context.Context, by, id string, allow bool, reason string) error {
	answer := approval.Answer{State: journal.Declined, By: by, Reason: strings.TrimSpace(reason)}
	if allow {
		answer.State = journal.Consumed
	}
	if utf8.RuneCountInString(answer.Reason) > LongestReason {
		return refuse(Invalid, "a reason may have %d characters; shorten it", LongestReason)
	}
	return s.change(ctx, func(t *tx) {
		t.needs(by, Approver)
		a := t.approval(id, wire.MaxPayload)
		switch {
		case a.Person != "":
			t.refuse(Overtaken, "this call was answered already, by %s", a.Person)
		case a.Ended != 0 || a.Expires <= t.now:
			t.refuse(Overtaken, "this call waits no longer")
		case allow && a.NotOwner && a.Owner == by:
			t.refuse(Forbidden, "the policy asks for someone other than the machine's owner")
		}
		signed, err := wire.SignAnswer(a.Question, answer, s.Key)
		t.fail(err)
		t.exec("UPDATE approvals SET state = ?, person = ?, reason = ?, answer = ?, ended = ?, question = NULL WHERE id = ?",
			answer.State, by, answer.Reason, signed, t.now, id)
	})
}

func (t *tx) endWaits(state journal.State, where string, values ...any) bool {
	return t.exec("UPDATE approvals SET state = ?, ended = ?, question = NULL WHERE ended = 0 AND "+where, append(args{state, t.now}, values...)...)
}

// Withdraw ends a machine's own wait.
func (s *Store) Withdraw(ctx context.Context, machine int64, wait wire.Wait) error {
	state := journal.Cancelled
	if wait.Expired {
		state = journal.Expired
	}
	return s.change(ctx, func(t *tx) { t.endWaits(state, "id = ? AND machine = ?", wait.ID, machine) })
}

// Expire ends the waits whose time is up, and reports whether there were any.
func (s *Store) Expire(ctx context.Context) (some bool, err error) {
	err = s.change(ctx, func(t *tx) { some = t.endWaits(journal.Expired, "expires <= ?", t.now) })
	return some, err
}

// Approval has its question whole.
func (s *Store) Approval(ctx context.Context, id string) (a Approval, err error) {
	err = s.view(ctx, func(t *tx) { a = t.approval(id, wire.MaxPayload) })
	return a, err
}

// Outcome is how a machine's own question stands. It is without the question.
func (s *Store) Outcome(ctx context.Context, machine int64, id string) (a Approval, err error) {
	err = s.view(ctx, func(t *tx) {
		t.needsMachine(machine)
		if a = t.approval(id, 0); a.MachineID != machine {
			t.refuse(NotFound, "no call was held under that id")
		}
	})
	return a, err
}

// Approvals are the 100 most urgent that wait, with their questions if those are short, and the 20 last to end.
func (s *Store) Approvals(ctx context.Context) (waiting, ended []Approval, err error) {
	err = s.view(ctx, func(t *tx) {
		waiting = t.approvals(32<<10, "WHERE ended = 0 ORDER BY expires LIMIT 100")
		ended = t.approvals(0, "WHERE ended > 0 ORDER BY ended DESC LIMIT 20")
	})
	return waiting, ended, err
}

// Unannounced are waiting calls that the webhook has not taken yet.
func (s *Store) Unannounced(ctx context.Context) (waiting []Approval, err error) {
	err = s.view(ctx, func(t *tx) { waiting = t.approvals(0, "WHERE ended = 0 AND NOT announced ORDER BY expires LIMIT 100") })
	return waiting, err
}

// Announced notes that the webhook took one.
func (s *Store) Announced(ctx context.Context, id string) error {
	return s.change(ctx, func(t *tx) { t.exec("UPDATE approvals SET announced = 1 WHERE id = ?", id) })
}

// Attention counts the calls that wait, and the alarms that are open.
func (s *Store) Attention(ctx context.Context) (waiting, alarms int, err error) {
	err = s.view(ctx, func(t *tx) {
		t.get("SELECT (SELECT count(*) FROM approvals WHERE ended = 0), (SELECT count(*) FROM alarms WHERE acknowledged_by = '')",
			nil, &waiting, &alarms)
	})
	return waiting, alarms, err
}
