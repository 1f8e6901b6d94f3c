package sql

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// A hole is a part of a statement that can't be resolved: a shell's or psql's
// variable, or an argument of format(). It is filled with a name, or where the
// grammar wants one a number or a string, so that the rest can still be judged.
const (
	hole       = "_unresolved_"
	numberHole = "1987654321"
)

func hasHole(text string) bool {
	return strings.Contains(text, hole) || strings.Contains(text, numberHole)
}

func (n *node) hasHole() bool { return n.contains(func(n *node) bool { return hasHole(n.text) }) }

// parseWithHoles parses SQL with the first filling that the grammar takes.
func parseWithHoles(text string) (*node, error) {
	tree, err := parseTree(parseSQL, text)
	if err == nil || !strings.Contains(text, hole) {
		return tree, err
	}
	for _, filling := range []string{numberHole, "'" + hole + "'"} {
		var filled strings.Builder
		for rest := text; rest != ""; {
			t := postgres.lex(rest)
			if rest = rest[len(t.text):]; t.text == hole {
				t.text = filling
			}
			filled.WriteString(t.text)
		}
		if tree, err := parseTree(parseSQL, filled.String()); err == nil {
			return tree, nil
		}
	}
	return nil, err
}

// markHoles replaces the shell's expansions in an unresolved word. It fails if
// there is none to account for what is missing.
func markHoles(w guard.Word) (text string, ok bool) {
	if !w.Unknown {
		return w.Text, true
	}
	var out strings.Builder
	known := min(w.Known, len(w.Text))
	out.WriteString(w.Text[:known])
	for rest := w.Text[known:]; rest != ""; {
		if length := expansion(rest); length > 0 {
			// '{}' and $1 are common in SQL itself, so only the first part may be one.
			ok = ok || out.Len() == known || rest[0] == '$' && !isDigit(rest[1])
			out.WriteString(hole)
			rest = rest[length:]
			continue
		}
		length := 1
		if rest[0] == '$' {
			length = max(1, len(dollarTag(rest)))
		}
		out.WriteString(rest[:length])
		rest = rest[length:]
	}
	return out.String(), ok
}

// expansion gives the length of the shell's expansion that text begins with, if any.
func expansion(text string) int {
	switch {
	case strings.HasPrefix(text, "{}"): // of xargs or find
		return 2
	case len(text) < 2 || text[0] != '$':
		return 0
	case text[1] == '(' || text[1] == '{':
		closer, depth := ")}"[strings.IndexByte("({", text[1])], 0
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case text[1]:
				depth++
			case closer:
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
		return len(text)
	case text[1] == '@' || text[1] == '*':
		return 2
	}
	if name := leadingName(text[1:]); name != "" && dollarTag(text) == "" {
		return 1 + len(name)
	}
	return 0
}
