package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxRounds is how many items of a for loop are followed with all their
// effects. Later ones each begin from the same state.
const maxRounds = 16

func (w *walker) branches(st state, clause *syntax.IfClause) []state {
	var done []state
	rest := []state{st}
	for ; clause != nil && len(rest) > 0; clause = clause.Else {
		if len(clause.Cond) == 0 {
			return append(done, w.list(rest, clause.Then...)...)
		}
		good, bad, skipping := w.condition(rest, clause.Cond...)
		done, rest = w.settle(slices.Concat(done, skipping, w.list(good, clause.Then...))), bad
	}
	for _, st := range rest {
		done = append(done, st.with(succeeded))
	}
	return done
}

func (w *walker) cases(st state, clause *syntax.CaseClause) []state {
	subject := w.value(&st, clause.Word)
	var done, falling []state
	for _, item := range clause.Items {
		match := failed
		for _, written := range item.Patterns {
			match = or(match, w.matches(subject, w.pattern(&st, written)))
		}
		if match != failed {
			falling = append(falling, st)
		}
		if falling = w.list(falling, item.Stmts...); item.Op != syntax.Break {
			continue
		}
		if done, falling = w.settle(append(done, falling...)), nil; match == succeeded {
			return done
		}
	}
	return append(append(done, falling...), st.with(succeeded))
}

// loop follows a body twice: as it is first entered, and then with all that the
// first round changed unknown, which stands for every later round.
func (w *walker) loop(st state, cond []*syntax.Stmt, until bool, body []*syntax.Stmt) []state {
	w.inLoop = true
	var done []state
	for range 2 {
		enter, stop, skipping := w.condition([]state{st.with(either)}, cond...)
		if until {
			enter, stop = stop, enter
		}
		done = slices.Concat(done, stop, skipping)
		later := st
		for _, after := range resume(w.list(enter, body...), continuing) {
			if done = append(done, after); after.flow == running {
				later = w.merge(later, after)
			}
		}
		if later.with(either) == st.with(either) {
			break
		}
		st = later
	}
	for i := range done {
		done[i].status = either
	}
	return resume(done, breaking)
}

func (w *walker) forLoop(st state, clause *syntax.ForClause) []state {
	iteration, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		if c, ok := clause.Loop.(*syntax.CStyleLoop); ok {
			w.effects(&st, c.Init)
			w.effects(&st, c.Cond)
			w.effects(&st, c.Post)
		}
		return w.loop(st, nil, false, clause.Do)
	}
	items := w.fields(&st, iteration.Items...)
	if !iteration.InPos.IsValid() {
		args, _ := st.vars.get(positional)
		items = args.words
	}
	w.inLoop = true
	states := []state{st}
	for round, item := range items {
		entering := slices.Clone(states)
		for i := range entering {
			w.set(&entering[i], iteration.Name.Value, scalar(item))
		}
		after := resume(w.list(entering, clause.Do...), continuing)
		if round < maxRounds || round == len(items)-1 {
			states = after
		}
	}
	// Items that are not known may be none, and then the body can't end the script.
	if good, bad, _ := split(resume(states, breaking)); len(good)+len(bad) == 0 && !slices.ContainsFunc(items, exact) {
		states = append(states, st)
	}
	return states
}
