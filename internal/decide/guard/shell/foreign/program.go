// Package foreign finds what code in another language spells out: the commands
// that it starts, and the files that it deletes or opens. It runs nothing.
//
// Code is read from top to bottom, with no regard to branches or functions. Only
// strings, lists, paths and the variables that hold them have values.
package foreign

import (
	"iter"
	"strings"
)

// Hole stands, in any text of this package, for a part that can't be resolved.
const Hole = "\x00"

// Limits. What is past one has no known value.
const (
	maxDepth = 64
	maxText  = 1 << 14
	maxItems = 256
)

// A Language is one that a [Program] can be in.
type Language int

// The languages.
const (
	Python Language = iota + 1
	JavaScript
)

// A Kind says what an [Act]'s words are.
type Kind int

// The kinds. All but Argv have one word.
const (
	Script Kind = iota // for a shell
	Argv               // a command; a delete is given as the rm that does the same
	Read
	Write
	Append
)

// An Act is one thing that a program would do.
type Act struct {
	Kind  Kind
	Words []string
	Dirs  []string // the folders that it has entered, in turn
}

// A Program is code, and what it would find around it.
type Program struct {
	Language Language
	Code     string
	// Interpolated says that the shell would put unknown values into the code, so a $ may begin one.
	Interpolated bool
	Dir          string
	Getenv       func(name string) (string, bool)
	// Spend accounts for the size of the values that are made, and reports whether reading may go on.
	Spend func(bytes int) bool
}

// Acts gives what the program would do, in the order in which it is written.
func (p Program) Acts() iter.Seq[Act] {
	return func(yield func(Act) bool) {
		r := &reader{Program: p, yield: yield, variables: map[string]value{}}
		r.begin(p.Code)
		for r.at.kind != end && !r.stopped {
			r.statement()
		}
	}
}

// A value is a string or path, a list, an object, or else a dotted name. The zero value is unknown.
type value struct {
	text   string
	isText bool
	items  []value
	fields map[string]value
	name   string
	self   *value // what a method was taken from
}

func textValue(text string) value {
	if len(text) > maxText {
		return value{}
	}
	return value{text: text, isText: true}
}

func (v value) String() string {
	if v.isText {
		return v.text
	}
	return Hole
}

type reader struct {
	Program
	lexer     lexer
	at, ahead token

	variables map[string]value
	dirs      []string
	depth     int
	yield     func(Act) bool
	stopped   bool
}

func (r *reader) begin(code string) {
	r.lexer = lexer{language: r.Language, rest: code}
	r.at = r.lexer.next()
	r.ahead = r.lexer.next()
}

func (r *reader) advance() token {
	taken := r.at
	r.at, r.ahead = r.ahead, r.lexer.next()
	return taken
}

func (r *reader) accept(text string) bool {
	found := r.at.is(text)
	if found {
		r.advance()
	}
	return found
}

// statement takes at least one token, and gives the value of what it took.
func (r *reader) statement() value {
	switch {
	case r.at.is("import") && !r.ahead.is("("), r.Language == Python && r.at.is("from"):
		r.imports()
	case r.at.is("for"), r.at.is("def"), r.at.is("lambda"), r.at.is("function"), r.at.is("as"):
		r.forgetBound()
	case r.ahead.is("{") && (r.at.is("const") || r.at.is("let") || r.at.is("var")):
		r.destructure()
	case r.at.kind == name && r.ahead.is("="):
		variable := r.advance().text
		r.advance()
		r.variables[variable] = r.wholeExpression()
	case r.at.kind == name && (r.ahead.is("+=") || r.ahead.is("/=") || r.ahead.is("=>")):
		r.variables[r.advance().text] = value{}
	default:
		return r.expression()
	}
	return value{}
}

// wholeExpression has no value if an operator that is not known goes on from it.
func (r *reader) wholeExpression() value {
	v := r.expression()
	isTuple := r.Language == Python && r.at.is(",")
	if r.at.kind == end || r.at.isMarkAmong("\n;,)]}") && !isTuple {
		return v
	}
	return value{}
}

// forgetBound drops the values of the names that a loop or a function gives new ones.
func (r *reader) forgetBound() {
	r.advance()
	for r.at.kind == name && !r.at.is("in") && !r.at.is("of") || r.at.is(",") || r.at.is("(") {
		if t := r.advance(); t.kind == name {
			r.variables[t.text] = value{}
		}
	}
}

// imports reads an import of either language, for the names that it binds.
func (r *reader) imports() {
	var module string
	if r.accept("from") {
		module = r.dotted()
	}
	if !r.accept("import") {
		return
	}
	bound := map[string]string{} // to the member of the module, if it is one
	inBraces := false
	for r.at.kind == name && !r.at.is("from") || r.at.isMarkAmong("{}(,*") {
		if r.at.kind == mark && !r.at.is("*") {
			inBraces = r.at.is("{") || inBraces && !r.at.is("}")
			r.advance()
			continue
		}
		member := r.dotted()
		local := member
		if r.accept("as") {
			local = r.advance().text
		}
		if r.Language == JavaScript && !inBraces {
			member = ""
		}
		bound[local] = member
	}
	if r.Language == JavaScript && r.accept("from") {
		module = moduleName(r.advance().text)
	}
	for local, member := range bound {
		r.variables[local] = value{name: strings.Trim(module+"."+member, ".")}
	}
}

func (r *reader) dotted() string {
	path := r.advance().text
	for len(path) < maxItems && r.accept(".") {
		path += "." + r.advance().text
	}
	return path
}

