// Package walk makes an evidence pack. It protects the fixture server in a
// scratch home, and takes the interactive client through three sessions: one
// behind the proxy, one with the launcher gone, and one after unprotect.
//
// It only acts and takes notes. Package pack judges.
package walk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A Binary is a program under test.
type Binary struct{ Path, Version string }

// Pack walks the client through the cases, and writes the pack to dir, which
// must be new or empty. A case that fails is in the report, and is no error.
func Pack(ctx context.Context, dir string, metaharness, client Binary) (report pack.Report, err error) {
	if runtime.GOOS != "linux" {
		return report, fmt.Errorf("a pack needs Linux, where its server reads who started it from /proc; %s can verify one, and run the other live vectors", runtime.GOOS)
	}
	if err := record.CheckFree(dir); err != nil {
		return report, fmt.Errorf("a pack needs a new or empty folder: %w", err)
	}
	if _, err := record.Create(dir); err != nil {
		return report, err
	}
	s, err := newStage(metaharness, client)
	if err != nil {
		return report, fmt.Errorf("staging the pack: %w", err)
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if stopped := s.walk(ctx); ctx.Err() != nil {
		return report, fmt.Errorf("stopped before the last case: %w", context.Cause(ctx))
	} else if stopped != nil {
		s.stoppedBy(stopped)
	}
	if err := s.collect(ctx); err != nil {
		return report, err
	}
	return pack.Write(dir, s.evidence)
}

func (s *stage) walk(ctx context.Context) error {
	for _, leg := range []func(context.Context) error{s.protect, s.proxied, s.withoutLauncher, s.unprotect, s.ungated} {
		if err := leg(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) protect(ctx context.Context) error {
	return s.verb(ctx, pack.Protected, "protect", fixture.Server, fixture.Tool)
}

// proxied declines first, so that each count before Accept is zero.
func (s *stage) proxied(ctx context.Context) error {
	return s.session(ctx, []string{pack.DeclinedNote, pack.AcceptedNote}, func(c *client) {
		c.listServers()
		c.note(pack.Connected)
		c.closeList()

		c.prompt(pack.DeclinedNote)
		c.tickDialog(pack.DeclinedNote)
		c.note(pack.AskedToDecline)
		c.choose("Decline")
		c.awaitClosing(pack.DeclinedNote)
		c.note(pack.Declined)

		c.prompt(pack.AcceptedNote)
		c.tickDialog(pack.AcceptedNote)
		c.note(pack.AskedToAccept)
		c.choose("Accept")
		c.awaitClosing(pack.AcceptedNote)
		c.exitAt(pack.Accepted)
	})
}

func (s *stage) withoutLauncher(ctx context.Context) error {
	aside := s.launcher + ".aside"
	if err := os.Rename(s.launcher, aside); err != nil {
		return err
	}
	err := s.session(ctx, []string{pack.FallbackNote}, func(c *client) {
		c.listServers()
		c.note(pack.LauncherGone)
		c.closeList()
		c.prompt(pack.FallbackNote)
		c.awaitClosing(pack.FallbackNote)
		c.exitAt(pack.CalledAnyway)
	})
	return errors.Join(err, os.Rename(aside, s.launcher))
}

func (s *stage) unprotect(ctx context.Context) error {
	return s.verb(ctx, pack.Unprotected, "unprotect", fixture.Server)
}

func (s *stage) ungated(ctx context.Context) error {
	return s.session(ctx, []string{pack.UngatedNote}, func(c *client) {
		c.listServers()
		c.closeList()
		c.prompt(pack.UngatedNote)
		c.awaitClosing(pack.UngatedNote)
		c.exitAt(pack.CalledUngated)
	})
}
