// Package watch shows a run to a person at a terminal. Whatever comes from
// the model or a tool is made inert, and the model's words are set off by a
// bar, so that they can't pass for ours.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A View is where and how a run is shown.
type View struct {
	Out      io.Writer
	Color    bool
	Keyboard io.Reader // answers held calls and starts a session's turns; may be nil
	Options  runner.Options
	Scripted bool // the model is, so its cost is not real
	// Interrupts steer the run while it has a Keyboard.
	Interrupts *Interrupts
}

type screen struct {
	View
	run        *runner.Run // nil for a past one
	agentEnded atomic.Bool
	ctrlCs     atomic.Int32 // since the person last typed a line

	mu         sync.Mutex
	broken     bool // nobody reads Out
	midLine    bool
	summarized bool
	streamed   bool // the current block was shown piece by piece
	cwd        string
	calls      map[string]*call
	questions  []*call // held for the person, and the first is on the screen
	asked      *call
	swaps      []string // of the model
	ended      *protocol.SessionEnded
	refusals   refusals

	// allowingKind holds back the next question, which the answer "a" may be about to settle.
	allowingKind bool
}

type call struct {
	*protocol.ToolRequested
	nested   bool
	prompted bool
	decided  bool
	denied   bool
}

// Show follows a run to its end. It gives up on a reader that stalls, soon
// once ctx ends, and then reports that not all was shown.
func (v View) Show(ctx context.Context, run *runner.Run) (result runner.Result, shown bool) {
	if v.Options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, v.Options.Timeout)
		defer cancel()
	}
	v.Out = &impatient{ctx: ctx, to: v.Out, patience: cmp.Or(v.Options.IdleTimeout, runner.DefaultIdleTimeout)}
	s := &screen{View: v, run: run, calls: map[string]*call{}}
	events := run.Events()
	if v.Options.Session && v.Options.Prompt == "" {
		s.invite()
	}
	if v.Keyboard != nil {
		go s.listen()
		v.Interrupts.screen.Store(s)
	}
	for event := range events {
		if !s.show(event) {
			break
		}
	}
	result = run.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summarize(result)
	s.summarized = true
	return result, !s.broken
}

const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (s *screen) paint(color, words string) string {
	if !s.Color {
		return words
	}
	return "\x1b[" + color + "m" + words + "\x1b[0m"
}

func (s *screen) write(words string) {
	if words == "" {
		return
	}
	_, err := io.WriteString(s.Out, words)
	s.broken, s.midLine = s.broken || err != nil, !strings.HasSuffix(words, "\n")
}

func (s *screen) line(format string, args ...any) {
	s.endLine()
	s.write(fmt.Sprintf(format, args...) + "\n")
}

// quote goes on with the model's words, behind a bar on every line.
func (s *screen) quote(words string) {
	for part := range strings.Lines(text.Inert(words)) {
		if !s.midLine {
			s.write(s.paint(dim, "│") + " ")
		}
		s.write(part)
	}
}

func (s *screen) endLine() {
	if s.midLine {
		s.write("\n")
	}
}

func oneLine(words string) string { return text.Line(words, 2000) }

func or(value *string, fallback string) string { return oneLine(*cmp.Or(value, &fallback)) }

