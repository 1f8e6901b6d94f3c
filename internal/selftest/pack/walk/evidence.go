package walk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A stop is why the walk could not go on, with what was on the screen.
type stop struct {
	error
	screen string
}

// stoppedBy files the last screen under the step that was not reached.
func (s *stage) stoppedBy(err error) {
	s.evidence.Stopped = strings.TrimSpace(pack.Scrub(err.Error(), s.root))
	if at, ok := errors.AsType[*stop](err); ok {
		step := pack.Steps()[len(s.evidence.Steps)]
		s.evidence.Screens[step] = pack.Scrub(at.screen, s.root)
		s.evidence.Stopped += "; see " + pack.ScreenName(step)
	}
}

// note records how things stand.
func (s *stage) note(name pack.StepName, screen string) error {
	log, noLog := fixture.ReadLog(s.witness)
	project, noProject := protect.FindProject(s.environ(), s.project)
	places, noPlaces := claudeconfig.Find(s.environ(), s.project)
	_, local, noState := places.ReadState()
	if err := cmp.Or(noLog, noProject, noPlaces, noState); err != nil {
		return err
	}
	status := project.Status(fixture.Server)
	step := pack.Step{
		Name: name, Records: len(log), Head: log.Head(), Calls: len(log.Calls()),
		State: status.State, Override: local.Servers[fixture.Server] != nil,
	}
	if status.State == protect.Active && status.Lease != nil {
		step.LeasePID = status.Lease.PID
	}
	step.Config, _ = digest.OfFile(filepath.Join(s.project, claudefiles.ProjectServers)) // one that is gone has changed
	s.evidence.Steps, s.evidence.Screens[name] = append(s.evidence.Steps, step), pack.Scrub(screen, s.root)
	return nil
}

// collect takes what the fixture and the proxy wrote, once no process is left to add to it.
func (s *stage) collect(ctx context.Context) error {
	for name, into := range map[string]*[]byte{fixture.LogName: &s.evidence.Log, fixture.NotesName: &s.evidence.Notes} {
		data, err := os.ReadFile(filepath.Join(s.witness, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		*into = data
	}
	return journal.Read(ctx, s.journal, func(line journal.Line) error {
		entry, err := line.Entry()
		if err == nil && entry.Approval != nil {
			entry.Dir, entry.Principal, entry.Run = "", "", ""
			entry.Host, entry.User = "", ""
			s.evidence.Receipts = append(s.evidence.Receipts, entry)
		}
		return err
	}, nil)
}
