package shell

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// lenientSteps is the most work that one script from disk gets.
const lenientSteps = 20_000

// script follows text in the shell at hand.
func (w *walker) script(st state, text word) []state {
	if !w.descend() {
		return nil
	}
	defer w.ascend()
	defer w.scoped()()
	switch {
	case text.Downloaded && opaque(text):
		w.show(st, guard.Command{RunsDownload: true})
		return []state{st}
	case opaque(text) && isSetUpCode(text.Text):
		w.doubt(unseen, "a tool's set-up code would run unread")
		return []state{st}
	case opaque(text):
		w.doubt(unresolved, "the text that the shell would run is computed")
		w.lenient = true
	case text.Unknown:
		w.doubt(unseen, "a value that is not known is put into a script, and is taken to be a plain word")
	}
	w.text, w.holes = text.Text, w.holes || text.Unknown
	return w.list([]state{st}, w.parse(text.Text)...)
}

// isSetUpCode knows the substitutions that tools document for a shell to eval.
func isSetUpCode(substitution string) bool {
	inner := strings.TrimRight(strings.TrimLeft(clip(substitution), "$<(`"), ")`")
	words := strings.Fields(inner)
	if len(words) == 0 || inner == substitution || strings.ContainsAny(inner, ";|(`\n") || strings.Contains(inner, "&&") {
		return false
	}
	name := filepath.Base(strings.Trim(words[0], `"'`))
	if options.Among(name, "ssh-agent gpg-agent keychain dircolors lesspipe dbus-launch") {
		return true
	}
	const verbs = "init env hook activate export shellenv completion docker-env shell shell.bash shell.zsh shell.posix path"
	return len(words) > 1 && options.Among(words[1], verbs) &&
		options.Among(name, "pyenv rbenv nodenv goenv jenv direnv brew conda mamba micromamba mise rtx asdf fnm opam go luarocks poetry "+
			"starship zoxide minikube docker-machine kubectl helm gh npm pixi devbox")
}

// child follows text in a shell of its own. The first of args is its $0.
func (w *walker) child(st state, text word, args []word) state {
	return w.childWith(st, false, args, func(inner state) []state { return w.script(inner, text) })
}

func (w *walker) childWith(st state, errexit bool, args []word, follow func(state) []state) state {
	defer w.scoped()()
	w.tested, w.inLoop, w.returns, w.locals, w.aliases = false, false, false, nil, nil
	inner := w.environment(st)
	if inner.errexit = errexit; len(args) > 0 {
		w.bind(&inner, "0", scalar(args[0]))
		w.bind(&inner, positional, variable{words: args[1:]})
	}
	return leave(st, w.finish(follow(inner)))[0]
}

// leniently follows code from disk. A project's own scripts are full of what
// can't be resolved, so only definite findings count, and a script that takes
// too much work is left without ending the walk.
func (w *walker) leniently(st state, follow func() []state) []state {
	if w.lenient || w.spent {
		return follow()
	}
	defer w.scoped()()
	reserve := budget{steps: w.steps - min(w.steps/2, lenientSteps), bytes: w.bytes / 2}
	w.budget, w.lenient = budget{steps: w.steps - reserve.steps, bytes: w.bytes - reserve.bytes}, true
	states := follow()
	abandoned := w.spent
	w.budget = budget{steps: reserve.steps + max(w.steps, 0), bytes: reserve.bytes + max(w.bytes, 0)}
	if w.lenient = false; abandoned {
		w.doubt(unseen, "a script on disk takes too much work to follow to its end")
		return []state{st}
	}
	return states
}

// scriptFile follows the file that a shell is told to read.
func (w *walker) scriptFile(st state, name word) []state {
	path := w.locate(st, name)
	if isStdin(name.Text) {
		return w.scriptOnStdin(st)
	}
	w.bind(&st, "BASH_SOURCE", scalar(name))
	if f, written := w.written[path]; written && f.copyOf == "" {
		if opaque(f.content) && isSetUpCode(f.origin) {
			return w.script(st, unknown(f.origin))
		}
		return w.script(st, f.content)
	} else if written {
		path = f.copyOf
	}
	base, named := baseName(name)
	text, err := w.readDisk(path, maxScript)
	switch {
	case isSetUpFile(base):
		// These only set variables, on conditions that can't be decided here.
	case err == nil:
		defer w.scoped()()
		w.inRecipe = false
		return w.leniently(st, func() []state { return w.script(st, literal(text)) })
	case named || name.Glob && !name.Unknown || errors.Is(err, fs.ErrNotExist):
		w.doubt(unseen, "the script can't be read: "+clip(name.Text))
	default:
		w.doubt(unresolved, "the script's name is computed: "+clip(name.Text))
	}
	return []state{st}
}

func isSetUpFile(base string) bool {
	return options.Among(base, "nvm.sh conda.sh asdf.sh sdkman-init.sh emsdk_env.sh os-release")
}

func (w *walker) scriptOnStdin(st state) []state {
	defer w.scoped()()
	in := w.stdin
	w.stdin = input{}
	switch {
	case !in.given:
		return []state{st}
	case in.path != "" && !isStdin(in.path):
		return w.scriptFile(st, literal(in.path))
	case in.onDisk && len(in.content.Text) <= maxScript:
		return w.leniently(st, func() []state { return w.script(st, in.content) })
	}
	return w.script(st, in.content)
}

func (w *walker) sourceFile(st state, args []word) []state {
	if len(args) == 0 {
		return []state{st}
	}
	path := w.locate(st, args[0])
	base, _ := baseName(args[0])
	if _, written := w.written[path]; !written && !w.scan.Files.Exists(path) &&
		options.Among(base, "activate env .env .bashrc .zshrc .profile .bash_profile") {
		return []state{st}
	}
	defer w.scoped()()
	w.returns = true
	inner, changed := st, []string{"BASH_SOURCE"}
	if len(args) > 1 {
		changed = append(changed, positional)
		w.bind(&inner, positional, variable{words: args[1:]})
	}
	// What follows is judged even if the file seems always to exit.
	states := resume(w.scriptFile(inner, args[0]), returning)
	if good, bad, _ := split(states); len(good)+len(bad) == 0 {
		states = resume(states, exiting)
	}
	for i := range states {
		w.restore(&states[i], st, changed...)
	}
	return states
}

// executable follows a program that is named by its path and is a shell script.
func (w *walker) executable(st state, argv []word) (state, bool) {
	path := w.locate(st, argv[0])
	if path == "" || !strings.Contains(argv[0].Text, "/") {
		return st, false
	}
	f, written := w.written[path]
	head := f.content.Text
	if !written || f.copyOf != "" {
		if written {
			path = f.copyOf
		}
		head, _ = w.readDisk(path, 128)
	}
	if !isShellScript(head) && !f.content.Downloaded && (!f.content.Unknown || !strings.HasSuffix(path, ".sh")) {
		return st, false
	}
	after := w.childWith(st, false, argv, func(inner state) []state { return w.scriptFile(inner, argv[0]) })
	// A tool that is installed as a script is still that tool.
	return after, written || strings.HasSuffix(path, ".sh")
}

// isShellScript goes by the #! line. Text without one is run by the shell too.
func isShellScript(head string) bool {
	line, _, _ := strings.Cut(clip(head), "\n")
	interpreter, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return head != "" && !strings.ContainsRune(clip(head), 0)
	}
	for field := range strings.FieldsSeq(interpreter) {
		if isShell(filepath.Base(field)) {
			return true
		}
	}
	return false
}
