package shell

import (
	"maps"
	"slices"
)

// maxStates is how many ways through a script are kept apart.
const maxStates = 8

// A state is the shell on one way through the script. It is a value: changing
// a copy leaves the other ways as they were.
type state struct {
	dir     string // empty when it is not known
	vars    *scope
	out     word // written so far, while the frame captures it
	status  status
	flow    flow
	errexit bool
}

type status uint8

const (
	either status = iota
	succeeded
	failed
)

func (s status) negated() status { return [...]status{either, failed, succeeded}[s] }

// A flow says whether statements are being skipped, and up to where.
type flow uint8

const (
	running flow = iota
	continuing
	breaking
	returning
	exiting
)

func (st state) with(s status) state {
	st.status = s
	return st
}

// A variable is a scalar or an array. Functions, aliases and the like are kept
// as variables too, under names that no script can spell, so that they follow
// branches and subshells alike.
type variable struct {
	words    []word // none when it is unset
	exported bool
	sparse   bool // its indices are not known
	absent   bool // as if never assigned
	function *function
}

const (
	positional     = "@"
	traps          = " traps"
	folderStack    = " folders"
	functionPrefix = " function "
	aliasPrefix    = " alias "
)

func scalar(value word) variable { return variable{words: []word{value}} }

// A scope is an immutable chain of assignments, which ends in a table.
type scope struct {
	name   string
	value  variable
	parent *scope
	length int
	table  map[string]variable
}

const maxChain = 64

func (s *scope) get(name string) (variable, bool) {
	for ; s != nil; s = s.parent {
		if s.table != nil {
			v, ok := s.table[name]
			return v, ok && !v.absent
		}
		if s.name == name {
			return s.value, !s.value.absent
		}
	}
	return variable{}, false
}

func (s *scope) all() map[string]variable {
	switch {
	case s == nil:
		return map[string]variable{}
	case s.table != nil:
		return maps.Clone(s.table)
	}
	table := s.parent.all()
	if table[s.name] = s.value; s.value.absent {
		delete(table, s.name)
	}
	return table
}

func (w *walker) tabulate(table map[string]variable) *scope {
	w.spend(len(table)/16, 0)
	return &scope{table: table}
}

func (w *walker) bind(st *state, name string, value variable) {
	next := &scope{name: name, value: value, parent: st.vars}
	if st.vars != nil {
		next.length = st.vars.length + 1
	}
	if st.vars = next; next.length > maxChain {
		st.vars = w.tabulate(next.all())
	}
}

// restore gives names the values that they had in an earlier state.
func (w *walker) restore(st *state, earlier state, names ...string) {
	for _, name := range names {
		value, ok := earlier.vars.get(name)
		value.absent = !ok
		w.bind(st, name, value)
	}
}

// settle drops the states that repeat others, and joins the rest if need be.
func (w *walker) settle(states []state) []state {
	for _, alike := range []func(a, b state) bool{
		func(a, b state) bool { return a.with(either) == b.with(either) },
		func(a, b state) bool { return a.flow == b.flow && a.dir == b.dir && a.status == b.status },
		func(a, b state) bool { return a.flow == b.flow },
	} {
		if len(states) < 2 {
			break
		}
		var kept []state
		for _, st := range states {
			if i := slices.IndexFunc(kept, func(other state) bool { return alike(st, other) }); i >= 0 {
				kept[i] = w.merge(kept[i], st)
			} else {
				kept = append(kept, st)
			}
		}
		if states = kept; len(states) <= maxStates {
			break
		}
	}
	return states
}

// merge returns a state that holds only what a and b agree on.
func (w *walker) merge(a, b state) state {
	if a.dir != b.dir {
		a.dir = ""
	}
	if a.status != b.status {
		a.status = either
	}
	a.out = mergeOutput(a.out, b.out)
	a.errexit = a.errexit && b.errexit
	if a.vars == b.vars || w.spent {
		return a
	}
	ours, theirs := a.vars.all(), b.vars.all()
	for name := range theirs {
		if _, ok := ours[name]; !ok {
			ours[name] = variable{absent: true}
		}
	}
	for name, value := range ours {
		ours[name] = mergeVariable(name, value, theirs[name])
	}
	a.vars = w.tabulate(ours)
	return a
}

func mergeVariable(name string, a, b variable) variable {
	switch {
	case a.absent && name[0] == ' ':
		return b
	case !a.absent && slices.Equal(a.words, b.words):
		return a
	case name == traps:
		fresh := slices.DeleteFunc(slices.Clone(b.words), func(w word) bool { return slices.Contains(a.words, w) })
		return variable{words: slices.Concat(a.words, fresh)}
	}
	value := unknown("$" + name)
	value.Downloaded = slices.ContainsFunc(slices.Concat(a.words, b.words), func(w word) bool { return w.Downloaded })
	return variable{words: []word{value}, exported: a.exported || b.exported, sparse: true}
}

func mergeOutput(a, b word) word {
	switch {
	case a == b || b == word{}:
		// A way that writes nothing is one that failed: $(cd x && pwd).
		return a
	case a == word{}:
		return b
	}
	if merged, ok := eitherProgram(a, b); ok {
		return merged
	}
	if len(b.Text) > len(a.Text) {
		a, b = b, a
	}
	return word{Text: a.Text, Unknown: true, Downloaded: a.Downloaded || b.Downloaded}
}

// split parts states by how their last command ended. One that may have gone
// either way is in both parts, and one that is skipping statements in neither.
func split(states []state) (good, bad, skipping []state) {
	for _, st := range states {
		if st.flow != running {
			skipping = append(skipping, st)
			continue
		}
		if st.status != failed {
			good = append(good, st.with(succeeded))
		}
		if st.status != succeeded {
			bad = append(bad, st.with(failed))
		}
	}
	return good, bad, skipping
}

// resume ends the skipping that goes no further than limit.
func resume(states []state, limit flow) []state {
	for i := range states {
		if states[i].flow <= limit {
			states[i].flow = running
		}
	}
	return states
}
