package shell

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is where a part of a word stands.
type quoting uint8

const (
	bare     quoting = iota
	inQuotes         // double quotes
	inHeredoc
)

// An expansion turns the parts of a word into fields.
type expansion struct {
	*walker
	st     *state
	splits bool // false in an assignment and the like, which make one word
	nested bool // in ${x:-…}, where even written blanks split

	done    []word
	current builder
	open    bool // current is a field, even if empty
	bracket bool // current has an unquoted [
}

// fields expands words as a command's arguments.
func (w *walker) fields(st *state, words ...*syntax.Word) []word {
	e := expansion{walker: w, st: st, splits: true}
	for _, written := range words {
		for _, parts := range w.braces(written) {
			if !w.spend(1, 0) {
				return nil
			}
			if name := soleVariable(parts); w.owned[name] {
				// The script sets it on another way through, so here it is unset.
				if _, seen := w.lookup(*st, name); !seen {
					_, e.open = parts[0].(*syntax.DblQuoted)
					parts = nil
				}
			}
			e.parts(parts, bare)
			e.cut()
		}
	}
	return e.done
}

func soleVariable(parts []syntax.WordPart) string {
	if len(parts) != 1 {
		return ""
	}
	switch part := parts[0].(type) {
	case *syntax.DblQuoted:
		return soleVariable(part.Parts)
	case *syntax.ParamExp:
		if part.Param != nil && part.Exp == nil && part.Repl == nil && part.Slice == nil && !part.Length && !part.Excl {
			return part.Param.Value
		}
	}
	return ""
}

// value expands a word that is neither split nor matched against files.
func (w *walker) value(st *state, written *syntax.Word) word { return w.valueIn(st, written, bare) }

func (w *walker) valueIn(st *state, written *syntax.Word, q quoting) word {
	if written == nil {
		return word{}
	}
	e := expansion{walker: w, st: st}
	e.parts(written.Parts, q)
	return e.current.word()
}

func (e *expansion) add(part word) {
	if e.spend(0, len(part.Text)+8) {
		e.current.add(part)
		e.open = true
	}
}

// addBare adds unquoted text, in which wildcards are live.
func (e *expansion) addBare(part word) {
	e.bracket = e.bracket || strings.Contains(part.Text, "[")
	if e.splits && (strings.ContainsAny(part.Text, "*?") || e.bracket && strings.Contains(part.Text, "]")) {
		part.Glob = true
	}
	e.add(part)
}

func (e *expansion) cut() {
	if e.open && e.spend(1, 0) {
		e.done = append(e.done, e.current.word())
	}
	e.current, e.open, e.bracket = builder{}, false, false
}

// addResult adds what a variable or a substitution gave.
func (e *expansion) addResult(result word, q quoting) {
	if q != bare || !e.splits || result.Unknown || result.Found {
		e.add(result)
		return
	}
	separators := " \t\n"
	if ifs, _ := e.lookup(*e.st, "IFS"); len(ifs.words) > 0 && !ifs.words[0].Unknown {
		separators = ifs.words[0].Text
	}
	afterBlank := false
	for rest := result.Text; rest != "" && e.spend(0, len(separators)); {
		end := strings.IndexAny(rest, separators)
		if end < 0 {
			end = len(rest)
		}
		if end > 0 {
			e.addBare(retext(result, rest[:end]))
			rest, afterBlank = rest[end:], false
			continue
		}
		// Only a separator that isn't a blank ends an empty field.
		if strings.ContainsAny(rest[:1], " \t\n") {
			afterBlank = afterBlank || e.open
		} else {
			e.open, afterBlank = e.open || !afterBlank, false
		}
		e.cut()
		rest = rest[1:]
	}
}

