package report

import (
	"os"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

// A run is all that the page shows of one record. A nil is an unknown.
type run struct {
	recorded.Folder
	ID string `json:"id"`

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
	Tape     *tapeView  `json:"tape,omitzero"`
	Changes  *[]*change `json:"changes"`
	Stderr   *excerpt   `json:"stderr"` // its end

	grading
}

// readRun shows whatever can be read, and notes the rest among the run's problems.
func readRun(dir string, budget int) *run {
	r := &run{Folder: recorded.Open(dir)}
	if r.Condition == recorded.Missing {
		return r
	}
	r.readGrading(budget)
	if plan := r.Plan(); plan != nil {
		r.ID, r.Adapter, r.Credential = plan.Run, plan.Adapter, plan.Credential.Kind
		r.Hermetic, r.Sandboxed = &plan.Hermetic, plan.Sandbox != nil
		r.Prompt, r.Instructions = newExcerpt(plan.Prompt), newExcerpt(plan.Instructions)
	}
	forEvents := budget * 3 / 4
	if taped := r.Folder.Tape(); taped != nil {
		r.Tape, forEvents = viewTape(taped, budget/4), budget/2
	}
	r.readEvents(forEvents)
	r.Read(record.Stderr, r.readStderr)
	r.Read(record.Patch, func(f *os.File) error {
		changes, err := readPatch(f, budget/4)
		r.Changes = &changes
		return err
	})
	return r
}

func (r *run) readStderr(f *os.File) (err error) {
	r.Stderr, err = readEnd(f, longestExcerpt)
	return err
}

func (r *run) readEvents(budget int) {
	texts := newAllowance(budget)
	timeline := newTimeline(texts)
	r.Events(func(event protocol.Event, line int) {
		r.take(event, line)
		timeline.add(event, line)
	})
	r.Timeline, r.Limit = timeline.rows(), texts.limit
}

// take keeps the events that speak of the whole run.
func (r *run) take(event protocol.Event, line int) {
	r.ID = event.Run
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		r.Started, e.Transcript, e.Hermetic, e.SlashCommands = e, nil, nil, nil
	case *protocol.SessionEnded:
		answer := optional.Value(e.FinalAnswer)
		if answer.Text != nil {
			r.Answer = newExcerpt(*answer.Text)
		}
		if structured := calltext.StructuredAnswer(e); structured != nil {
			r.Structured = newExcerpt(calltext.Indented(structured))
		}
		r.Ended, r.EndedLine, e.FinalAnswer, e.PermissionDenials = e, line, nil, nil
	case *protocol.StreamClosed:
		r.Closed = e
	case *protocol.Opaque:
		r.Opaque++
	}
}
