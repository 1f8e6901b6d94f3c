package pack

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/metaharness/metaharness/internal/base/text"
)

// Scrub makes a screen fit to hand on. It removes control bytes, session
// identifiers and the scratch folder's path, also where the screen has wrapped one.
func Scrub(screen, scratch string) string {
	screen = strings.Map(func(r rune) rune {
		switch {
		case r == '\t', r == '\u00a0':
			return ' '
		case isControl(r):
			return -1
		}
		return r
	}, screen)
	// A path that was cut to fit shows its start, or the folder's own name.
	for end := len(scratch) - 1; end > 1; end-- {
		screen = strings.ReplaceAll(screen, scratch[:end]+"…", "<scratch>…")
	}
	screen = regexp.MustCompile(wrapped(scratch)+"|"+wrapped(filepath.Base(scratch))).ReplaceAllLiteralString(screen, "<scratch>")
	screen = identifiers().ReplaceAllLiteralString(screen, "<id>")
	var lines strings.Builder
	for line := range strings.Lines(strings.TrimRight(screen, " \n")) {
		lines.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return lines.String()
}

// lineBreak is what wrapping can put between any two characters.
const lineBreak = `(?: *\n *)?`

func wrapped(literal string) string {
	var parts []string
	for _, r := range literal {
		parts = append(parts, regexp.QuoteMeta(string(r)))
	}
	return strings.Join(parts, lineBreak)
}

const digit, dash = `(?:[[:xdigit:]]` + lineBreak + `)`, `-` + lineBreak

var identifiers = text.Pattern(digit + `{8}` + dash + `(?:` + digit + `{4}` + dash + `){3}` + digit + `{11}[[:xdigit:]]|session_[\w-]+`)

func isControl(r rune) bool {
	return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == unicode.ReplacementChar)
}

// unclean names what Scrub would not have left in a screen.
func unclean(screen string) string {
	switch {
	case strings.ContainsFunc(screen, isControl):
		return "a control byte"
	case identifiers().MatchString(screen):
		return "a session identifier"
	}
	return ""
}
