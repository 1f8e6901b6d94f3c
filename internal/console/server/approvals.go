package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

func (s *Server) linkTo(id string) string { return s.Address() + "/#approval=" + id }

func (s *Server) ask(ctx context.Context, m store.Machine, ask wire.Ask) (wire.Posted, error) {
	id, err := s.store.Ask(ctx, m.ID, ask)
	_, err = s.told(err, ofApprovals)
	return wire.Posted{ID: id, Link: s.linkTo(id)}, err
}

// await holds a machine's request open until there is an answer, or it is time to ask again.
func (s *Server) await(ctx context.Context, m store.Machine, wait wire.Wait) (wire.Signed, error) {
	poll, cancel := context.WithTimeout(ctx, wire.LongestPoll)
	defer cancel()
	for {
		changes := s.news.watch(ofApprovals)
		a, err := s.store.Outcome(ctx, m.ID, wait.ID)
		switch {
		case err != nil || a.Answer != "":
			return wire.Signed{Note: a.Answer}, err
		case a.Ended != 0:
			return wire.Signed{}, &denial{http.StatusGone, "the wait has ended there, as " + string(a.State)}
		}
		if _, isBack := s.abandoned.LoadAndDelete(a.ID); isBack {
			s.news.tell(ofApprovals)
		}
		if !changes(poll) {
			if ctx.Err() != nil {
				s.abandoned.Store(a.ID, a.Expires)
				s.news.tell(ofApprovals)
			}
			return wire.Signed{}, ctx.Err()
		}
	}
}

func (s *Server) withdraw(ctx context.Context, m store.Machine, wait wire.Wait) (wire.Nothing, error) {
	return s.told(s.store.Withdraw(ctx, m.ID, wait), ofApprovals)
}

// A card is an approval as its page shows it.
type card struct {
	store.Approval
	Abandoned bool      `json:"abandoned"`
	Call      *heldCall `json:"call,omitzero"`
}

// A heldCall is read from the very bytes that an answer is bound to. Nothing of it is cut.
type heldCall struct {
	Surface  journal.Surface   `json:"surface"`
	Resource string            `json:"resource"`
	Tool     string            `json:"tool"`
	Dir      string            `json:"dir"`
	Members  []calltext.Member `json:"members"`
	Findings protocol.Findings `json:"findings"`

	Host      string `json:"host"`
	User      string `json:"user"`
	Principal string `json:"principal"`
}

func (s *Server) cardOf(a store.Approval) card {
	c := card{Approval: a}
	_, c.Abandoned = s.abandoned.Load(a.ID)
	var q wire.Question
	if a.Question != nil && loosejson.Decode(a.Question, &q) == nil {
		asked := q.Request.Asked
		c.Call = &heldCall{
			Surface: q.Request.Surface, Resource: asked.Resource, Tool: asked.Tool, Dir: asked.Dir,
			Members: calltext.MembersOf(asked), Findings: q.Request.Findings, Host: q.Host, User: q.User, Principal: q.Principal,
		}
	}
	return c
}

type cards struct {
	Waiting []card           `json:"waiting"`
	Ended   []store.Approval `json:"ended"`
}

func (s *Server) approvals(ctx context.Context, _ visit) (cards, error) {
	waiting, ended, err := s.store.Approvals(ctx)
	all := cards{Ended: ended}
	for _, a := range waiting {
		all.Waiting = append(all.Waiting, s.cardOf(a))
	}
	return all, err
}

func (s *Server) approval(ctx context.Context, v visit) (card, error) {
	a, err := s.store.Approval(ctx, v.PathValue("id"))
	return s.cardOf(a), err
}

func (s *Server) answer(ctx context.Context, v visit) (wire.Nothing, error) {
	var answer struct {
		Allow  *bool  `json:"allow"`
		Reason string `json:"reason"`
	}
	if err := readJSON(v.Request, &answer); err != nil || answer.Allow == nil {
		return wire.Nothing{}, cmp.Or(err, invalid(`an answer has "allow": true or false`))
	}
	return s.told(s.store.Answer(ctx, v.Name, v.PathValue("id"), *answer.Allow, answer.Reason), ofApprovals)
}
