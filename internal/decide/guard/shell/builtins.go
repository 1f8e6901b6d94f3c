package shell

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// builtin follows the commands that change the shell itself.
func (w *walker) builtin(st state, argv []word) []state {
	if len(argv) == 0 || !w.descend() {
		return []state{st}
	}
	defer w.ascend()
	name, args := argv[0].Text, argv[1:]
	st.status = either
	switch name {
	case "command", "builtin", "exec", "noglob":
		w.show(st, guard.Command{Name: name, Args: args})
		if line := options.Getopt("a= v V").Leading().Parse(args); !line.Has("v", "V") {
			return w.builtin(st, line.Operands)
		} else if len(line.Operands) > 0 {
			return w.lookForProgram(st, line.Operands[0])
		}
	case "which":
		if len(args) != 1 {
			return []state{w.program(st, argv)}
		}
		w.show(st, guard.Command{Name: name, Args: args})
		return w.lookForProgram(st, args[0])
	case "eval":
		w.show(st, guard.Command{Name: name, Args: args})
		return w.script(st, join(withoutDashes(args), " "))
	case "source", ".":
		w.show(st, guard.Command{Name: name, Args: args})
		return w.sourceFile(st, withoutDashes(args))
	case "cd", "pushd", "popd":
		return w.changeFolder(st, name, options.Getopt("P").Leading().Parse(args))
	case "exit":
		st.flow = exiting
	case "return":
		if w.returns {
			st.flow = returning
		}
		if len(args) == 1 && exact(args[0]) {
			st.status = decided(args[0].Text == "0")
		}
	case "break":
		if w.inLoop {
			st.flow = breaking
		}
	case "continue":
		if w.inLoop {
			st.flow = continuing
		}
	case "[":
		w.mind(st, args)
		st.status = test(args[:max(len(args)-1, 0)])
	case "test":
		w.mind(st, args)
		st.status = test(args)
	default:
		if !w.changeVariables(&st, name, args) {
			st = w.program(st, argv)
		}
	}
	return []state{st}
}

// IsUnshown reports whether a builtin is followed without being put to the guards, so that no rule can match it.
func IsUnshown(name string) bool {
	return options.Among(name, "cd pushd popd exit set unset export read alias trap")
}

func withoutDashes(args []word) []word {
	if len(args) > 0 && args[0].Text == "--" {
		return args[1:]
	}
	return args
}

func (w *walker) changeVariables(st *state, name string, args []word) bool {
	switch name {
	case "set":
		w.setOptions(st, args)
	case "shift":
		w.shift(st, args)
	case "unset":
		line := options.Getopt("f").Leading().Parse(args)
		for _, operand := range line.Operands {
			if array, _, element := strings.Cut(operand.Text, "["); element {
				w.forget(st, array)
			} else if line.Has("f") {
				w.bind(st, functionPrefix+operand.Text, variable{absent: true})
			} else {
				w.set(st, operand.Text, variable{})
			}
		}
	case "export":
		for _, arg := range args {
			w.export(st, arg)
		}
	case "read", "mapfile", "readarray":
		w.readInto(st, name, options.Getopt("a= d= i= n= N= p= t= u=").Leading().Parse(args))
	case "getopts":
		for _, changed := range append(options.Literals("OPTARG", "OPTIND"), args[min(1, len(args)):min(2, len(args))]...) {
			w.forget(st, changed.Text)
		}
	case "printf":
		if len(args) < 2 || args[0].Text != "-v" {
			return false
		}
		w.set(st, args[1].Text, scalar(w.printf(args[2:])))
	case "alias":
		for _, arg := range args {
			if alias, _, ok := strings.Cut(arg.Text, "="); ok {
				w.bind(st, aliasPrefix+alias, scalar(options.From(arg, len(alias)+1)))
			}
		}
	case "trap":
		// An action is followed even if it is later taken back: it may fire before.
		set, _ := st.vars.get(traps)
		if args = withoutDashes(args); len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") && w.spend(len(set.words), 0) && !slices.Contains(set.words, args[0]) {
			w.bind(st, traps, variable{words: append(slices.Clip(set.words), args[0])})
		}
	default:
		return false
	}
	return true
}

