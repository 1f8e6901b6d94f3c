package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxMatched bounds the patterns and values that are matched with each other.
const maxMatched = 1 << 10

// A selection is what a parameter names.
type selection struct {
	words  []word // none when it is unset
	spread bool   // "$@" and "${a[@]}" give a field for each word
	list   bool   // those, "$*" and "${a[*]}"
	unseen bool   // the call may inherit it, or not
}

func (e *expansion) parameter(p *syntax.ParamExp, q quoting) {
	sel := e.selectFor(p)
	switch {
	case p.Exp != nil && e.alternative(p, &sel, q):
		return
	case p.Length && sel.list && !slices.ContainsFunc(sel.words, func(w word) bool { return !exact(w) }):
		sel = selection{words: options.Literals(strconv.Itoa(len(sel.words)))}
	case p.Length || p.Excl:
		sel = selection{words: []word{unknown(e.spelling(p))}}
	case p.Slice != nil:
		sel.words = e.slice(p, sel)
	case p.Repl != nil || p.Exp != nil:
		sel.words = e.edit(p, sel.words)
	}
	if !e.splits || q != bare && !sel.spread {
		e.addResult(join(sel.words, " "), q)
		return
	}
	for i, value := range sel.words {
		if i > 0 {
			e.cut()
		}
		e.addResult(value, q)
	}
}

func (e *expansion) selectFor(p *syntax.ParamExp) selection {
	missing := selection{words: []word{unknown(e.spelling(p))}}
	if p.Param == nil {
		return missing
	}
	name, index, numbered := p.Param.Value, 0, true
	var sel selection
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name, index = positional, n-1
	} else if name == "@" || name == "*" || name == "#" {
		name, sel.list, sel.spread = positional, true, name == "@"
	} else if all, ok := p.Index.(*syntax.Word); ok && (all.Lit() == "@" || all.Lit() == "*") {
		sel.list, sel.spread = true, all.Lit() == "@"
	} else if p.Index != nil {
		index, numbered = e.number(e.st, p.Index)
	}
	value, seen := e.lookup(*e.st, name)
	if !seen {
		if _, met := e.owned[name]; !met {
			e.owned[name] = false
		}
		missing.unseen = true
		return missing
	}
	// A pattern or an unknown word may stand for any number of elements.
	uncounted := value.sparse || slices.ContainsFunc(value.words, func(w word) bool { return !exact(w) })
	e.spend(len(value.words)/16, 0)
	if index < 0 {
		index += len(value.words)
	}
	switch {
	case p.Param.Value == "#" && !uncounted:
		return selection{words: options.Literals(strconv.Itoa(len(value.words)))}
	case p.Param.Value == "#", !numbered, value.sparse && p.Index != nil && !sel.list:
		return missing
	case sel.list:
		sel.words = value.words
	case index >= 0 && index < len(value.words):
		sel.words = value.words[index : index+1]
	case uncounted:
		return missing
	}
	return sel
}

// alternative follows ${x:-y}, ${x:=y}, ${x:+y} and ${x:?}, and reports whether
// it did. A variable that may be inherited is taken to have its default.
func (e *expansion) alternative(p *syntax.ParamExp, sel *selection, q quoting) bool {
	op := p.Exp.Op.String()
	kind := strings.TrimPrefix(op, ":")
	if len(kind) != 1 || !strings.ContainsAny(kind, "-=+?") {
		return false
	}
	current := join(sel.words, " ")
	empty := len(sel.words) == 0 || op != kind && current == word{}
	switch {
	case kind == "?" && empty:
		// The shell would stop here, and must not seem to go on with nothing.
		sel.words = []word{unknown(e.spelling(p))}
	case kind == "+" && opaque(current):
		e.value(e.st, p.Exp.Word)
	case kind == "+" && empty:
		sel.words = nil
	case kind == "=" && (empty || sel.unseen) && p.Param != nil:
		sel.words = []word{e.valueIn(e.st, p.Exp.Word, q)}
		sel.words[0].Assumed = sel.words[0].Assumed || sel.unseen
		e.set(e.st, p.Param.Value, variable{words: sel.words})
	case kind == "-" && sel.unseen && p.Exp.Word == nil:
	case kind == "+", kind == "-" && (empty || sel.unseen):
		e.open = e.open || q != bare
		e.current.add(word{Assumed: sel.unseen})
		if p.Exp.Word != nil {
			outer := e.nested
			e.nested = true
			e.parts(p.Exp.Word.Parts, q)
			e.nested = outer
		}
		return true
	case opaque(current):
		e.value(e.st, p.Exp.Word)
	}
	return false
}

