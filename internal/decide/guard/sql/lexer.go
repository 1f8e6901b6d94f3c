package sql

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A dialect decides how text falls into tokens, and how a statement is judged.
type dialect int

const (
	postgres dialect = iota
	mysql
	sqlite
	// Text of an unknown dialect is read both ways, since what is a string or a
	// comment to one database may be a statement to another.
	maybePostgres
	maybeMySQL
)

func (d dialect) likePostgres() bool { return d == postgres || d == maybePostgres }
func (d dialect) likeMySQL() bool    { return d == mysql || d == maybeMySQL }

type tokenKind int

const (
	blank tokenKind = iota // white space or a comment
	word                   // a keyword, a name or a number
	literal
	quotedName
	symbol
	unclosed // a quote or comment that runs to the end
)

type token struct {
	kind tokenKind
	text string
}

// lex gives the first token of text, which is not empty.
func (d dialect) lex(text string) token {
	if length, kind := d.comment(text); length > 0 {
		return token{kind, text[:length]}
	}
	switch b := text[0]; {
	case b == ' ' || '\t' <= b && b <= '\r':
		return token{blank, text[:1]}
	case b == '\'', b == '"' && d == mysql:
		return quoted(literal, text, 1, b, d.likeMySQL())
	case b == '"', b == '`' && d != postgres:
		return quoted(quotedName, text, 1, b, b == '"' && d.likeMySQL())
	case b == '[' && d == sqlite:
		return quoted(quotedName, text, 1, ']', false)
	case b|0x20 == 'e' && d.likePostgres() && strings.HasPrefix(text[1:], "'"):
		return quoted(literal, text, 2, '\'', true)
	case b == '$' && d != mysql && d != sqlite:
		if tag := dollarTag(text); tag != "" {
			if end := strings.Index(text[len(tag):], tag); end >= 0 {
				return token{literal, text[:end+2*len(tag)]}
			}
			return token{unclosed, text}
		}
	case isNameByte(b):
		end := 1
		for end < len(text) && (isNameByte(text[end]) || text[end] == '$') {
			end++
		}
		return token{word, text[:end]}
	}
	for _, operator := range [...]string{"<=>", "::", "||", "&&", "=="} {
		if strings.HasPrefix(text, operator) {
			return token{symbol, operator}
		}
	}
	return token{symbol, text[:1]}
}

// comment gives the length of the comment that text begins with, if any.
func (d dialect) comment(text string) (int, tokenKind) {
	has := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	switch {
	case has("--") && (d != mysql || len(text) == 2 || text[2] <= ' '),
		has("#") && (d == mysql || d == maybeMySQL && !has("#>") && !has("#-")):
		ends := "\n"
		if d.likePostgres() {
			ends = "\r\n"
		}
		if end := strings.IndexAny(text, ends); end >= 0 {
			return end, blank
		}
		return len(text), blank
	case d.likeMySQL() && (has("/*!") || has("/*M!") && !has("/*M!999999")): // MySQL runs what these hold
		return len(text) - len(strings.TrimLeft(text[3:], "!0123456789")), blank
	case d.likeMySQL() && has("*/"):
		return 2, blank
	case !has("/*"):
		return 0, blank
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		if pair := text[i : i+2]; pair == "/*" && d.likePostgres() {
			depth, i = depth+1, i+1
		} else if pair == "*/" {
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1, blank
			}
		}
	}
	return len(text), unclosed
}

func quoted(kind tokenKind, text string, start int, closer byte, escapes bool) token {
	for i := start; i < len(text); i++ {
		switch {
		case text[i] == '\\' && escapes, text[i] == closer && closer != ']' && i+1 < len(text) && text[i+1] == closer:
			i++
		case text[i] == closer:
			return token{kind, text[:i+1]}
		}
	}
	return token{unclosed, text}
}

// dollarTag gives the $tag$ that text begins with, if any.
func dollarTag(text string) string {
	name := leadingName(text[1:])
	if !strings.HasPrefix(text[1+len(name):], "$") || name != "" && isDigit(name[0]) {
		return ""
	}
	return text[:len(name)+2]
}

func leadingName(text string) string {
	end := 0
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	return text[:end]
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func isNameByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || isDigit(b) || b == '_' || b >= 0x80
}

// is reports whether the token is one of some keywords or symbols, listed in lower case.
func (t token) is(list string) bool {
	return (t.kind == word || t.kind == symbol) && options.Among(strings.ToLower(t.text), list)
}

// A phrase is tokens without the blanks between them.
type phrase []token

func (d dialect) phrase(text string) (p phrase) {
	for text != "" {
		t := d.lex(text)
		if text = text[len(t.text):]; t.kind != blank {
			p = append(p, t)
		}
	}
	return p
}

func (p phrase) at(i int) token {
	if i < 0 || i >= len(p) {
		return token{}
	}
	return p[i]
}

func (p phrase) from(i int) phrase { return p[min(i, len(p)):] }

// skip drops any of the listed words from the front.
func (p phrase) skip(list string) phrase {
	for p.at(0).is(list) {
		p = p[1:]
	}
	return p
}

// cut splits before the first of the listed words that is outside parentheses.
func (p phrase) cut(list string) (before, rest phrase) {
	depth := 0
	for i, t := range p {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth == 0 && t.is(list) && !p.at(i-1).is(". @ :"):
			return p[:i], p[i:]
		}
	}
	return p, nil
}

// split cuts at each of the listed words that is outside parentheses.
func (p phrase) split(list string) (parts []phrase) {
	for len(p) > 0 {
		part, rest := p.cut(list)
		parts, p = append(parts, part), rest.from(1)
	}
	return parts
}

// cutName takes a qualified name from the front.
func (p phrase) cutName() (name string, rest phrase) {
	var parts []string
	for {
		switch t := p.at(0); {
		case t.kind == word, t.kind == quotedName, t.kind == literal:
			parts, p = append(parts, strings.Trim(t.text, "`\"'[]")), p[1:]
		case t.is("[") && p.at(2).is("]"):
			parts, p = append(parts, p[1].text), p[3:]
		default:
			return strings.Join(parts, "."), p
		}
		if !p.at(0).is(".") {
			return strings.Join(parts, "."), p
		}
		p = p[1:]
	}
}