func (e *expansion) parts(parts []syntax.WordPart, q quoting) {
	if !e.descend() {
		return
	}
	defer e.ascend()
	for i, part := range parts {
		if e.spent {
			return
		}
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && q == bare {
				text = e.tilde(text, len(parts) == 1)
			}
			e.unescape(text, q)
		case *syntax.SglQuoted:
			e.singleQuoted(part)
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				e.add(word{})
			}
			e.parts(part.Parts, inQuotes)
		case *syntax.ParamExp:
			e.parameter(part, q)
		case *syntax.CmdSubst:
			e.addResult(e.substitute(*e.st, part), q)
		case *syntax.ProcSubst:
			e.add(e.processFile(*e.st, part))
		case *syntax.ArithmExp:
			e.effects(e.st, part.X)
			e.add(unknown(e.spelling(part)))
		case *syntax.ExtGlob:
			// Wider than the pattern, which errs on the safe side.
			e.add(word{Text: "*", Glob: e.splits, Narrowed: part.Op != syntax.GlobExcept})
		case longSequence:
			e.add(unknown(part.Value))
		default:
			e.add(unknown(e.spelling(part)))
		}
	}
}

func (e *expansion) singleQuoted(part *syntax.SglQuoted) {
	hole := strings.IndexAny(part.Value, "$`")
	switch {
	case part.Dollar:
		text, _, _ := strings.Cut(decodeEscapes(part.Value), "\x00")
		e.add(literal(text))
	case e.holes && hole >= 0:
		e.add(word{Text: part.Value, Unknown: true, Known: hole})
	default:
		e.add(literal(part.Value))
	}
}

// tilde expands a ~ at the start of text or of an assignment's value, and
// returns the text that is left.
func (e *expansion) tilde(text string, whole bool) string {
	if name, value, ok := strings.Cut(text, "="); ok && e.splits && syntax.ValidName(name) && strings.HasPrefix(value, "~") {
		e.add(literal(name + "="))
		text = value
	}
	prefix, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(prefix, "~") || !slash && !whole {
		return text
	}
	folder := unknown(prefix)
	switch user := prefix[1:]; {
	case user == "" || user == "+" || user == "-":
		name := map[string]string{"": "HOME", "+": "PWD", "-": "OLDPWD"}[user]
		if value, _ := e.lookup(*e.st, name); len(value.words) > 0 {
			folder = value.words[0]
		}
	case !syntax.ValidName(strings.NewReplacer("-", "_", ".", "_").Replace(user)):
		return text
	case user == filepath.Base(e.scan.Home):
		folder = literal(e.scan.Home)
	case user == "root":
		folder = literal("/root")
	default:
		folder = literal("/home/" + user)
	}
	e.add(folder)
	return text[len(prefix):]
}

// unescape adds written text, without the backslashes that quote.
func (e *expansion) unescape(text string, q quoting) {
	for text != "" && !e.spent {
		plain, rest, escaped := strings.Cut(text, `\`)
		switch {
		case plain == "":
		case q != bare:
			e.add(literal(plain))
		case e.nested:
			e.addResult(literal(plain), bare)
		default:
			e.addBare(literal(plain))
		}
		switch text = rest; {
		case !escaped:
		case strings.HasPrefix(rest, "\n"):
			text = rest[1:]
		case rest != "" && (q == bare || strings.ContainsAny(rest[:1], "$`\\") || q == inQuotes && rest[0] == '"'):
			e.add(literal(rest[:1]))
			text = rest[1:]
		default:
			e.add(literal(`\`))
		}
	}
}

// substitute follows $(…) and returns what it would give.
func (w *walker) substitute(st state, subst *syntax.CmdSubst) word {
	var out word
	if s := subst.Stmts; len(s) == 1 && s[0].Cmd == nil && len(s[0].Redirs) == 1 && s[0].Redirs[0].Op == syntax.RdrIn {
		defer w.scoped()()
		w.redirect(&st, s[0].Redirs)
		out = w.read(w.stdin)
	} else {
		out = w.capture(st, subst.Stmts...)
	}
	if out = chomp(out); opaque(out) && out.Tail == 0 {
		return retext(out, w.spelling(subst))
	}
	return out
}