// destructure reads `const { a, b: c } = module`.
func (r *reader) destructure() {
	r.advance()
	r.advance()
	if bound := r.boundMembers(); r.accept("}") && r.accept("=") {
		r.bindMembers(bound, r.expression())
	}
}

// boundMembers reads `a, b: c`, and gives each new name's member.
func (r *reader) boundMembers() map[string]string {
	bound := map[string]string{}
	for r.at.kind == name {
		member := r.advance().text
		local := member
		if r.accept(":") {
			local = r.advance().text
		}
		bound[local] = member
		r.accept(",")
	}
	return bound
}

func (r *reader) bindMembers(bound map[string]string, of value) {
	for local, member := range bound {
		r.variables[local] = r.member(of, member)
	}
}

// bindParameter reads the head of the function in `import("fs").then(fs => …)`, which is given the module.
func (r *reader) bindParameter(given value) {
	r.accept("async")
	r.accept("function")
	inParentheses := r.accept("(")
	switch {
	case inParentheses && r.accept("{"):
		r.bindMembers(r.boundMembers(), given)
		r.accept("}")
	case r.at.kind == name && (r.ahead.is("=>") || inParentheses && r.ahead.is(")")):
		r.variables[r.advance().text] = given
	}
	if inParentheses {
		r.list(")")
	}
	r.accept("=>")
}

func (r *reader) expression() value {
	if r.depth >= maxDepth {
		r.advance()
		return value{}
	}
	r.depth++
	defer func() { r.depth-- }()
	v := r.operand()
	for (r.at.is("+") || r.at.is("/")) && r.spend(v) {
		operator, right := r.advance(), r.operand()
		switch {
		case operator.is("/"):
			v = joinPaths(true, v, right)
		case v.items != nil && len(v.items) < maxItems:
			v = value{items: append(v.items[:len(v.items):len(v.items)], right.asItems()...)}
		default:
			v = textValue(v.String() + right.String())
		}
	}
	return v
}

func (v value) asItems() []value {
	if v.items == nil {
		return []value{{}}
	}
	return v.items
}

// operand reads a value with the members, calls and indices that follow it.
func (r *reader) operand() value {
	r.accept("await")
	v := r.primary()
	for r.spend(v) {
		switch {
		case r.at.is(".") && r.ahead.is("then") && r.Language == JavaScript:
			r.advance()
			r.advance()
			if r.accept("(") {
				r.bindParameter(v)
				r.list(")")
			}
			v = value{}
		case r.at.is(".") && r.ahead.kind == name:
			r.advance()
			v = r.member(v, r.advance().text)
		case r.accept("("):
			v = r.call(v, r.list(")"))
		case r.accept("["):
			index := r.list("]")
			if v.name == "os.environ" || v.name == "process.env" {
				v = r.inherited(index.item(0).String())
			} else {
				v = value{}
			}
		default:
			return v
		}
	}
	return value{}
}

func (r *reader) spend(v value) bool {
	const itemSize = 128
	r.stopped = r.stopped || !r.Spend(len(v.text)+itemSize*len(v.items))
	return !r.stopped
}

func (r *reader) primary() value {
	switch t := r.advance(); {
	case t.kind == quoted || t.kind == template:
		text := r.textOf(t)
		for len(text) <= maxText && (r.at.kind == quoted || r.at.kind == template) {
			text += r.textOf(r.advance())
		}
		return textValue(text)
	case t.kind == name:
		if v, bound := r.variables[t.text]; bound {
			return v
		}
		return value{name: t.text}
	case t.is("["):
		return r.list("]")
	case t.is("{"):
		return value{fields: r.list("}").fields}
	case t.is("("):
		inner := r.list(")")
		if len(inner.items) == 1 {
			return inner.items[0]
		}
		return inner
	}
	return value{}
}

func (v value) item(i int) value {
	if i < len(v.items) {
		return v.items[i]
	}
	return value{}
}

// list reads up to a closing bracket. An item of more than one expression has no value.
func (r *reader) list(closing string) value {
	list := value{items: []value{}}
	for r.skipLineEnds(); r.at.kind != end && !r.stopped && !r.accept(closing); r.skipLineEnds() {
		var key string
		if r.at.kind != mark && (closing == ")" && r.ahead.is("=") || closing == "}" && r.ahead.is(":")) {
			key = r.advance().text
			r.advance()
		}
		item := r.statement()
		for r.skipLineEnds(); r.at.kind != end && !r.stopped && !r.at.is(closing) && !r.accept(","); r.skipLineEnds() {
			r.statement()
			item = value{}
		}
		if key != "" && list.fields == nil {
			list.fields = map[string]value{}
		}
		if key != "" {
			list.fields[key] = item
		} else if len(list.items) < maxItems {
			list.items = append(list.items, item)
		}
	}
	return list
}

func (r *reader) skipLineEnds() {
	for r.at.is("\n") {
		r.advance()
	}
}

// textOf fills in a template's variables. Any other expression in it is a hole.
func (r *reader) textOf(t token) string {
	text := t.text
	if len(text) > maxText {
		return Hole
	}
	if t.kind == template {
		opening := "{"
		if r.Language == JavaScript {
			opening = "${"
		}
		pieces := strings.Split(text, opening)
		text = pieces[0]
		for _, piece := range pieces[1:] {
			expression, after, _ := strings.Cut(piece, "}")
			filled := r.variables[expression]
			if variable, ok := strings.CutPrefix(expression, "process.env."); ok {
				filled = r.inherited(variable)
			}
			if text += filled.String() + after; len(text) > maxText {
				return Hole
			}
		}
	}
	if before, _, found := strings.Cut(text, "$"); found && r.Interpolated {
		return before + Hole
	}
	return text
}
