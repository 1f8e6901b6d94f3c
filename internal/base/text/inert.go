package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Inert spells out every character that a terminal would act on or that
// reorders what is shown. Newlines and tabs stay.
func Inert(s string) string {
	if isPlainASCII(s) {
		return s
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isPlainASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// Visible is Inert for text that a person is to approve: it also spells out what
// would take no room, or pass for a plain space.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range Inert(strings.ReplaceAll(s, "\r", `\x0d`)) {
		if unicode.In(r, unicode.Cf, unicode.Co, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) || r != ' ' && unicode.Is(unicode.Zs, r) {
			fmt.Fprintf(&b, `\u{%x}`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line makes s one inert line of at most limit characters and an ellipsis.
func Line(s string, limit int) string {
	count := 0
	for i := range s {
		if count++; count > limit {
			s = s[:i] + "…"
			break
		}
	}
	if isPlainASCII(s) {
		return s
	}
	return onOneLine.Replace(Inert(s))
}

var onOneLine = strings.NewReplacer("\n", `\n`, "\t", " ")

// Some lists the first of many names, in one line of a message.
func Some(names []string) string {
	const shown = 20
	if len(names) > shown {
		names = append(names[:shown:shown], fmt.Sprintf("%d more", len(names)-shown))
	}
	return Line(List(names), 2000)
}

// Clauses joins those that are not empty.
func Clauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(clauses), func(clause string) bool { return clause == "" }), "; ")
}

// List joins names for a message.
func List[S ~string](names []S) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = string(name)
	}
	return strings.Join(parts, ", ")
}
