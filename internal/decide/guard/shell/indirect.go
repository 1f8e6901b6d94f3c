package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/foreign"
)

// indirectly follows what a recipe, a package script or inline code would run. As in a
// script on disk only definite findings count, and each names the command that leads to it.
func (w *walker) indirectly(st state, follow func()) state {
	defer w.scoped()()
	before, outermost := len(w.scan.Findings), !w.lenient
	through := ", through " + text.Line(clip(w.source), 60)
	w.stdin, w.inRecipe = input{}, true
	w.leniently(st, func() []state {
		follow()
		return nil
	})
	if outermost {
		found := slices.Clone(w.scan.Findings[before:])
		w.scan.Findings = w.scan.Findings[:before]
		for _, finding := range found {
			targets := w.scan.Targets[finding]
			finding.Message += through
			w.scan.Add(finding, targets)
		}
	}
	return w.emit(st, unknown(""))
}

// withHoles makes a word of text from another language.
func withHoles(text string) word {
	var b builder
	for i, known := range strings.Split(text, foreign.Hole) {
		if i > 0 {
			b.add(unknown("${unresolved}"))
		}
		b.add(literal(known))
	}
	return b.word()
}

// holed is the reverse of withHoles, for a value that another language takes from the shell.
func holed(value word) string {
	if value.Unknown {
		return value.Text[:min(value.Known, len(value.Text))] + foreign.Hole
	}
	return value.Text
}

// getenv finds a variable as a program would inherit it.
func (w *walker) getenv(st state, name string) (string, bool) {
	value, ok := surroundings{w, st}.Getenv(name)
	return holed(value), ok
}

// inlineCode follows the commands that Python or JavaScript spells out, and what it does to files.
func (w *walker) inlineCode(st state, language foreign.Language, code word) {
	if code.Text == "" {
		return
	}
	w.indirectly(st, func() {
		if !w.spend(0, len(code.Text)) {
			return
		}
		program := foreign.Program{
			Language: language, Code: code.Text, Interpolated: code.Unknown, Dir: st.dir,
			Getenv: func(name string) (string, bool) { return w.getenv(st, name) },
			Spend:  func(bytes int) bool { return w.spend(0, bytes) },
		}
		for act := range program.Acts() {
			if !w.spend(1+len(act.Dirs), 0) {
				return
			}
			w.act(st, act)
		}
	})
}

func (w *walker) act(st state, act foreign.Act) {
	for _, dir := range act.Dirs {
		st = w.enter(st, withHoles(dir))
	}
	words := make([]word, len(act.Words))
	for i, text := range act.Words {
		words[i] = withHoles(text)
	}
	w.source = clip(join(words, " ").Text)
	switch act.Kind {
	case foreign.Script:
		w.child(st, words[0], nil)
	case foreign.Argv:
		w.program(st, words)
	case foreign.Read, foreign.Write, foreign.Append:
		w.showFile(st, words[0], act.Kind)
	}
}

// powerShell follows a script of PowerShell's, as the Bash that comes closest.
func (w *walker) powerShell(st state, script word) state {
	defer w.scoped()()
	w.stdin, w.zsh, w.inRecipe = input{}, false, true
	if w.spend(0, len(script.Text)) {
		w.leniently(st, func() []state { return []state{w.child(st, withHoles(foreign.PowerShell(script.Text)), nil)} })
	}
	return w.emit(st, unknown(""))
}

// powerShellCommand finds what follows -Command, which may be cut short and in any case.
func powerShellCommand(args []word) (word, bool) {
	const option = "-Command"
	for i, arg := range args {
		if len(arg.Text) > 1 && strings.EqualFold(arg.Text, option[:min(len(arg.Text), len(option))]) {
			return join(args[i+1:], " "), true
		}
	}
	return word{}, false
}

func (w *walker) showFile(st state, path word, use foreign.Kind) {
	opened := guard.Redirect{Path: path, Write: use != foreign.Read, Append: use == foreign.Append}
	w.show(st, guard.Command{Redirects: []guard.Redirect{opened}})
}
