package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// How long a link works if it is not used.
const (
	InvitationLasts = 24 * time.Hour
	OwnLinkLasts    = 10 * time.Minute
)

// A Link works once. Its secret is after the #, so it reaches no log and no chat tool's preview.
type Link struct {
	URL     string `json:"url"`
	Expires int64  `json:"expires"`
}

// link takes the place of any earlier one for the same person or machine.
func (t *tx) link(issuer, person, machine string, lasts time.Duration) Link {
	token := rand.Text()
	link := Link{URL: t.setting("url") + "/#join=" + token, Expires: t.now + lasts.Milliseconds()}
	if machine != "" {
		link.URL = t.setting("url") + "/#enroll=" + token + "." + wire.Fingerprint(t.setting("public_key"))
	}
	t.exec("DELETE FROM links WHERE expires <= ?1 OR machine = ?2 AND (machine != '' OR person = ?3)", t.now, machine, person)
	t.exec("INSERT INTO links VALUES (?, ?, ?, ?, ?)", digest.Of([]byte(token)), person, machine, issuer, link.Expires)
	return link
}

func (t *tx) useLink(token string, forMachine bool) (person, machine string) {
	const use = "DELETE FROM links WHERE digest = ? AND expires > ? AND (machine != '') = ? RETURNING person, machine"
	if !t.get(use, args{digest.Of([]byte(token)), t.now, forMachine}, &person, &machine) {
		t.refuse(Stranger, "this link was used, has expired or is mistyped; ask an admin for a new one")
	}
	return person, machine
}

// Invite makes a link that signs a person in. It adds one who is new, and lets one
// back whose access was withdrawn. With no role, they keep theirs or become a viewer.
func (s *Store) Invite(ctx context.Context, by, name string, role Role) (link Link, err error) {
	err = s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		t.checkName(name)
		p, known := t.person(name)
		role = cmp.Or(role, p.Role, Viewer)
		t.checkRole(role)
		if known {
			name = p.Name
			t.setRole(by, p, role)
		}
		t.exec("INSERT INTO people (name, role) VALUES (?, ?) ON CONFLICT DO UPDATE SET withdrawn = 0", name, role)
		t.note(by, "made a sign-in link for %s, as %s", name, role)
		link = t.link(by, name, "", InvitationLasts)
	})
	return link, err
}

// OwnLink signs a person in on another device.
func (s *Store) OwnLink(ctx context.Context, name string) (link Link, err error) {
	err = s.change(ctx, func(t *tx) {
		t.needs(name, Viewer)
		t.note(name, "made a link for another device")
		link = t.link(name, name, "", OwnLinkLasts)
	})
	return link, err
}

// Join uses up a link. From then on the secret signs its person in.
func (s *Store) Join(ctx context.Context, token, secret string) error {
	return s.change(ctx, func(t *tx) {
		name, _ := t.useLink(token, false)
		t.exec("DELETE FROM sign_ins WHERE expires <= ?", t.now)
		t.exec("INSERT INTO sign_ins VALUES (?, ?, ?)", digest.Of([]byte(secret)), name, t.now+SignInLasts.Milliseconds())
		t.exec("UPDATE people SET joined = ? WHERE name = ? AND NOT joined", t.now, name)
		t.note(name, "signed in")
	})
}

// InviteMachine makes a link that enrolls a machine. One that is enrolled again gets a
// new key and keeps its history, so its journal is still held to what the console saw.
func (s *Store) InviteMachine(ctx context.Context, by, name, owner string, again bool) (link Link, err error) {
	err = s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		t.checkName(name)
		owner = t.member(owner).Name
		if t.get("SELECT 1 FROM machines WHERE name = ?", args{name}, new(int)) && !again {
			t.refuse(Invalid, "a machine is named %s already; choose another name, or enroll that one again on the machines page", name)
		}
		t.note(by, "made a link for the machine %s, owned by %s", name, owner)
		link = t.link(by, owner, name, InvitationLasts)
	})
	return link, err
}

// Enroll uses up a link, and pins a machine's key. What an earlier key had asked waits no longer.
func (s *Store) Enroll(ctx context.Context, token, key string) (enrolled wire.Enrolled, err error) {
	err = s.change(ctx, func(t *tx) {
		enrolled.Owner, enrolled.Name = t.useLink(token, true)
		if t.get("SELECT 1 FROM machines WHERE key = ?", args{key}, new(int)) {
			t.refuse(Invalid, "that key has been enrolled before; make a new one")
		}
		t.exec(`INSERT INTO machines (name, owner, key, contact) VALUES (?1, ?2, ?3, ?4)
			ON CONFLICT (name) DO UPDATE SET owner = ?2, key = ?3, contact = ?4, withdrawn = 0`, enrolled.Name, enrolled.Owner, key, t.now)
		t.endWaits(journal.Cancelled, "machine = (SELECT id FROM machines WHERE key = ?)", key)
		t.note(enrolled.Name, "was enrolled, owned by %s", enrolled.Owner)
	})
	return enrolled, err
}
