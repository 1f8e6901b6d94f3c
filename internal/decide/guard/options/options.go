package options

import (
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// An Option is one use of a listed option.
type Option struct {
	Name    string
	Value   guard.Word
	Negated bool // by --no-NAME, or a shell's +
}

// A Line is a command's arguments, sorted.
type Line struct {
	Options  []Option
	Operands []guard.Word
	// Dashes is how many operands come before "--", or -1 when there is none.
	Dashes int
	// Unlisted says that there are options too which the spec doesn't list.
	Unlisted bool
	// Unresolved are the options whose very names can't be known, as in --$MODE.
	Unresolved []guard.Word
}

// Parse sorts args by the spec.
func (s Spec) Parse(args []guard.Word) Line {
	p := parser{Spec: s, rest: args, line: Line{Dashes: -1}}
	for len(p.rest) > 0 {
		switch word := p.next(); {
		case word.Text == "--":
			p.line.Dashes = len(p.line.Operands)
			p.end()
		case word.Text == "--end-of-options" && s.Style == GitStyle, word.Text == "-" && s.Style == ShellStyle:
			p.end()
		case s.isOperand(word.Text):
			p.line.Operands = append(p.line.Operands, word)
			if s.StopsAtOperand {
				p.end()
			}
		case word.Text[1] == '-':
			p.named(word, len("--"))
		case s.Style == SingleDashStyle:
			p.named(word, len("-"))
		default:
			p.letters(word)
		}
	}
	return p.line
}

func (s Spec) isOperand(text string) bool {
	if s.Style == ShellStyle && len(text) > 1 && text[0] == '+' {
		return false
	}
	// No name has a blank in it, and SQL may begin with a comment.
	name, _, _ := strings.Cut(text, "=")
	return len(text) < 2 || text[0] != '-' || s.Style == SingleDashStyle && strings.ContainsAny(name, " \n")
}

type parser struct {
	Spec
	rest []guard.Word
	line Line
}

func (p *parser) next() (word guard.Word) {
	if len(p.rest) > 0 {
		word, p.rest = p.rest[0], p.rest[1:]
	}
	return word
}

// end takes all that is left as operands.
func (p *parser) end() { p.line.Operands, p.rest = append(p.line.Operands, p.rest...), nil }

func (p *parser) add(e entry, value guard.Word) {
	if e.name == "" {
		p.line.Unlisted = true
		return
	}
	p.line.Options = append(p.line.Options, Option{Name: e.name, Value: value})
	switch e.mark {
	case "==":
		p.next()
	case "=$":
		p.line.Dashes = len(p.line.Operands)
		p.end()
	}
}

func (p *parser) named(word guard.Word, dashes int) {
	given, _, attached := strings.Cut(word.Text[dashes:], "=")
	if word.Unknown && word.Known < dashes+len(given) {
		p.line.Unresolved = append(p.line.Unresolved, word)
		return
	}
	e := p.findName(given)
	if positive, ok := strings.CutPrefix(given, "no-"); ok && e.name == "" && p.Style == GitStyle {
		if negated := p.findName(positive); negated.name != "" {
			p.line.Options = append(p.line.Options, Option{Name: negated.name, Negated: true})
			return
		}
	}
	switch {
	case attached:
		p.add(e, From(word, dashes+len(given)+len("=")))
	case e.takesValue(), e.name == "" && p.UnlistedTakeValues:
		p.add(e, p.next())
	default:
		p.add(e, guard.Word{})
	}
}

func (p *parser) letters(word guard.Word) {
	var seen [256]bool // a repeated letter is kept once, which bounds the work
	for i := 1; i < len(word.Text); i++ {
		if word.Unknown && i >= word.Known {
			p.line.Unresolved = append(p.line.Unresolved, word)
			return
		}
		if seen[word.Text[i]] {
			continue
		}
		e := p.find(func(spelling string) bool { return spelling == word.Text[i:i+1] })
		seen[word.Text[i]] = !e.takesValue() || len(p.rest) == 0
		switch rest := From(word, i+1); {
		case p.Style == ShellStyle && e.name != "":
			option := Option{Name: e.name, Negated: word.Text[0] == '+'}
			if e.takesValue() {
				option.Value = p.next()
			}
			p.line.Options = append(p.line.Options, option)
		case p.Style == ExactStyle && len(rest.Text) > 1 && rest.Text[0] == '=':
			p.add(e, From(rest, 1))
			return
		case e.mark == "":
			p.add(e, guard.Word{})
		case e.takesValue() && rest.Text == "":
			p.add(e, p.next())
		default:
			p.add(e, rest)
			return
		}
	}
}

// Last finds the final use of any of the names, negated or not.
func (l Line) Last(names ...string) (Option, bool) {
	for _, option := range slices.Backward(l.Options) {
		if slices.Contains(names, option.Name) {
			return option, true
		}
	}
	return Option{}, false
}

// Has reports whether any of the names is given, and not negated afterwards.
func (l Line) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		option, ok := l.Last(name)
		return ok && !option.Negated
	})
}

// IsOn reports whether a switch that may be given as --name=false is plainly true.
func (l Line) IsOn(name string) bool {
	value, given := l.Value(name)
	on, _ := strconv.ParseBool(value.Text)
	return given && (on || value.Text == "")
}

// HasOnly reports whether no option is given but those named.
func (l Line) HasOnly(names ...string) bool {
	isOther := func(option Option) bool { return !slices.Contains(names, option.Name) }
	return !l.Unlisted && len(l.Unresolved) == 0 && !slices.ContainsFunc(l.Options, isOther)
}

// Value gives the value of the final use of any of the names.
func (l Line) Value(names ...string) (guard.Word, bool) {
	option, ok := l.Last(names...)
	return option.Value, ok && !option.Negated
}

// Values gives the values of every use of the names, in order.
func (l Line) Values(names ...string) (values []guard.Word) {
	for _, option := range l.Options {
		if !option.Negated && slices.Contains(names, option.Name) {
			values = append(values, option.Value)
		}
	}
	return values
}