// show reports whether anyone still reads the screen.
func (s *screen) show(event protocol.Event) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	nested := event.ParentCallID != "" || event.AgentID != ""
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		s.cwd = or(e.Cwd, "")
		launch := cmp.Or(e.Hermetic, &protocol.HermeticLaunch{})
		s.line("%s", s.paint(dim, oneLine(fmt.Sprintf("%s %s, model %s, hermetic %s, decisions %s",
			e.Adapter, or(e.HarnessVersion, "(version unknown)"), or(e.Model, "unknown"), launch.Mode, launch.Decisions))))
	case *protocol.Text:
		if !nested {
			s.showText(e)
		}
	case *protocol.ToolRequested:
		c := &call{ToolRequested: e, nested: nested}
		if s.calls[e.CallID] = c; e.DecisionRequired {
			s.questions = append(s.questions, c)
		}
	case *protocol.ToolDecided:
		s.showDecision(e)
	case *protocol.ToolResult:
		s.showResult(e)
	case *protocol.Warning:
		label := "warning:"
		if e.Code == "DIVERGED" {
			label = "DIVERGED:"
		}
		s.line("%s %s", s.paint(yellow, label), oneLine(e.Message))
		if e.Code == "MODEL_SWAPPED" {
			s.swaps = appendNew(s.swaps, e.Message)
		}
	case *protocol.Injection:
		if e.Origin == "task" {
			s.line("%s", s.paint(dim, "task    "+text.Line(e.Text, 200)))
		}
	case *protocol.CommandResult:
		s.allowingKind = false
		if refused := e.Outcome.Refused; refused != nil && or(e.ID, "") != ctrlC {
			s.line("%s %s", s.paint(yellow, "refused:"), oneLine(refused.Reason))
		}
	case *protocol.TurnEnded:
		s.invite()
	case *protocol.SessionEnded:
		s.ended = e
		s.agentEnded.Store(true)
	}
	s.ask()
	return !s.broken
}

func (s *screen) showText(block *protocol.Text) {
	if !s.streamed {
		s.endLine()
	}
	if block.Partial || !s.streamed {
		s.quote(block.Text)
	}
	if s.streamed = block.Partial; !block.Partial {
		s.endLine()
	}
}

func (s *screen) showDecision(decided *protocol.ToolDecided) {
	c := s.calls[decided.CallID]
	if c == nil {
		return
	}
	c.decided, c.denied = true, decided.Decision.Kind == protocol.Denied
	color, why := green, ""
	if c.denied {
		color, why = red, "  "+s.paint(dim, "("+whyDenied(decided)+")")
		s.refusals.note(c.ToolRequested, decided)
	} else if decided.By == runner.RuleKind {
		why = "  " + s.paint(dim, "(as all of its kind)")
	}
	s.callLine(c, s.paint(color, fmt.Sprintf("%-7s", oneLine(string(decided.Decision.Kind)))), why)
	if !c.prompted {
		s.showFindings(c)
	}
}

func (s *screen) showFindings(c *call) {
	for _, finding := range c.Findings {
		note := ""
		if finding.Verdict.Stops() && (finding.Observed || !s.enforces(c)) {
			note = " (not enforced)"
		}
		if finding.Verdict != protocol.VerdictAllow {
			s.line("        %s %s: %s%s", s.paint(yellow, oneLine(string(finding.Verdict))), oneLine(finding.Code), oneLine(finding.Message), note)
		}
	}
}

// enforces reports whether the policy was in force for a call. A record doesn't say
// so, but a call that went ahead unasked shows that it was not.
func (s *screen) enforces(c *call) bool {
	if s.run == nil {
		return c.denied || c.ApprovalID != ""
	}
	return s.Options.Enforce
}

func (s *screen) showResult(result *protocol.ToolResult) {
	c := s.calls[result.CallID]
	delete(s.calls, result.CallID)
	switch {
	case c == nil || c.denied || !optional.Value(result.IsError):
	case c.decided:
		s.line("        %s", s.paint(dim, "failed: "+text.Line(contentText(result.Content), 120)))
	default:
		s.callLine(c, s.paint(yellow, "skip   "), "  "+s.paint(dim, "(the vendor rejected it: "+text.Line(contentText(result.Content), 120)+")"))
	}
}

func (s *screen) callLine(c *call, status, note string) {
	indent := ""
	if c.nested {
		indent = "↳ "
	}
	s.line("%s %s%-10s %s%s", status, indent, oneLine(operationOf(c.ToolRequested)), text.Line(s.gist(c.ToolRequested), 100), note)
}