func (e *expansion) slice(p *syntax.ParamExp, sel selection) []word {
	value := join(sel.words, " ")
	size := len(value.Text)
	from, ok := 0, true
	if p.Slice.Offset != nil {
		from, ok = e.number(e.st, p.Slice.Offset)
	}
	if sel.list {
		if size = len(sel.words); p.Index == nil && from > 0 {
			from-- // arguments count from one
		}
	}
	if from < 0 {
		from += size
	}
	to := size
	if p.Slice.Length != nil {
		length, known := e.number(e.st, p.Slice.Length)
		if to, ok = from+min(length, size), ok && known; length < 0 {
			to = size + length
		}
	}
	switch to = min(to, size); {
	case !ok || !exact(value):
		return []word{unknown(e.spelling(p))}
	case from < 0 || from >= to:
		return nil
	case sel.list:
		return sel.words[from:to]
	}
	return options.Literals(value.Text[from:to])
}

// edit follows the operators that trim, replace or change case.
func (e *expansion) edit(p *syntax.ParamExp, values []word) []word {
	var change func(string) string
	if p.Repl != nil {
		change = e.replacer(p.Repl)
	} else {
		switch op := p.Exp.Op.String(); op {
		case "#", "##", "%", "%%":
			change = e.trimmer(op, p.Exp.Word)
		case "^^":
			change = strings.ToUpper
		case ",,":
			change = strings.ToLower
		case "-", ":-", "=", ":=", "+", ":+", "?", ":?":
			return values
		default:
			e.value(e.st, p.Exp.Word)
		}
	}
	edited := make([]word, len(values))
	for i, value := range values {
		if change == nil || value.Unknown || len(value.Text) > maxMatched || !e.spend(1+len(value.Text)/16, 0) {
			edited[i] = unknown(e.spelling(p))
			continue
		}
		// What is left of a pattern need not match what the pattern did.
		edited[i] = retext(value, change(value.Text))
		edited[i].Narrowed = value.Narrowed || value.Glob && edited[i].Text != strings.TrimSuffix(value.Text, "/")
	}
	return edited
}

func (e *expansion) trimmer(op string, written *syntax.Word) func(string) string {
	match := e.compile(e.pattern(e.st, written), "^", "$")
	if match == nil {
		return nil
	}
	return func(text string) string {
		for i := range len(text) + 1 {
			n := i
			if len(op) == 2 {
				n = len(text) - i
			}
			if op[0] == '#' && match.MatchString(text[:n]) {
				return text[n:]
			}
			if op[0] == '%' && match.MatchString(text[len(text)-n:]) {
				return text[:len(text)-n]
			}
		}
		return text
	}
}

func (e *expansion) replacer(r *syntax.Replace) func(string) string {
	glob, with := e.pattern(e.st, r.Orig), e.value(e.st, r.With)
	var before, after string
	if rest, ok := strings.CutPrefix(glob.Text, "#"); ok {
		glob.Text, before = rest, "^"
	} else if rest, ok := strings.CutPrefix(glob.Text, "%"); ok {
		glob.Text, after = rest, "$"
	}
	match := e.compile(glob, before, after)
	if match == nil || with.Unknown || len(with.Text) > maxMatched {
		return nil
	}
	return func(text string) string {
		at := match.FindStringIndex(text)
		switch {
		case at == nil || before+glob.Text+after == "":
			return text
		case r.All:
			return match.ReplaceAllLiteralString(text, with.Text)
		}
		return text[:at[0]] + with.Text + text[at[1]:]
	}
}

// pattern expands a word in which only unquoted wildcards are live.
func (w *walker) pattern(st *state, written *syntax.Word) word {
	if written == nil {
		return word{}
	}
	var b builder
	for _, part := range written.Parts {
		value := w.value(st, &syntax.Word{Parts: []syntax.WordPart{part}})
		switch part := part.(type) {
		case *syntax.Lit:
			if !strings.HasPrefix(part.Value, "~") {
				value.Text = part.Value
			}
		case *syntax.SglQuoted, *syntax.DblQuoted:
			value = retext(value, pattern.QuoteMeta(value.Text, 0))
		case *syntax.ExtGlob:
			value.Unknown = true
		}
		b.add(value)
	}
	return b.word()
}

// compile returns nil for a pattern that can't be known.
func (w *walker) compile(glob word, before, after string) *regexp.Regexp {
	if !exact(glob) || len(glob.Text) > maxMatched/8 || !w.spend(4+len(glob.Text), 0) {
		return nil
	}
	expression, err := pattern.Regexp(glob.Text, 0)
	if err != nil {
		return nil
	}
	match, _ := regexp.Compile(before + "(?s:" + expression + ")" + after)
	return match
}
