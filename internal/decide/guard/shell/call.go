package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

type function struct {
	body    *syntax.Stmt
	text    string // the script that it was defined in
	lenient bool
}

func (w *walker) call(st state, call *syntax.CallExpr) []state {
	argv := w.fields(&st, call.Args...)
	before := st
	var temporary []string
	for _, a := range call.Assigns {
		if a.Name != nil {
			w.assign(&st, a, len(argv) > 0)
			temporary = append(temporary, a.Name.Value)
		}
	}
	if len(argv) == 0 {
		return []state{st.with(either)}
	}
	states := w.dispatch(st, argv)
	for i := range states {
		w.restore(&states[i], before, temporary...)
	}
	return states
}

// dispatch follows an alias, a function, a builtin or a program.
func (w *walker) dispatch(st state, argv []word) []state {
	name := argv[0].Text
	if alias, ok := st.vars.get(aliasPrefix + name); ok && len(alias.words) > 0 && !slices.Contains(w.aliases, name) {
		defer w.scoped()()
		w.aliases = append(slices.Clip(w.aliases), name)
		// Whether aliases are expanded depends on the shell, so both may happen.
		return append(w.script(st, concat(alias.words[0], literal(" "), quoted(argv[1:]))), w.dispatch(st, argv)...)
	}
	if defined, _ := st.vars.get(functionPrefix + name); defined.function != nil {
		return w.invoke(st, defined.function, argv[1:])
	}
	return w.builtin(st, argv)
}

func (w *walker) invoke(st state, f *function, args []word) []state {
	defer w.scoped()()
	locals := []string{positional}
	w.text, w.locals, w.returns, w.inLoop = f.text, &locals, true, false
	inner := st
	w.bind(&inner, positional, variable{words: args})
	follow := func() []state { return w.statement(inner, f.body) }
	var states []state
	if f.lenient {
		states = w.leniently(inner, follow)
	} else {
		states = follow()
	}
	slices.Sort(locals)
	locals = slices.Compact(locals)
	for i := range resume(states, returning) {
		w.restore(&states[i], st, locals...)
	}
	return states
}

// program follows a command that is not the shell's own.
func (w *walker) program(st state, argv []word) state {
	if len(argv) == 0 || !w.descend() {
		return st
	}
	defer w.ascend()
	defer w.scoped()()
	st.status = either
	if programs := w.candidates(st, argv[0]); len(programs) > 0 {
		for _, program := range programs {
			st.out = w.program(st, append([]word{program}, argv[1:]...)).out
		}
		return st
	}
	name, known := baseName(argv[0])
	if !known {
		switch tool, isTool := toolInVariable(st, argv[0]); {
		case isTool:
			w.doubt(unseen, clip(argv[0].Text)+" is not known, and is taken to be "+tool)
			return w.program(st, append(options.Literals(tool), argv[1:]...))
		case argv[0].Downloaded:
			w.show(st, guard.Command{RunsDownload: true})
		case namesScripts(argv[0]):
			w.doubt(unseen, "the scripts can't be read: "+clip(argv[0].Text))
		default:
			w.doubt(unresolved, "the program's name is computed: "+clip(argv[0].Text))
		}
		return w.emit(st, unknown(""))
	}
	args := argv[1:]
	w.show(st, guard.Command{Name: name, Args: args})
	w.parent = &guard.Command{Name: name, Args: args, Parent: w.parent, InRecipe: w.inRecipe}
	if after, ok := w.executable(st, argv); ok {
		return after
	}
	for _, follow := range []func(state, string, []word) (state, bool){w.interpreter, w.wrapped, w.elsewhere} {
		if after, ok := follow(st, name, args); ok {
			return after
		}
	}
	return w.utility(st, name, args)
}

func clip(text string) string { return text[:min(len(text), 200)] }

// emit adds to what the script has written to stdout.
func (w *walker) emit(st state, out word) state {
	if w.captured && w.spend(0, len(st.out.Text)+len(out.Text)) {
		// A gap is marked wherever there is text for it to hide in.
		for _, part := range []*word{&st.out, &out} {
			if part.Unknown && part.Text == "" && st.out.Text+out.Text != "" {
				part.Text = "${output}"
			}
		}
		st.out = concat(st.out, out)
	}
	return st
}

// show completes a command and hands it to the guards.
func (w *walker) show(st state, c guard.Command) {
	size := 0
	for _, arg := range c.Args {
		size += len(arg.Text)
	}
	if !w.spend(diskSteps+len(c.Args), size) {
		return
	}
	c.Source, c.Piped, c.Remote = w.source, w.piped, w.remote
	c.Parent, c.InRecipe = w.parent, w.inRecipe
	if c.Dir = st.dir; w.remote {
		c.Dir = ""
	}
	if w.stdin.given && c.Name != "" {
		content := w.read(w.stdin)
		c.Stdin = guard.Input{Given: true, Text: content.Text, Unknown: content.Unknown, Producer: w.stdin.producer}
	}
	c.Context = surroundings{w, st}
	if c.Piped && c.Name != "" {
		w.lastPiped = &guard.Command{Name: c.Name, Args: c.Args, Dir: c.Dir}
	}
	before := len(w.scan.Findings)
	w.visit(c)
	if w.lenient && !definite(c) {
		kept := slices.DeleteFunc(w.scan.Findings[before:], func(f protocol.Finding) bool {
			return f.Verdict != protocol.VerdictBlock && (w.scan.Insists == nil || !w.scan.Insists(c, f))
		})
		w.scan.Findings = w.scan.Findings[:before+len(kept)]
	}
}

func definite(c guard.Command) bool {
	return c.RunsDownload || c.Dir != "" && !c.Stdin.Unknown && !slices.ContainsFunc(c.Args, func(arg word) bool { return arg.Unknown })
}

// surroundings is the guard.Context of one command.
type surroundings struct {
	walker *walker
	state  state
}

func (s surroundings) Getenv(name string) (guard.Word, bool) {
	value, _ := s.walker.lookup(s.state, name)
	if !value.exported || len(value.words) == 0 {
		return word{}, false
	}
	return value.words[0], true
}

func (s surroundings) ReadFile(name guard.Word) (string, error) {
	w := s.walker
	path := w.locate(s.state, name)
	var content word
	if _, written := w.written[path]; written {
		content = w.content(path)
	} else if isStdin(path) {
		content = w.read(w.stdin)
	} else {
		return w.readDisk(path, maxScript)
	}
	if content.Unknown {
		return "", errNotKnown
	}
	return content.Text, nil
}

func (s surroundings) Shell(script guard.Word) {
	defer s.walker.scoped()()
	s.walker.stdin = input{}
	s.walker.child(s.state, script, nil)
}

func isStdin(path string) bool {
	return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0"
}

func (s surroundings) IsFolder(path string) bool { return s.walker.isFolder(path) }

func (s surroundings) Printed() bool { return !s.walker.captured && !s.walker.diverted }

func (s surroundings) Minded(path string) bool { return s.walker.minded[path] }

func (s surroundings) Spend(steps int) bool { return s.walker.spend(steps, 0) }
