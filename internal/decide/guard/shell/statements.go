package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// list follows statements in order, on every way that has not left them.
func (w *walker) list(states []state, stmts ...*syntax.Stmt) []state {
	for _, stmt := range stmts {
		var next []state
		for _, st := range states {
			if st.flow == running {
				next = append(next, w.statement(st, stmt)...)
			} else {
				next = append(next, st)
			}
		}
		if states = w.settle(next); w.spent {
			return nil
		}
	}
	return states
}

// condition is list for statements whose failure is expected.
func (w *walker) condition(states []state, stmts ...*syntax.Stmt) (good, bad, skipping []state) {
	defer w.scoped()()
	w.tested = true
	return split(w.list(states, stmts...))
}

func (w *walker) statement(st state, stmt *syntax.Stmt) []state {
	if !w.descend() {
		return nil
	}
	defer w.ascend()
	defer w.scoped()()
	w.source = w.statementText(stmt)
	w.tested = w.tested || stmt.Negated
	before := st
	sink := w.redirect(&st, stmt.Redirs)
	if sink.diverted {
		st.out, w.captured, w.piped = word{}, sink.path != "", false
		w.diverted = true
	}
	states := w.compound(st, stmt.Cmd)
	if sink.diverted {
		w.write(sink.path, output(states), sink.appends)
	}
	_, simple := stmt.Cmd.(*syntax.CallExpr)
	for i := range states {
		after := &states[i]
		if sink.diverted {
			after.out = before.out
		}
		if stmt.Negated {
			after.status = after.status.negated()
		}
		if after.errexit && after.status == failed && after.flow == running && !w.tested && simple {
			after.flow = exiting
		}
	}
	if stmt.Background {
		return leave(before, states)
	}
	return states
}

// statementText leaves out the separator, and the body of a heredoc.
func (w *walker) statementText(stmt *syntax.Stmt) string {
	end := stmt.Pos()
	if stmt.Cmd != nil {
		end = stmt.Cmd.End()
	}
	if n := len(stmt.Redirs); n > 0 && stmt.Redirs[n-1].Word.End().After(end) {
		end = stmt.Redirs[n-1].Word.End()
	}
	return w.between(stmt.Pos(), end)
}

func (w *walker) compound(st state, command syntax.Command) []state {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.call(st, c)
	case *syntax.BinaryCmd:
		if isPipe(c) {
			return w.pipeline(st, chain(c))
		}
		return w.andOr(st, chain(c))
	case *syntax.Block:
		return w.list([]state{st}, c.Stmts...)
	case *syntax.Subshell:
		return w.subshell(st, c.Stmts...)
	case *syntax.IfClause:
		return w.branches(st, c)
	case *syntax.CaseClause:
		return w.cases(st, c)
	case *syntax.WhileClause:
		return w.loop(st, c.Cond, c.Until, c.Do)
	case *syntax.ForClause:
		return w.forLoop(st, c)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.bind(&st, functionPrefix+c.Name.Value, variable{function: &function{c.Body, w.text, w.lenient}})
		}
	case *syntax.DeclClause:
		return []state{w.declare(st, c)}
	case *syntax.TestClause:
		result := w.testExpression(&st, c.X)
		return []state{st.with(result)}
	case *syntax.ArithmCmd:
		w.effects(&st, c.X)
	case *syntax.LetClause:
		for _, expression := range c.Exprs {
			w.effects(&st, expression)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.statement(st, c.Stmt)
		}
	case *syntax.CoprocClause:
		return w.subshell(st, c.Stmt)
	default:
		w.doubt(unresolved, "this kind of statement is not followed")
	}
	return []state{st.with(either)}
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain unwinds a && b || c, or a | b | c, so that length doesn't count as depth.
func chain(last *syntax.BinaryCmd) []*syntax.BinaryCmd {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		link, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(link) != isPipe(last) || left.Negated || len(left.Redirs) > 0 {
			slices.Reverse(links)
			return links
		}
		links = append(links, link)
	}
}

func (w *walker) andOr(st state, links []*syntax.BinaryCmd) []state {
	tested := w.tested
	w.tested = true
	states := w.statement(st, links[0].X)
	for i, link := range links {
		goOn, pass, skipping := split(states)
		if link.Op == syntax.OrStmt {
			goOn, pass = pass, goOn
		}
		w.tested = tested || i < len(links)-1
		states = w.settle(slices.Concat(w.list(goOn, link.Y), pass, skipping))
	}
	return states
}

func (w *walker) pipeline(st state, links []*syntax.BinaryCmd) []state {
	stage := links[0].X
	for _, link := range links {
		w.lastPiped = nil
		w.stdin = input{given: true, content: w.capture(st, stage)}
		if _, simple := stage.Cmd.(*syntax.CallExpr); simple {
			w.stdin.producer = w.lastPiped
		}
		stage = link.Y
	}
	return w.subshell(st, stage)
}

// subshell follows statements whose changes to the shell don't last.
func (w *walker) subshell(st state, stmts ...*syntax.Stmt) []state {
	inner := st
	if _, ok := st.vars.get(traps); ok {
		w.bind(&inner, traps, variable{absent: true})
	}
	return leave(st, w.finish(w.list([]state{inner}, stmts...)))
}

// leave returns to the outer state, with only the output of the inner ones.
func leave(outer state, inner []state) []state {
	outer.out = output(inner)
	return []state{outer.with(either)}
}

func output(states []state) (out word) {
	for _, st := range states {
		out = mergeOutput(out, st.out)
	}
	return out
}

// capture follows statements in a subshell, and returns what they would write.
func (w *walker) capture(st state, stmts ...*syntax.Stmt) word {
	defer w.scoped()()
	st.out, w.captured, w.piped = word{}, true, true
	return output(w.subshell(st, stmts...))
}

// finish follows the traps of a shell that ends.
func (w *walker) finish(states []state) []state {
	var ended []state
	for _, st := range resume(states, exiting) {
		set, _ := st.vars.get(traps)
		for _, action := range set.words {
			w.bind(&st, traps, variable{absent: true})
			st.out = output(w.finish(w.script(st, action)))
		}
		ended = append(ended, st)
	}
	return ended
}
