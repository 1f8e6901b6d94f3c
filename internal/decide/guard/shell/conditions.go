package shell

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// Only tests of known strings are decided. That keeps a script's other
// subcommands, and the branch that guards against an empty variable, from
// being judged as if they ran.

func decided(holds bool) status {
	if holds {
		return succeeded
	}
	return failed
}

func or(a, b status) status {
	switch {
	case a == succeeded || b == succeeded:
		return succeeded
	case a == failed && b == failed:
		return failed
	}
	return either
}

func (w *walker) matches(subject, glob word) status {
	switch {
	case glob == literal("*"):
		return succeeded
	case !exact(subject) || subject.Assumed || glob.Assumed || len(subject.Text) > maxMatched:
		return either
	}
	if match := w.compile(glob, "^", "$"); match != nil {
		return decided(match.MatchString(subject.Text))
	}
	return either
}

// test decides the arguments of test or [.
func test(args []word) status {
	for _, arg := range args {
		if !exact(arg) || arg.Assumed {
			return either
		}
	}
	switch {
	case len(args) == 1:
		return decided(args[0].Text != "")
	case len(args) == 2 && args[0].Text == "-n":
		return test(args[1:])
	case len(args) == 2 && args[0].Text == "-z":
		return test(args[1:]).negated()
	case len(args) == 3 && args[0].Text != "!":
		return compare(args[0].Text, args[1].Text, args[2].Text)
	case len(args) > 1 && len(args) < 5 && args[0].Text == "!":
		return test(args[1:]).negated()
	}
	return either
}

// mind notes the files whose existence a test asks about.
func (w *walker) mind(st state, args []word) {
	for i := 1; i < len(args); i++ {
		if options.Among(args[i-1].Text, "-e -f -s -r") {
			w.minded[w.locate(st, args[i])] = true
		}
	}
}

func compare(left, op, right string) status {
	a, leftErr := strconv.Atoi(left)
	b, rightErr := strconv.Atoi(right)
	switch {
	case op == "=" || op == "==" || op == "!=":
		return decided((left == right) == (op != "!="))
	case leftErr != nil || rightErr != nil:
	case op == "-eq" || op == "-ne":
		return decided((a == b) == (op == "-eq"))
	case op == "-lt" || op == "-ge":
		return decided((a < b) == (op == "-lt"))
	case op == "-gt" || op == "-le":
		return decided((a > b) == (op == "-gt"))
	}
	return either
}

// testExpression decides what stands in [[ ]].
func (w *walker) testExpression(st *state, expression syntax.TestExpr) status {
	if !w.descend() {
		return either
	}
	defer w.ascend()
	switch x := expression.(type) {
	case *syntax.Word:
		return test([]word{w.value(st, x)})
	case *syntax.ParenTest:
		return w.testExpression(st, x.X)
	case *syntax.UnaryTest:
		if file, ok := x.X.(*syntax.Word); ok && options.Among(x.Op.String(), "-e -f -s -r") {
			w.minded[w.locate(*st, w.value(st, file))] = true
			return either
		}
		switch operand := w.testExpression(st, x.X); x.Op {
		case syntax.TsNot, syntax.TsEmpStr:
			return operand.negated()
		case syntax.TsNempStr:
			return operand
		}
	case *syntax.BinaryTest:
		left, leftIsWord := x.X.(*syntax.Word)
		right, rightIsWord := x.Y.(*syntax.Word)
		switch {
		case x.Op == syntax.OrTest:
			return or(w.testExpression(st, x.X), w.testExpression(st, x.Y))
		case x.Op == syntax.AndTest || !leftIsWord || !rightIsWord:
			return or(w.testExpression(st, x.X).negated(), w.testExpression(st, x.Y).negated()).negated()
		case x.Op == syntax.TsMatch || x.Op == syntax.TsMatchShort:
			return w.matches(w.value(st, left), w.pattern(st, right))
		case x.Op == syntax.TsNoMatch:
			return w.matches(w.value(st, left), w.pattern(st, right)).negated()
		}
		return test([]word{w.value(st, left), literal(x.Op.String()), w.value(st, right)})
	}
	return either
}
