package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// An event may repeat the longest line that a run takes from its vendor.
const longestEvent = 512 << 20

// A Condition says how far a record can be believed.
type Condition string

// The conditions of a record.
const (
	Whole   Condition = "whole"
	CutOff  Condition = "cut_off"
	Changed Condition = "changed" // it does not match its manifest
	Missing Condition = "missing" // a batch lists it, and it is not there
	// Unstarted is a batch's run that never got as far as a record.
	Unstarted Condition = "unstarted"
)

// A run is all that the page shows of one record. A nil is an unknown.
type run struct {
	Dir       string    `json:"dir"`
	ID        string    `json:"id"`
	Condition Condition `json:"condition"`
	Problems  []string  `json:"problems"`

	Adapter      string                   `json:"adapter"`
	Credential   adapter.CredentialKind   `json:"credential"`
	Hermetic     *protocol.HermeticLaunch `json:"hermetic"`
	Sandboxed    bool                     `json:"sandboxed"`
	Prompt       *excerpt                 `json:"prompt"`
	Instructions *excerpt                 `json:"instructions"`

	Started    *protocol.SessionStarted `json:"started"`
	Ended      *protocol.SessionEnded   `json:"ended"` // less its answer and denials
	EndedLine  int                      `json:"ended_line"`
	Answer     *excerpt                 `json:"answer"`
	Structured *excerpt                 `json:"structured"`
	Closed     *protocol.StreamClosed   `json:"closed"`

	Timeline []*entry   `json:"timeline"`
	Opaque   int        `json:"opaque"`
	Limit    int        `json:"limit"` // on each text of the timeline
	Changes  *[]*change `json:"changes"`
	Stderr   *excerpt   `json:"stderr"` // its end

	grading
}

// readRun shows whatever can be read, and notes the rest among the run's problems.
func readRun(dir string, budget int) *run {
	r := &run{Dir: dir, Condition: Whole}
	if !isRecord(dir) {
		r.note(Missing, "the folder holds no record")
		return r
	}
	r.readGrading(r.checkManifest(), budget)
	r.read(record.Plan, r.readPlan)
	r.read(record.Events, func(f *os.File) error { return r.readEvents(f, budget*3/4) })
	r.read(record.Stderr, r.readStderr)
	r.read(record.Patch, func(f *os.File) error {
		changes, err := readPatch(f, budget/4)
		r.Changes = &changes
		return err
	})
	if r.Closed == nil {
		r.note(CutOff, "the events end without stream.closed, so there is no verdict")
	}
	return r
}

// isRecord wants two of a record's files: any may be lost, and any folder may have one by chance.
func isRecord(dir string) bool {
	found := 0
	for _, name := range []string{record.Events, record.Plan, record.Transcript, record.ManifestName} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			found++
		}
	}
	return found >= 2
}

// note keeps the first condition, which is the manifest's word if it has one.
func (r *run) note(condition Condition, format string, args ...any) {
	if r.Condition == Whole {
		r.Condition = condition
	}
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// checkManifest returns nil if there is none to read.
func (r *run) checkManifest() (manifest *record.Manifest) {
	if _, err := os.Lstat(filepath.Join(r.Dir, record.ManifestName)); errors.Is(err, fs.ErrNotExist) {
		r.note(CutOff, "there is no %s, which a run writes last", record.ManifestName)
		return nil
	}
	r.read(record.ManifestName, func(*os.File) (err error) {
		manifest, err = record.Open(r.Dir)
		if err != nil {
			return err
		}
		problem, err := manifest.Problem()
		if problem != "" {
			r.note(Changed, "%s", problem)
		}
		return err
	})
	return manifest
}

// read follows no link: the page is passed around, and a record may come from anyone.
func (r *run) read(name string, use func(*os.File) error) {
	path := filepath.Join(r.Dir, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return // the manifest knows whether it should be there
	}
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	var f *os.File
	if err == nil {
		f, err = os.Open(path)
	}
	if err == nil {
		defer f.Close()
		err = use(f)
	}
	if err != nil {
		r.note(Changed, "%s can't be read: %v", name, err)
	}
}

func (r *run) readPlan(f *os.File) error {
	var plan adapter.LaunchPlan
	if err := json.UnmarshalRead(f, &plan, lenient); err != nil {
		return err
	}
	r.ID, r.Adapter, r.Credential, r.Hermetic, r.Sandboxed = plan.Run, plan.Adapter, plan.Credential.Kind, &plan.Hermetic, plan.Sandbox != nil
	r.Prompt, r.Instructions = newExcerpt(plan.Prompt), newExcerpt(plan.Instructions)
	return nil
}

func (r *run) readStderr(f *os.File) (err error) {
	r.Stderr, err = readEnd(f, longestExcerpt)
	return err
}

func (r *run) readEvents(f io.Reader, budget int) error {
	texts := newAllowance(budget)
	timeline := newTimeline(texts)
	var unreadable, firstUnreadable int
	defer func() {
		r.Timeline = timeline.rows()
		r.Limit = texts.limit
		if unreadable > 0 {
			r.note(Changed, "line %d of %s is no event; unreadable lines are left out (%d)", firstUnreadable, record.Events, unreadable)
		}
	}()
	lines := textfile.NewLines(f, longestEvent)
	for number := 1; ; number++ {
		line, err := lines.Next()
		if err != nil {
			return ignoreEOF(err)
		}
		var event protocol.Event
		switch err := event.UnmarshalJSON(line); {
		case err == nil:
			r.take(event, number)
			timeline.add(event, number)
		case !bytes.HasSuffix(line, []byte("\n")):
			r.note(CutOff, "line %d of %s, the last, is torn", number, record.Events)
		default:
			if unreadable++; unreadable == 1 {
				firstUnreadable = number
			}
		}
	}
}

// take keeps the events that speak of the whole run.
func (r *run) take(event protocol.Event, line int) {
	r.ID = event.Run
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		r.Started, e.Transcript, e.Hermetic, e.SlashCommands = e, nil, nil, nil
	case *protocol.SessionEnded:
		answer := valueOf(e.FinalAnswer)
		if answer.Text != nil {
			r.Answer = newExcerpt(*answer.Text)
		}
		if len(answer.Structured) > 0 && string(answer.Structured) != "null" {
			r.Structured = newExcerpt(indented([]byte(answer.Structured)))
		}
		r.Ended, r.EndedLine, e.FinalAnswer, e.PermissionDenials = e, line, nil, nil
	case *protocol.StreamClosed:
		r.Closed = e
	case *protocol.Opaque:
		r.Opaque++
	}
}
