package watch

import (
	"bufio"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// ask puts the next held call to the person, with its input whole.
func (s *screen) ask() {
	s.questions = slices.DeleteFunc(s.questions, func(c *call) bool { return c.decided })
	if len(s.questions) == 0 || s.Keyboard == nil {
		s.asked = nil
		return
	}
	c := s.questions[0]
	if c != s.asked {
		s.asked, c.prompted = c, true
		s.callLine(c, s.paint(yellow, "ask    "), "")
		s.showFindings(c)
		input := jsontext.Value(c.Input).Clone()
		_ = input.Indent(jsontext.WithIndent("  ")) // it is shown as it came if that fails
		for line := range strings.Lines(text.Visible(string(input))) {
			s.line("        %s", strings.TrimSuffix(line, "\n"))
		}
	}
	if !s.midLine {
		s.write(s.paint(bold, "Allow it? y, n, or n and a reason: "))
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
		if command := s.typed(strings.TrimSpace(keys.Text())); command != nil {
			_ = s.run.Send(protocol.Command{Payload: command}) // a refusal comes back as an event
		}
	}
}

// typed turns a line into a command. One typed ahead of a question answers nothing.
func (s *screen) typed(line string) protocol.CommandPayload {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.midLine = false // the terminal has echoed the newline
	if s.asked == nil {
		if !s.Options.Session || line == "" {
			return nil
		}
		return &protocol.Steer{Text: line}
	}
	word, reason, _ := strings.Cut(line, " ")
	answer := &protocol.ToolDecide{CallID: s.asked.CallID}
	switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
	case (word == "y" || word == "yes") && reason == "":
		answer.Decision = protocol.Allow()
	case word == "n" || word == "no":
		answer.Decision = protocol.Deny(strings.TrimSpace("The person running this session declined the call. " + reason))
	default:
		s.ask()
		return nil
	}
	return answer
}
