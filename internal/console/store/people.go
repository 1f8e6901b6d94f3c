package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
)

// A Role says what a person may do. Each may do all that the one before it may.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Approver Role = "approver"
	Admin    Role = "admin"
)

func roles() []Role { return []Role{Viewer, Approver, Admin} }

// Includes reports whether the role may do what another may.
func (r Role) Includes(other Role) bool {
	return slices.Index(roles(), r) >= slices.Index(roles(), other)
}

// SignInLasts is how long a browser stays signed in.
const SignInLasts = 30 * 24 * time.Hour

// Operator is who acts through the data folder. No person can have this name.
const Operator = "the server's operator"

// A Person has access unless it was withdrawn. Their name stays theirs for good, since journals hold it.
type Person struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	Joined    int64  `json:"joined"`
	Withdrawn int64  `json:"withdrawn"`
}

const personColumns = "name, role, joined, withdrawn"

func (p *Person) columns() args { return args{&p.Name, &p.Role, &p.Joined, &p.Withdrawn} }

// checkName allows only ASCII, so that no name can pass for another.
func (t *tx) checkName(name string) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || strings.Trim(name, letters+"._@-") != "" || !strings.Contains(letters, name[:1]) {
		t.refuse(Invalid, "%q can't be a name; use up to 64 ASCII letters, digits and . _ @ -, and begin with a letter or digit", text.Line(name, 80))
	}
}

func (t *tx) checkRole(role Role) {
	if !slices.Contains(roles(), role) {
		t.refuse(Invalid, "there is no role %q; use one of %s", text.Line(string(role), 80), text.List(roles()))
	}
}

func (t *tx) person(name string) (p Person, found bool) {
	found = t.get("SELECT "+personColumns+" FROM people WHERE name = ?", args{name}, p.columns()...)
	return p, found
}

func (t *tx) member(name string) Person {
	p, found := t.person(name)
	if !found || p.Withdrawn != 0 {
		t.refuse(NotFound, "nobody named %q has access; invite them first", text.Line(name, 80))
	}
	return p
}

// needs holds a change to the access of this instant, and not of when its request began.
func (t *tx) needs(who string, role Role) {
	if p, found := t.person(who); who != Operator && (!found || p.Withdrawn != 0 || !p.Role.Includes(role)) {
		t.refuse(Forbidden, "that needs the role %s", role)
	}
}

func (t *tx) note(who, format string, values ...any) {
	t.exec("INSERT INTO changes (at, who, what) VALUES (?, ?, ?)", t.now, who, fmt.Sprintf(format, values...))
}

// SetRole changes a person's role.
func (s *Store) SetRole(ctx context.Context, by, name string, role Role) error {
	return s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		t.setRole(by, t.member(name), role)
	})
}

func (t *tx) setRole(by string, p Person, role Role) {
	t.checkRole(role)
	if p.Role == role {
		return
	}
	t.keepAnAdmin(p)
	t.exec("UPDATE people SET role = ? WHERE name = ?", role, p.Name)
	t.exec("DELETE FROM links WHERE issuer = ?", p.Name)
	t.note(by, "changed the role of %s from %s to %s", p.Name, p.Role, role)
}

// WithdrawPerson ends a person's sign-ins, their links, and the links that they made.
func (s *Store) WithdrawPerson(ctx context.Context, by, name string) error {
	return s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		p := t.member(name)
		t.keepAnAdmin(p)
		t.exec("UPDATE people SET withdrawn = ? WHERE name = ?", t.now, p.Name)
		t.exec("DELETE FROM sign_ins WHERE person = ?", p.Name)
		t.exec("DELETE FROM links WHERE person = ?1 OR issuer = ?1", p.Name)
		t.note(by, "withdrew the access of %s", p.Name)
	})
}

func (t *tx) hasAdminBut(name string) bool {
	return t.get("SELECT 1 FROM people WHERE role = 'admin' AND joined AND NOT withdrawn AND name != ?", args{name}, new(int))
}

func (t *tx) keepAnAdmin(leaving Person) {
	if leaving.Role == Admin && leaving.Joined != 0 && leaving.Withdrawn == 0 && !t.hasAdminBut(leaving.Name) {
		t.refuse(Invalid, "%s is the only admin; let another join first", leaving.Name)
	}
}

// HasAdmin reports whether any admin has signed in.
func (s *Store) HasAdmin(ctx context.Context) (has bool, err error) {
	err = s.view(ctx, func(t *tx) { has = t.hasAdminBut("") })
	return has, err
}

// SignedIn is the person whose browser holds a secret.
func (s *Store) SignedIn(ctx context.Context, secret string) (p Person, err error) {
	err = s.view(ctx, func(t *tx) {
		const query = "SELECT " + personColumns + " FROM sign_ins JOIN people ON name = person WHERE digest = ? AND expires > ? AND NOT withdrawn"
		if !t.get(query, args{digest.Of([]byte(secret)), t.now}, p.columns()...) {
			t.refuse(Stranger, "you are not signed in; ask an admin for a link")
		}
	})
	return p, err
}

// SignOut ends one browser's sign-in.
func (s *Store) SignOut(ctx context.Context, secret string) error {
	return s.change(ctx, func(t *tx) { t.exec("DELETE FROM sign_ins WHERE digest = ?", digest.Of([]byte(secret))) })
}

// A Change is one of somebody's access.
type Change struct {
	At   int64  `json:"at"`
	Who  string `json:"who"`
	What string `json:"what"`
}

// A Team is everyone, and the latest changes.
type Team struct {
	People  []Person `json:"people"`
	Changes []Change `json:"changes"`
}

// Team lists it.
func (s *Store) Team(ctx context.Context) (team Team, err error) {
	err = s.view(ctx, func(t *tx) {
		team.People = list(t, (*Person).columns, "SELECT "+personColumns+" FROM people ORDER BY withdrawn != 0, name")
		team.Changes = list(t, func(c *Change) args { return args{&c.At, &c.Who, &c.What} },
			"SELECT at, who, what FROM changes ORDER BY id DESC LIMIT 200")
	})
	return team, err
}
