package server

import (
	"context"
	"strconv"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// id is 0, which nothing has, for what is not a number.
func (v visit) id() int64 {
	id, _ := strconv.ParseInt(v.PathValue("id"), 10, 64)
	return id
}

func (s *Server) people(ctx context.Context, _ visit) (store.Team, error) { return s.store.Team(ctx) }

type invitation struct {
	Name  string     `json:"name"`
	Role  store.Role `json:"role"`
	Owner string     `json:"owner"`
	Again bool       `json:"again"`
}

func (s *Server) invite(ctx context.Context, v visit) (store.Link, error) {
	var invited invitation
	if err := readJSON(v.Request, &invited); err != nil {
		return store.Link{}, err
	}
	defer s.news.tell(ofTeam)
	return s.store.Invite(ctx, v.Name, invited.Name, invited.Role)
}

func (s *Server) ownLink(ctx context.Context, v visit) (store.Link, error) {
	defer s.news.tell(ofTeam)
	return s.store.OwnLink(ctx, v.Name)
}

func (s *Server) setRole(ctx context.Context, v visit) (wire.Nothing, error) {
	var changed invitation
	if err := readJSON(v.Request, &changed); err != nil {
		return wire.Nothing{}, err
	}
	return s.told(s.store.SetRole(ctx, v.Name, v.PathValue("name"), changed.Role), ofTeam)
}

func (s *Server) withdrawPerson(ctx context.Context, v visit) (wire.Nothing, error) {
	return s.told(s.store.WithdrawPerson(ctx, v.Name, v.PathValue("name")), ofTeam)
}

type fleet struct {
	Machines   []store.Listing `json:"machines"`
	ConsoleKey string          `json:"console_key"`
}

func (s *Server) machines(ctx context.Context, _ visit) (fleet, error) {
	all, err := s.store.Machines(ctx)
	return fleet{all, s.store.Key.Public}, err
}

func (s *Server) statement(ctx context.Context, v visit) (wire.Signed, error) {
	return s.witness(ctx, store.Machine{ID: v.id()}, wire.Nothing{})
}

func (s *Server) inviteMachine(ctx context.Context, v visit) (store.Link, error) {
	var invited invitation
	if err := readJSON(v.Request, &invited); err != nil {
		return store.Link{}, err
	}
	defer s.news.tell(ofTeam)
	return s.store.InviteMachine(ctx, v.Name, invited.Name, invited.Owner, invited.Again)
}

func (s *Server) withdrawMachine(ctx context.Context, v visit) (wire.Nothing, error) {
	return s.told(s.store.WithdrawMachine(ctx, v.Name, v.id()), ofTeam, ofApprovals)
}

func (s *Server) acknowledge(ctx context.Context, v visit) (wire.Nothing, error) {
	return s.told(s.store.Acknowledge(ctx, v.Name, v.id()), ofTeam)
}
