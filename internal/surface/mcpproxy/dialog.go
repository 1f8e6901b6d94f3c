package mcpproxy

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// Claude Code shows this much of a message on a terminal of 80 columns, and cuts the rest.
const (
	dialogLines   = 4
	dialogColumns = 73
)

// A dialog is the params of an elicitation. It has a required field because a
// client may accept an empty form on one press of Enter.
type dialog struct {
	Mode    string `json:"mode"`
	Message string `json:"message"`
	Schema  struct {
		Type       string `json:"type"`
		Properties struct {
			Approve field `json:"approve"`
		} `json:"properties"`
		Required []string `json:"required"`
	} `json:"requestedSchema"`
}

type field struct {
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

// dialogFor reports whether all of the call would be seen.
func (s *session) dialogFor(m message, entry gate.Ruling) (d dialog, fits bool) {
	var codes string
	if entry.Decision == journal.Ask {
		codes = entry.Findings.Deciding().Codes()
	}
	d.Mode, d.Schema.Type, d.Schema.Required = "form", "object", []string{"approve"}
	d.Schema.Properties.Approve = field{"boolean", "Approve one run", fmt.Sprintf("This exact call, once, within %g s", s.Gate.ApprovalTimeout.Seconds())}
	d.Message, fits = dialogText(s.Name, m.tool, m.arguments, codes)
	return d, fits
}

// dialogText is a question, and the arguments as JSON that is cut into lines.
func dialogText(server, tool string, arguments jsontext.Value, codes string) (message string, fits bool) {
	if len(arguments)+len(tool) > partSize {
		return "", false
	}
	arguments = arguments.Clone()
	question := fmt.Sprintf("Run %s on %s?", loosejson.Quote(tool), loosejson.Quote(server))
	lines := wrap(question)
	if withCodes := wrap(question + " " + codes); codes != "" && len(withCodes) == len(lines) {
		lines = withCodes
	}
	err := arguments.Format()
	lines = append(lines, wrap(string(arguments))...)
	return strings.Join(lines, "\n"), err == nil && len(lines) <= dialogLines
}

// wrap escapes what a person could not see, a space at either end of a line included.
func wrap(s string) (lines []string) {
	line, used := "", 0
	for runes := []rune(s); len(runes) > 0; {
		shown, width := glyph(runes[0])
		if runes[0] == ' ' && (used == 0 || len(runes) == 1 || used+width+roomFor(runes[1]) > dialogColumns) {
			shown, width = escape(' ')
		}
		if used+width > dialogColumns {
			lines, line, used = append(lines, line), "", 0
			continue
		}
		line, used, runes = line+shown, used+width, runes[1:]
	}
	return append(lines, line)
}

// roomFor is the most columns that r can take.
func roomFor(r rune) (width int) {
	if _, width = glyph(r); r == ' ' {
		_, width = escape(r)
	}
	return width
}

// glyph shows ASCII, and the letters of some scripts that run left to right and
// take a cell or two each. Terminals differ on which, so they count as two.
func glyph(r rune) (shown string, width int) {
	switch {
	case ' ' <= r && r <= '~':
		return string(r), 1
	case '가' <= r && r <= '힣',
		unicode.IsLetter(r) && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Hiragana, unicode.Katakana) && r <= 0xffff:
		return string(r), 2
	}
	return escape(r)
}

func escape(r rune) (shown string, width int) {
	for _, unit := range utf16.AppendRune(nil, r) {
		shown += fmt.Sprintf(`\u%04x`, unit)
	}
	return shown, len(shown)
}

// readAnswer approves only for "accept" with approve: true. A person who ticks
// the box, unticks it and accepts sends false.
func readAnswer(result jsontext.Value) approval.Answer {
	var answer struct {
		Action  string `json:"action"`
		Content struct {
			Approve bool `json:"approve"`
		} `json:"content"`
	}
	switch err := json.Unmarshal(result, &answer); {
	case err != nil:
	case answer.Action == "accept" && answer.Content.Approve:
		return approval.Answer{State: journal.Consumed}
	case answer.Action == "accept":
		return approval.Answer{State: journal.Declined, Reason: "The box was not ticked."}
	case answer.Action == "decline":
		return approval.Answer{State: journal.Declined}
	case answer.Action == "cancel":
		return approval.Answer{State: journal.Cancelled, Reason: "the dialog was dismissed, or the client runs with nobody to ask"}
	}
	return approval.Answer{State: journal.Refused, Reason: "the client's answer could not be read"}
}
