package protect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/text"
)

// A Route is a protected server that a client is starting. It holds the lease until it is closed.
type Route struct {
	Name   string
	Tools  []string
	Server *exec.Cmd
	Settings

	project Project
	file    string
	lease   *os.File
}

// Activate refuses a set that is drifted or broken: the client then gets no server at all.
func (p Project) Activate(file string) (route *Route, err error) {
	err = change(filepath.Dir(file), func() error {
		pr, err := load(file)
		if err != nil {
			return refuse("state_unreadable", "%v; run `metaharness unprotect` and then `metaharness protect`", err)
		}
		server, drift := p.unchanged(pr)
		switch {
		case pr.Broken != "":
			return refuse("protection_broken", "%s; %s", pr.Broken, again(pr))
		case drift != nil:
			return refuse("protection_drifted", "%v; %s", drift, again(pr))
		}
		route = &Route{Name: pr.Server, Tools: pr.Tools, Server: p.command(server), Settings: pr.Settings, project: p, file: file}
		if route.lease, err = filelock.Open(leaseOf(file), os.O_CREATE, filelock.Shared.Wait); err != nil {
			return err
		}
		pr.Lease = &Lease{Generation: cmp.Or(pr.Lease, &Lease{}).Generation + 1, PID: os.Getpid(), Since: time.Now().UTC()}
		p.note(pr, "activated", fmt.Sprintf("lease %d", pr.Lease.Generation))
		return pr.save()
	})
	return route, err
}

func again(pr *protection) string {
	return fmt.Sprintf("check the server, then run `metaharness unprotect %s` and protect it again", pr.Server)
}

// CheckTools breaks the whole set when one has vanished, since it may only have a new name.
func (r *Route) CheckTools(offered []string) error {
	vanished := missing(r.Tools, offered)
	if len(vanished) == 0 {
		return nil
	}
	why := fmt.Sprintf("the server no longer lists %s", text.List(vanished))
	return errors.Join(refuse("protected_tool_vanished", "%s; %s", why, again(&protection{Server: r.Name})), change(filepath.Dir(r.file), func() error {
		pr, err := load(r.file)
		if err != nil {
			return nil // it has been unprotected meanwhile
		}
		pr.Broken, pr.Lease = why, nil
		r.project.note(pr, "broken", why)
		return pr.save()
	}))
}

// Close gives up the lease.
func (r *Route) Close() { _ = r.lease.Close() } // it was only locked
