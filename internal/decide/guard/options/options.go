// Package options reads a command line as getopt_long and git do: bundled
// letters, abbreviated and negated names, and options after operands.
package options

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// A Spec lists options, with spaces between them. Each is its spellings, with
// commas between them, and is known by the last: "f,force". A final "=" says
// that it takes a value, and "?" that it may have one attached.
//
// An option that is not listed is skipped, and takes no value. An ambiguous
// abbreviation, which another version of the program might accept, is read as
// the first option that it fits: so list the dangerous ones first.
type Spec string

// An Option is one use of a listed option.
type Option struct {
	Name    string
	Value   guard.Word
	Negated bool // by --no-NAME
}

// A Line is a command's arguments, sorted.
type Line struct {
	Options  []Option
	Operands []guard.Word
	// Dashes is how many operands come before "--", or -1 when there is none.
	Dashes int
	// Unresolved are the options whose very names can't be known, as in --$MODE.
	Unresolved []guard.Word
}

// Parse sorts args by the spec.
func (spec Spec) Parse(args []guard.Word) Line {
	p := parser{entries: strings.Fields(string(spec)), rest: args, line: Line{Dashes: -1}}
	for len(p.rest) > 0 {
		switch word := p.next(); {
		case word.Text == "--":
			p.line.Dashes = len(p.line.Operands)
			fallthrough
		case word.Text == "--end-of-options":
			p.line.Operands, p.rest = append(p.line.Operands, p.rest...), nil
		case strings.HasPrefix(word.Text, "--"):
			p.long(word)
		case len(word.Text) > 1 && word.Text[0] == '-':
			p.letters(word)
		default:
			p.line.Operands = append(p.line.Operands, word)
		}
	}
	return p.line
}

type parser struct {
	entries []string
	rest    []guard.Word
	line    Line
}

func (p *parser) next() (word guard.Word) {
	if len(p.rest) > 0 {
		word, p.rest = p.rest[0], p.rest[1:]
	}
	return word
}

// find gives the name of the first option with a spelling that fits, and its mark.
func (p *parser) find(fits func(spelling string) bool) (name, mark string) {
	for _, entry := range p.entries {
		spellings := strings.TrimRight(entry, "=?")
		for spelling := range strings.SplitSeq(spellings, ",") {
			if fits(spelling) {
				return spellings[strings.LastIndexByte(spellings, ',')+1:], entry[len(spellings):]
			}
		}
	}
	return "", ""
}

func (p *parser) findLong(given string) (name, mark string) {
	if name, mark = p.find(func(s string) bool { return len(s) > 1 && s == given }); name != "" || given == "" {
		return name, mark
	}
	return p.find(func(s string) bool { return len(s) > 1 && strings.HasPrefix(s, given) })
}

func (p *parser) long(word guard.Word) {
	given, _, attached := strings.Cut(word.Text[2:], "=")
	if word.Unknown && word.Known < 2+len(given) {
		p.line.Unresolved = append(p.line.Unresolved, word)
		return
	}
	var option Option
	var mark string
	option.Name, mark = p.findLong(given)
	if positive, ok := strings.CutPrefix(given, "no-"); ok && option.Name == "" {
		option.Name, _ = p.findLong(positive)
		option.Negated = true
	}
	switch {
	case option.Name == "":
		return
	case attached:
		option.Value = From(word, len("--=")+len(given))
	case mark == "=":
		option.Value = p.next()
	}
	p.line.Options = append(p.line.Options, option)
}

func (p *parser) letters(word guard.Word) {
	for i := 1; i < len(word.Text); i++ {
		if word.Unknown && i >= word.Known {
			p.line.Unresolved = append(p.line.Unresolved, word)
			return
		}
		name, mark := p.find(func(s string) bool { return s == word.Text[i:i+1] })
		switch {
		case name == "":
		case mark == "":
			p.line.Options = append(p.line.Options, Option{Name: name})
		case mark == "=" && i+1 == len(word.Text):
			p.line.Options = append(p.line.Options, Option{Name: name, Value: p.next()})
		default:
			p.line.Options = append(p.line.Options, Option{Name: name, Value: From(word, i+1)})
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

// Values gives the values of every use of the names, in order.
func (l Line) Values(names ...string) (values []guard.Word) {
	for _, option := range l.Options {
		if !option.Negated && slices.Contains(names, option.Name) {
			values = append(values, option.Value)
		}
	}
	return values
}
