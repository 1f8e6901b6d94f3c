package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// remoteHome stands for the home folder on another machine.
const remoteHome = "/home/remote"

// lookup finds a variable. It says no for one that the call may inherit unseen.
func (w *walker) lookup(st state, name string) (variable, bool) {
	if value, ok := st.vars.get(name); ok {
		return value, true
	}
	switch name {
	case "PWD":
		return scalar(literal(st.dir)), st.dir != ""
	case "IFS":
		return scalar(literal(" \t\n")), true
	case "0":
		return scalar(literal("bash")), true
	case positional:
		return variable{}, true
	}
	return w.inherited(name)
}

func (w *walker) inherited(name string) (variable, bool) {
	var value string
	var ok bool
	switch {
	case w.remote:
		value, ok = remoteHome, name == "HOME"
	case name == "HOME" && w.scan.Home != "":
		value, ok = w.scan.Home, true
	case w.scan.Env != nil && syntax.ValidName(name):
		value, ok = w.scan.Env(name)
	}
	if !ok {
		return variable{}, false
	}
	return variable{words: options.Literals(value), exported: true}, true
}

// set assigns to a variable, which stays exported if it was.
func (w *walker) set(st *state, name string, value variable) {
	if name == "" {
		return
	}
	if _, met := w.owned[name]; !met {
		w.owned[name] = true
	}
	old, _ := w.lookup(*st, name)
	value.exported = value.exported || old.exported
	w.bind(st, name, value)
}

func (w *walker) forget(st *state, name string) {
	if syntax.ValidName(name) {
		w.set(st, name, variable{words: []word{unknown("$" + name)}, sparse: true})
	}
}

// export sets a variable from an argument of the form NAME=value.
func (w *walker) export(st *state, assignment word) bool {
	name, _, ok := strings.Cut(assignment.Text, "=")
	if ok = ok && syntax.ValidName(name); ok {
		w.set(st, name, variable{words: []word{options.From(assignment, len(name)+1)}, exported: true})
	}
	return ok
}

func (w *walker) assign(st *state, a *syntax.Assign, exported bool) {
	name := a.Name.Value
	old, seen := w.lookup(*st, name)
	if !seen && a.Append && a.Array == nil {
		old = scalar(unknown("$" + name))
	}
	value := variable{exported: exported, sparse: a.Append && old.sparse}
	switch {
	case a.Array != nil:
		if a.Append {
			value.words = slices.Clone(old.words)
		}
		for _, element := range a.Array.Elems {
			value.sparse = value.sparse || element.Index != nil
			w.effects(st, element.Index)
			if element.Value != nil {
				value.words = append(value.words, w.fields(st, element.Value)...)
			}
		}
	case a.Index != nil:
		w.effects(st, a.Index)
		value.words, value.sparse = append(slices.Clone(old.words), w.value(st, a.Value)), true
	case a.Append && len(old.words) > 0:
		value.words = slices.Clone(old.words)
		value.words[0] = concat(old.words[0], w.value(st, a.Value))
		w.spend(0, len(value.words[0].Text))
	default:
		value.words = []word{w.value(st, a.Value)}
	}
	w.spend(len(value.words)/16, 0)
	w.set(st, name, value)
}

// declare follows export, local, declare and their kin.
func (w *walker) declare(st state, decl *syntax.DeclClause) state {
	var flags string
	for _, a := range decl.Args {
		exported := decl.Variant.Value == "export" || strings.Contains(flags, "x")
		if a.Name == nil {
			for _, arg := range w.fields(&st, a.Value) {
				if strings.HasPrefix(arg.Text, "-") {
					flags += arg.Text
				} else {
					w.export(&st, arg)
				}
			}
			continue
		}
		name := a.Name.Value
		local := w.locals != nil && options.Among(decl.Variant.Value, "local declare typeset") && !strings.Contains(flags, "g")
		if local {
			*w.locals = append(*w.locals, name)
		}
		old, seen := w.lookup(st, name)
		switch {
		case !a.Naked:
			w.assign(&st, a, exported)
			// References, integers and folded case change what is assigned.
			if strings.ContainsAny(flags, "nilu") {
				w.forget(&st, name)
			}
		case local:
			w.set(&st, name, variable{})
		case exported && seen:
			old.exported = true
			w.set(&st, name, old)
		}
	}
	return st.with(succeeded)
}

// effects follows the substitutions and assignments in an expression whose own
// value is not needed.
func (w *walker) effects(st *state, expression syntax.Node) {
	if expression == nil || !w.descend() {
		return
	}
	defer w.ascend()
	changes := func(target syntax.ArithmExpr) {
		if name, ok := target.(*syntax.Word); ok {
			w.forget(st, name.Lit())
		}
	}
	switch x := expression.(type) {
	case *syntax.Word:
		if value := w.value(st, x); strings.Contains(value.Text, "=") {
			name, _, _ := strings.Cut(value.Text, "=") // let "n = n + 1"
			if _, bound := st.vars.get(strings.Trim(name, " +-*/")); bound {
				w.forget(st, strings.Trim(name, " +-*/"))
			}
		}
	case *syntax.BinaryArithm:
		w.effects(st, x.X)
		w.effects(st, x.Y)
		if op := x.Op.String(); strings.HasSuffix(op, "=") && !options.Among(op, "== != <= >=") {
			changes(x.X)
		}
	case *syntax.UnaryArithm:
		w.effects(st, x.X)
		if x.Op == syntax.Inc || x.Op == syntax.Dec {
			changes(x.X)
		}
	case *syntax.ParenArithm:
		w.effects(st, x.X)
	}
}

// number returns the value of an expression that is a plain integer.
func (w *walker) number(st *state, expression syntax.ArithmExpr) (int, bool) {
	switch x := expression.(type) {
	case *syntax.Word:
		n, err := strconv.Atoi(w.value(st, x).Text)
		return n, err == nil
	case *syntax.UnaryArithm:
		if operand, ok := x.X.(*syntax.Word); ok && x.Op == syntax.Minus {
			n, ok := w.number(st, operand)
			return -n, ok
		}
	}
	w.effects(st, expression)
	return 0, false
}

// environment is the state in which a child shell begins.
func (w *walker) environment(st state) state {
	table := st.vars.all()
	for name, value := range table {
		// A function may have been exported, and following one does no harm.
		if !value.exported && value.function == nil {
			delete(table, name)
		}
	}
	return state{dir: st.dir, vars: w.tabulate(table), out: st.out}
}
