package packs

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A pattern describes commands, or with an expression the scripts that they are given.
type pattern struct {
	words      []choice // the first operands
	skipAt     int      // the word before which operands may be skipped, or -1
	ends       bool     // no operand follows the words
	without    choice   // no operand is one of these
	options    []optionTerm
	expression *expression
}

// An expression is compiled when a script first meets it, since the hook loads a team's packs for every call.
type expression struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

func (e *expression) matches(script string) bool {
	e.once.Do(func() { e.compiled = regexp.MustCompile(e.source) }) // it was parsed with its pack
	return e.compiled.MatchString(script)
}

// A choice is alternatives, in which * is any text.
type choice []string

type optionTerm struct {
	names   []string
	values  choice // nil when it only has to be given
	negated bool
}

// A fit is how well a command matches. It is maybe when a computed word decides.
type fit int

const (
	no fit = iota
	maybe
	yes
)

func (t *tool) compile(source string) (pattern, error) {
	p := pattern{skipAt: -1}
	if inner, ok := strings.CutPrefix(source, "/"); ok && strings.HasSuffix(inner, "/") {
		p.expression = &expression{source: "(?im)" + strings.TrimSuffix(inner, "/")}
		if _, err := syntax.Parse(p.expression.source, syntax.Perl); err != nil {
			return p, fmt.Errorf("%w; write it in RE2's syntax", err)
		}
		return p, nil
	}
	for term := range strings.FieldsSeq(source) {
		rest, negated := strings.CutPrefix(term, "!")
		switch {
		case strings.HasPrefix(rest, "-"):
			option, err := t.compileOption(rest)
			if err != nil {
				return p, err
			}
			option.negated = negated
			p.options = append(p.options, option)
		case slices.Contains(strings.Split(rest, "|"), ""):
			return p, fmt.Errorf("%q has an empty alternative; write a|b with no spaces", term)
		case negated:
			p.without = append(p.without, strings.Split(t.fold(rest), "|")...)
		case p.ends:
			return p, errors.New("no word can follow $; move it to the end")
		case term == "$":
			p.ends = true
		case term == "..." && p.skipAt >= 0:
			return p, errors.New("a pattern may have `...` once; split it")
		case term == "...":
			p.skipAt = len(p.words)
		default:
			p.words = append(p.words, strings.Split(t.fold(term), "|"))
		}
	}
	if len(p.words) > 0 && len(p.words[0]) == 1 && p.skipAt != 0 && slices.Contains(t.programs, p.words[0][0]) {
		return p, fmt.Errorf("a pattern begins after the program; leave out %q", p.words[0][0])
	}
	return p, nil
}

func (t *tool) compileOption(term string) (option optionTerm, err error) {
	spellings, values, hasValue := strings.Cut(term, "=")
	if hasValue {
		option.values = strings.Split(t.fold(values), "|")
	}
	for spelling := range strings.SplitSeq(spellings, "|") {
		name := t.spec.Name(strings.TrimLeft(spelling, "-"))
		if name == "" {
			return option, fmt.Errorf("the tool's `options` don't list %s; add it there", spelling)
		}
		option.names = append(option.names, name)
	}
	return option, nil
}

func (t *tool) fold(word string) string {
	if t.ignoreCase {
		return strings.ToLower(word)
	}
	return word
}

// fits compares a word. One that is computed may be whatever begins as it does.
func (t *tool) fits(c choice, word guard.Word) fit {
	given, best := t.fold(withoutUser(word.Text)), no
	for _, alternative := range c {
		start, _, open := strings.Cut(alternative, "*")
		if guard.Matches(alternative, given) {
			return yes
		}
		if word.Unknown && (!open || start != "") && strings.HasPrefix(start, t.fold(word.Text[:word.Known])) {
			best = maybe
		}
	}
	return best
}

// withoutUser leaves a URL's host first, since http://localhost:1@example.com is not local.
func withoutUser(word string) string {
	if !strings.Contains(word, "@") {
		return word
	}
	return urlUser().ReplaceAllString(word, "$1")
}

var urlUser = text.Pattern(`^([\w+.-]+://)[^/\\?#]*@`)

// match compares a command line. An option that is given twice fits by either value,
// unless only the last counts.
func (t *tool) match(p pattern, l options.Line, lastOnly bool) fit {
	if p.expression != nil {
		return no
	}
	result := t.matchOperands(p, l.Operands)
	if result == no {
		return no
	}
	for _, operand := range l.Operands {
		result = min(result, yes-t.fits(p.without, operand))
	}
	for _, term := range p.options {
		given := t.matchOption(term, l, lastOnly)
		if term.negated {
			given = yes - given
		}
		result = min(result, given)
	}
	return result
}

func (t *tool) matchOperands(p pattern, operands []guard.Word) fit {
	if p.skipAt < 0 {
		return t.matchWords(p.words, operands, p.ends)
	}
	head := t.matchWords(p.words[:p.skipAt], operands, false)
	if head == no {
		return no
	}
	tail := no
	for at := p.skipAt; at <= len(operands); at++ {
		// Further on, a computed word is more likely a name than a verb.
		if here := t.matchWords(p.words[p.skipAt:], operands[at:], p.ends); here == yes || at == 0 {
			tail = max(tail, here)
		}
		if at < len(operands) && t.fits(t.harmlessVerbs, operands[at]) == yes {
			break
		}
	}
	return min(head, tail)
}

func (t *tool) matchWords(words []choice, operands []guard.Word, ends bool) fit {
	result := yes
	for i, word := range words {
		if i == len(operands) {
			if i > 0 && result == maybe && options.SuggestsOptions(operands[i-1]) {
				return maybe // "$@" may hold the remaining words too
			}
			return no
		}
		if result = min(result, t.fits(word, operands[i])); result == no {
			return no
		}
	}
	if ends && len(operands) > len(words) {
		return no
	}
	return result
}

func (t *tool) matchOption(term optionTerm, l options.Line, lastOnly bool) fit {
	best := no
	for _, name := range term.names {
		if !l.Has(name) {
			continue
		}
		values := l.Values(name)
		if lastOnly {
			values = values[len(values)-1:]
		}
		for _, value := range values {
			switch {
			case term.values != nil:
				best = max(best, t.fits(term.values, value))
			case t.spec.TakesValue(name):
				best = yes
			case value.Unknown:
				best = max(best, maybe)
			case !options.Among(strings.ToLower(value.Text), "false f 0 no none"):
				best = yes
			}
		}
	}
	return best
}
