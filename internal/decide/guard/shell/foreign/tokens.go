package foreign

import "strings"

type tokenKind uint8

const (
	end tokenKind = iota
	name
	quoted
	template // an f-string or a template literal, with its expressions as they were written
	mark
)

type token struct {
	kind tokenKind
	text string
}

func (t token) is(text string) bool { return t.kind != quoted && t.kind != template && t.text == text }

func (t token) isMarkAmong(marks string) bool {
	return t.kind == mark && len(t.text) == 1 && strings.ContainsAny(t.text, marks)
}

// A lexer gives the tokens of Python or JavaScript, without blanks and comments.
type lexer struct {
	language Language
	rest     string
	last     token
}

func isNameByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func nameLength(text string) (n int) {
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return n
}

func (l *lexer) next() token {
	l.skipComments()
	l.last = l.scan()
	return l.last
}

func (l *lexer) skipComments() {
	for {
		l.rest = strings.TrimLeft(l.rest, " \t\r\\")
		switch {
		case l.language == Python && strings.HasPrefix(l.rest, "#"), l.language == JavaScript && strings.HasPrefix(l.rest, "//"):
			line, _, _ := strings.Cut(l.rest, "\n")
			l.rest = l.rest[len(line):]
		case l.language == JavaScript && strings.HasPrefix(l.rest, "/*"):
			_, l.rest, _ = strings.Cut(l.rest[2:], "*/")
		default:
			return
		}
	}
}

func (l *lexer) take(kind tokenKind, n int) token {
	t := token{kind, l.rest[:n]}
	l.rest = l.rest[n:]
	return t
}

func (l *lexer) scan() token {
	n := nameLength(l.rest)
	prefix := strings.ToLower(l.rest[:min(n, 3)])
	switch {
	case l.rest == "":
		return token{}
	case n < len(l.rest) && strings.IndexByte("'\"`", l.rest[n]) >= 0 && n < 3 && strings.Trim(prefix, "rbfu") == "":
		l.rest = l.rest[n:]
		return l.stringLiteral(prefix)
	case n > 0:
		return l.take(name, n)
	case l.language == JavaScript && l.rest[0] == '/' && (l.last.is("return") || l.last.kind == mark && !l.last.is(")") && !l.last.is("]")):
		l.delimited("/", true) // a regular expression
		return token{quoted, Hole}
	case len(l.rest) > 1 && l.rest[1] == '=' && strings.IndexByte("=!<>+-*/|&%", l.rest[0]) >= 0, strings.HasPrefix(l.rest, "=>"):
		return l.take(mark, 2)
	}
	return l.take(mark, 1)
}

func (l *lexer) stringLiteral(prefix string) token {
	quote := l.rest[:1]
	if triple := strings.Repeat(quote, 3); l.language == Python && strings.HasPrefix(l.rest, triple) {
		quote = triple
	}
	text := l.delimited(quote, strings.Contains(prefix, "r"))
	if quote == "`" || strings.Contains(prefix, "f") {
		return token{template, text}
	}
	return token{quoted, text}
}

// delimited takes text up to its closing quote, or the line's end where it can't go on.
func (l *lexer) delimited(quote string, raw bool) string {
	var text strings.Builder
	l.rest = l.rest[len(quote):]
	for l.rest != "" && (l.rest[0] != '\n' || len(quote) > 1 || quote == "`") {
		if rest, closed := strings.CutPrefix(l.rest, quote); closed {
			l.rest = rest
			return text.String()
		}
		if l.rest[0] == '\\' && len(l.rest) > 1 {
			text.WriteString(unescaped(l.take(mark, 2).text, raw))
		} else {
			text.WriteString(l.take(mark, 1).text)
		}
	}
	return Hole
}

func unescaped(escape string, raw bool) string {
	at := strings.IndexByte("nt\\'\"`", escape[1])
	switch {
	case raw:
		return escape
	case at >= 0:
		return "\n\t\\'\"`"[at : at+1]
	case escape[1] == '\n':
		return ""
	case strings.IndexByte("xuUN01234567", escape[1]) >= 0:
		return Hole
	}
	return escape
}
