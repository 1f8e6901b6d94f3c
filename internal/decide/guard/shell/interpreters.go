package shell

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/options"
)

func isShell(name string) bool {
	return options.Among(name, "sh bash zsh dash ash ksh mksh rbash fish")
}

// shell follows sh and its kin, given a command, a file or stdin.
func (w *walker) shell(st state, args []word) state {
	var flags string
	for len(args) > 0 && exact(args[0]) && (strings.HasPrefix(args[0].Text, "-") || strings.HasPrefix(args[0].Text, "+")) {
		flag := args[0].Text
		if args = args[1:]; flag == "--" || flag == "-" {
			break
		}
		values := 0
		switch {
		case flag == "--version" || flag == "--help":
			return st
		case flag == "--rcfile" || flag == "--init-file":
			values = 1
		case !strings.HasPrefix(flag, "--"):
			if values = strings.Count(strings.ToLower(flag), "o"); flag[0] == '-' && len(flags) < maxMatched {
				flags += flag
			}
		}
		args = args[min(values, len(args)):]
	}
	errexit := strings.Contains(flags, "e")
	switch {
	case strings.Contains(flags, "n"):
		return st
	case strings.Contains(flags, "c") && len(args) > 0:
		return w.childWith(st, errexit, args[1:], func(inner state) []state { return w.script(inner, args[0]) })
	case strings.Contains(flags, "s") || len(args) == 0:
		return w.childWith(st, errexit, append(literals("sh"), args...), w.scriptOnStdin)
	}
	return w.childWith(st, errexit, args, func(inner state) []state { return w.scriptFile(inner, args[0]) })
}

// interpreter follows a shell. Of other languages it only asks where the code
// comes from.
func (w *walker) interpreter(st state, name string, args []word) (state, bool) {
	var inline, valued string
	switch language := strings.TrimRight(name, "0123456789."); {
	case isShell(name):
		return w.shell(st, args), true
	case language == "python" || language == "pypy":
		inline, valued = "-c", "-c -W -X"
		if line := options.Leading(args, valued); line.Has("-m") {
			return w.program(st, pythonModule(args)), true
		}
	case options.Among(language, "node nodejs bun"):
		inline, valued = "-e --eval -p --print", "-e --eval -p --print -r --require"
	case options.Among(language, "perl ruby lua"):
		inline, valued = "-e -E", "-e -E -I -M -r"
	case name == "deno":
		if w.denoRunsDownload(args) {
			w.show(st, guard.Command{RunsDownload: true})
		}
		return st, false
	case language == "php":
		inline, valued = "-r", "-r -d"
	default:
		return st, false
	}
	line := options.Leading(args, valued)
	code, given := line.Value(inline)
	switch {
	case given || line.Has("--version -V -v"):
	case len(line.Operands) == 0 || isStdin(line.Operands[0].Text):
		code = w.read(w.stdin)
	default:
		code = w.written[w.locate(st, line.Operands[0])].content
	}
	if code.Downloaded && opaque(code) {
		w.show(st, guard.Command{RunsDownload: true})
	}
	return st, false
}

// pythonModule returns the command that python -m stands for.
func pythonModule(args []word) []word {
	for i, arg := range args {
		if flags, module, ok := strings.Cut(arg.Text, "m"); ok && strings.HasPrefix(flags, "-") && !strings.HasPrefix(flags, "--") {
			if module == "" {
				return args[i+1:]
			}
			return append([]word{options.From(arg, len(flags)+1)}, args[i+1:]...)
		}
	}
	return nil
}

func (w *walker) denoRunsDownload(args []word) bool {
	const valued = "-c --config --import-map --cert --location --seed -n --name --root -L --log-level"
	operands := options.Leading(args, valued).Operands
	if len(operands) > 0 && options.Among(operands[0].Text, "run serve install") {
		operands = options.Leading(operands[1:], valued).Operands
	}
	if len(operands) == 0 {
		return false
	}
	module := operands[0].Text
	return strings.HasPrefix(module, "https://") || strings.HasPrefix(module, "http://") || isStdin(module) && w.read(w.stdin).Downloaded
}