func (w *walker) setOptions(st *state, args []word) {
	line := options.Of("set").Parse(args)
	st.errexit = exitsOnError(line, st.errexit)
	if line.Dashes >= 0 || len(line.Operands) > 0 {
		w.bind(st, positional, variable{words: line.Operands})
	}
}

// exitsOnError says whether set -e holds after a shell's options.
func exitsOnError(line options.Line, holds bool) bool {
	for _, option := range line.Options {
		if option.Name == "e" || option.Name == "o" && option.Value.Text == "errexit" {
			holds = !option.Negated
		}
	}
	return holds
}

func (w *walker) shift(st *state, args []word) {
	current, _ := st.vars.get(positional)
	n := 1
	if len(args) > 0 {
		var err error
		if n, err = strconv.Atoi(args[0].Text); err != nil || n < 0 {
			current, n = variable{words: []word{unknown("$@")}, sparse: true}, 0
		}
	}
	if !current.sparse && n <= len(current.words) {
		current.words = current.words[n:]
	}
	w.bind(st, positional, current)
}

// readInto knows what is read only when it is the paths that find gives.
func (w *walker) readInto(st *state, builtin string, line options.Line) {
	names := append(line.Values("a"), line.Operands...)
	if len(names) == 0 {
		names = options.Literals("REPLY", "MAPFILE")
	}
	in := chomp(w.read(w.stdin))
	for _, name := range names {
		value := unknown("$" + name.Text)
		if value.Downloaded = in.Downloaded; in.Found && len(names) == 1 {
			value = in
		} else if len(names) == 1 {
			value.Listing = in.Listing
		}
		w.set(st, name.Text, variable{words: []word{value}, sparse: builtin != "read" || line.Has("a")})
	}
}

// changeFolder has two outcomes, unless the folder is known to be there.
func (w *walker) changeFolder(st state, builtin string, line options.Line) []state {
	stayed := st.with(failed)
	here := word{Text: st.dir, Unknown: st.dir == ""}
	first := func(name string) word {
		if value, _ := w.lookup(st, name); len(value.words) > 0 {
			return value.words[0]
		}
		return unknown("")
	}
	var target word
	switch stack, _ := st.vars.get(folderStack); {
	case builtin == "popd" && len(stack.words) == 0:
		return []state{stayed}
	case builtin == "popd":
		target = stack.words[0]
		w.bind(&st, folderStack, variable{words: stack.words[1:]})
	case len(line.Operands) == 0 && builtin == "cd":
		target = first("HOME")
	case len(line.Operands) == 0:
		target = unknown("")
	case line.Operands[0].Text == "-":
		target = first("OLDPWD")
	default:
		target = line.Operands[0]
	}
	if stack, _ := st.vars.get(folderStack); builtin == "pushd" && w.spend(len(stack.words)/16, 0) {
		w.bind(&st, folderStack, variable{words: append([]word{here}, stack.words...)})
	}
	w.bind(&st, "OLDPWD", scalar(here))
	st = w.enter(st, target).with(succeeded)
	if line.Has("P") && st.dir != "" {
		st.dir, _ = w.scan.Files.Resolve(st.dir)
	}
	if target.Glob || st.dir != "" && w.isFolder(st.dir) {
		return []state{st}
	}
	return []state{st, stayed}
}

// enter moves to a folder. A pattern stands for its first match.
func (w *walker) enter(st state, folder word) state {
	if folder == (word{}) {
		return st
	}
	st.dir = w.locate(st, word{Text: folder.Text, Unknown: folder.Unknown})
	if folder.Glob && !folder.Found && !hasWildcard(filepath.Dir(st.dir)) && w.spend(25*diskSteps, 0) {
		parent, pattern := filepath.Split(st.dir)
		matches, _ := fs.Glob(w.scan.Files.Below(parent), pattern)
		visible := func(name string) bool { return name[0] != '.' && w.isFolder(parent+name) }
		if i := slices.IndexFunc(matches, visible); i >= 0 {
			st.dir = parent + matches[i]
		}
	}
	return st
}
