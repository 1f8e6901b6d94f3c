package watch

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/internal/view/runlist"
	"github.com/metaharness/metaharness/protocol"
)

// ShowPast shows a record as far as it goes.
func (v View) ShowPast(past runlist.Row) error {
	s := &screen{View: v, calls: map[string]*call{}}
	s.field("run", "%s, started %s", oneLine(past.ID), past.Started.Local().Format(time.DateTime))
	result := runner.Result{RecordDir: past.Dir}
	folder := recorded.Folder{Dir: past.Dir} // the row has its problems already
	if plan := folder.Plan(); plan != nil {
		s.showMessage("prompt", plan.Prompt)
		result.Original = plan.Workdir.Source
	}
	closed := false
	folder.Events(func(event protocol.Event, _ int) {
		switch e := event.Payload.(type) {
		case *protocol.Injection:
			if e.Origin == "embedder" {
				s.showMessage("message", e.Text)
			}
		case *protocol.StreamClosed:
			result.StreamClosed, closed = *e, true
		}
		s.show(event)
	})
	// The command that applies it may be run from anywhere.
	patch, _ := filepath.Abs(filepath.Join(past.Dir, record.Patch))
	if info, err := os.Lstat(patch); err == nil && info.Size() > 0 {
		result.Patch = patch
	}
	if closed {
		s.summarize(result)
	} else {
		s.line("")
		s.field("record", "%s", oneLine(past.Dir))
	}
	if past.Running {
		s.field("running", "it has no verdict yet")
	} else if past.Condition != recorded.Whole {
		s.field("damage", "%s", s.paint(red, oneLine(recorded.Damage(past.Condition, past.Problems))))
	}
	if s.broken {
		return errors.New("the reader of the output went away")
	}
	return nil
}

func (s *screen) showMessage(name, words string) {
	if words != "" {
		s.field(name, "")
		s.quote(words)
		s.endLine()
	}
}
