// Package machine is an enrolled machine's side of the console: it asks for approvals,
// and pushes its journal and records. It believes only what the pinned key has signed.
package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
)

const enrolmentFormat = "metaharness.console-enrolment/1"

// An Enrolment is all that a machine keeps. How far it has pushed is the console's to say.
type Enrolment struct {
	Format     string   `json:"format"`
	URL        string   `json:"url"`
	ConsoleKey string   `json:"console_key"`
	CA         string   `json:"ca,omitempty"` // in PEM, in place of the system's
	Name       string   `json:"name"`
	Owner      string   `json:"owner"`
	Key        wire.Key `json:"key"`
}

var errNotEnrolled = errors.New("this machine is not enrolled; an admin gives you the link for `metaharness console enroll`")

func stateOf(environ []string) (string, error) { return xdg.State(adapter.Host{Env: environ}.Getenv) }

func enrolmentFile(state string) string {
	return filepath.Join(state, approval.StateFolder, "enrolment.json")
}

// Open reads the enrolment of the environment's user.
func Open(environ []string) (*Client, error) {
	state, err := stateOf(environ)
	if err != nil {
		return nil, err
	}
	file := enrolmentFile(state)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotEnrolled
	}
	if err != nil {
		return nil, err
	}
	var e Enrolment
	if err := loosejson.Decode(data, &e); err != nil || e.Format == "" {
		return nil, fmt.Errorf("%s is damaged; remove it, and enroll again", file)
	}
	if e.Format != enrolmentFormat {
		return nil, fmt.Errorf("%s has the format %q, and this release reads %q; upgrade metaharness", file, e.Format, enrolmentFormat)
	}
	return newClient(e, wire.Fingerprint(e.ConsoleKey), state)
}

// Enroll joins the console that a one-time link names. The link has the fingerprint
// of the console's key, so even this first exchange can't be answered by another.
func Enroll(ctx context.Context, environ []string, link, ca string, replace bool) (Enrolment, error) {
	e := Enrolment{Format: enrolmentFormat, CA: ca}
	address, token, fingerprint, err := readLink(link)
	if err != nil {
		return e, err
	}
	state, err := stateOf(environ)
	if err != nil {
		return e, err
	}
	file := enrolmentFile(state)
	if _, err := os.Lstat(file); err == nil && !replace {
		return e, fmt.Errorf("this machine is enrolled already, as %s says; add --replace to give that up", file)
	}
	// The token works once, so the place for the result is made sure of first.
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return e, err
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return e, err
	}
	defer pending.Cleanup() //nolint:errcheck // it does nothing after the replacement
	e.URL = address
	if e.Key, err = wire.NewKey("metaharness-machine"); err != nil {
		return e, err
	}
	c, err := newClient(e, fingerprint, state)
	if err != nil {
		return e, err
	}
	var enrolled wire.Enrolled
	if e.ConsoleKey, err = c.exchange(ctx, wire.EnrollPath, wire.Enroll{Token: token}, &enrolled); err != nil {
		return e, err
	}
	e.Name, e.Owner = enrolled.Name, enrolled.Owner
	data, err := loosejson.Encode(e)
	if err != nil {
		return e, err
	}
	if _, err := pending.Write(append(data, '\n')); err != nil {
		return e, err
	}
	return e, pending.CloseAtomicallyReplace()
}

func readLink(link string) (address, token, fingerprint string, err error) {
	u, err := url.Parse(strings.TrimSpace(link))
	if err != nil || u.Host == "" || !strings.HasPrefix(u.Fragment, "enroll=") || !strings.Contains(u.Fragment, ".") {
		return "", "", "", errors.New("that is not a link for a machine; it ends in #enroll=…, and an admin makes it on the machines page")
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !wire.IsLoopback(u.Host)) {
		return "", "", "", errors.New("the link must begin with https://, unless the console is on this machine")
	}
	token, fingerprint, _ = strings.Cut(strings.TrimPrefix(u.Fragment, "enroll="), ".")
	return u.Scheme + "://" + u.Host, token, fingerprint, nil
}
