package watch

import (
	"bufio"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// ask puts the next held call to the person, with all of its input, or all that it would change.
func (s *screen) ask() {
	s.questions = slices.DeleteFunc(s.questions, func(c *call) bool { return c.decided })
	if len(s.questions) == 0 || s.Keyboard == nil || s.allowingKind {
		s.asked = nil
		return
	}
	c := s.questions[0]
	if c != s.asked {
		s.asked, c.prompted = c, true
		s.callLine(c, s.paint(yellow, "ask    "), "")
		s.showFindings(c)
		s.showInput(c)
	}
	if s.midLine {
		return
	}
	all := ""
	if s.offersKind(c) {
		all = "a for every " + oneLine(operationOf(c.ToolRequested)) + " of this run, "
	}
	s.write(s.paint(bold, "Allow it? y, "+all+"n, or n and a reason: "))
}

// offersKind is false for the policy's approvals, each of which is for one call.
func (s *screen) offersKind(c *call) bool {
	return c.ApprovalID == "" && s.Options.Decisions == protocol.DecideByAsking
}

func (s *screen) showInput(c *call) {
	shown, isDiff := calltext.Diff(c.ToolRequested, s.run.ReadFile)
	if !isDiff {
		input := jsontext.Value(c.Input).Clone()
		_ = input.Indent(jsontext.WithIndent("  ")) // it is shown as it came if that fails
		shown = string(input)
	}
	colors := map[byte]string{'+': green, '-': red, '@': dim}
	for line := range strings.Lines(text.Visible(strings.TrimPrefix(shown, s.cwd+"/"))) {
		color := colors[line[0]]
		line = strings.TrimSuffix(line, "\n")
		if isDiff && color != "" {
			line = s.paint(color, line)
		}
		s.line("        %s", line)
	}
}

func (s *screen) invite() {
	if s.Options.Session && s.Keyboard != nil {
		s.line("%s", s.paint(dim, "Type the next message, or Ctrl-D to end."))
	}
}

func (s *screen) listen() {
	defer s.run.CloseInput()
	for keys := bufio.NewScanner(s.Keyboard); keys.Scan(); {
		s.ctrlCs.Store(0)
		if act := s.typed(strings.TrimSpace(keys.Text())); act != nil {
			_ = act() // a refusal comes back as an event
		}
	}
}

// typed turns a line into what is to be done. One typed ahead of a question answers nothing.
func (s *screen) typed(line string) (act func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.midLine = false // the terminal has echoed the newline
	if s.asked == nil {
		if !s.Options.Session || line == "" {
			return nil
		}
		return func() error { return s.run.Send(protocol.Command{Payload: &protocol.Steer{Text: line}}) }
	}
	word, reason, _ := strings.Cut(line, " ")
	id := s.asked.CallID
	switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
	case (word == "y" || word == "yes") && reason == "":
		return func() error { return s.run.Decide(id, protocol.Allow()) }
	case (word == "a" || word == "all") && reason == "" && s.offersKind(s.asked):
		s.allowingKind = true
		return func() error { return s.run.AllowKind(id) }
	case word == "n" || word == "no":
		denial := protocol.Deny(strings.TrimSpace("The person running this session declined the call. " + reason))
		return func() error { return s.run.Decide(id, denial) }
	}
	s.ask()
	return nil
}
