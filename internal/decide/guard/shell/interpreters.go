package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/own"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/foreign"
)

func isShell(name string) bool {
	return options.Among(name, "sh bash zsh dash ash ksh mksh rbash fish")
}

// shell follows sh and its kin, given a command, a file or stdin.
func (w *walker) shell(st state, args []word) state {
	line := options.Of("sh").Parse(args)
	args = slices.Concat(line.Unresolved, line.Operands) // a computed option is reported as a computed script is
	errexit := exitsOnError(line, false)
	_, hasCommand := line.Last("c") // +c is -c too
	switch {
	case line.Has("n", "version", "help"):
		return st
	case hasCommand && len(args) > 0:
		return w.childWith(st, errexit, args[1:], func(inner state) []state { return w.script(inner, args[0]) })
	case line.Has("s") || len(args) == 0:
		return w.childWith(st, errexit, append(options.Literals("sh"), args...), w.scriptOnStdin)
	}
	return w.childWith(st, errexit, args, func(inner state) []state { return w.scriptFile(inner, args[0]) })
}

// interpreter follows a shell. Of other languages it asks where the code comes
// from, and of Python and JavaScript what the call's own code spells out.
func (w *walker) interpreter(st state, name string, args []word) (state, bool) {
	language := strings.TrimRight(name, "0123456789.")
	var inline []string
	var readable foreign.Language
	switch {
	case isShell(name):
		w.zsh = name == "zsh"
		return w.shell(st, args), true
	case options.Among(name, "pwsh pwsh.exe powershell powershell.exe"):
		if script, ok := powerShellCommand(args); ok {
			return w.powerShell(st, script), true
		}
		return st, false
	case language == "python" || language == "pypy":
		readable, inline = foreign.Python, []string{"c"}
	case options.Among(language, "node nodejs bun"):
		language, readable, inline = "node", foreign.JavaScript, []string{"eval", "print"}
	case options.Among(language, "perl ruby lua"):
		inline = []string{"e", "E"}
	case name == "deno":
		if w.denoRunsDownload(args) {
			w.show(st, guard.Command{RunsDownload: true})
		}
		return st, false
	case language == "php":
		inline = []string{"r"}
	default:
		return st, false
	}
	line := options.Of(language).Leading().Parse(args)
	if module, ok := line.Value("m"); ok { // only Python's is listed
		return w.program(st, append([]word{packagedProgram(module)}, line.Operands...)), true
	}
	if readable == foreign.Python && !line.Has("c") && len(line.Operands) > 0 && filepath.Base(line.Operands[0].Text) == "setup.py" {
		w.show(st, guard.Command{Name: "setup.py", Args: line.Operands[1:]}) // a tool in its own right
	}
	code, given := line.Value(inline...)
	if language == "node" && !given && len(line.Operands) > 0 {
		if program := programOfScript(line.Operands[0].Text); program != "" {
			return w.program(st, append(options.Literals(program), line.Operands[1:]...)), true
		}
	}
	switch {
	case given || line.Has("version"):
	case len(line.Operands) == 0 || isStdin(line.Operands[0].Text):
		code = w.read(w.stdin)
	default:
		code = w.written[w.locate(st, line.Operands[0])].content
	}
	if code.Downloaded && opaque(code) {
		w.show(st, guard.Command{RunsDownload: true})
	} else if readable != 0 {
		w.inlineCode(st, readable, code)
	}
	return st, false
}

// programOfScript names the command that npm installs for a script, if its path tells.
func programOfScript(script string) string {
	switch script = "/" + filepath.Clean(script); {
	case strings.HasSuffix(filepath.Dir(script), "/node_modules/.bin"):
		return filepath.Base(script)
	case filepath.Base(script) == own.Program, strings.HasSuffix(script, "/"+own.Program+"/dist/launcher.js"):
		return own.Program
	}
	return ""
}

func (w *walker) denoRunsDownload(args []word) bool {
	spec := options.Of("deno").Leading()
	operands := spec.Parse(args).Operands
	if options.FirstAmong(operands, "run serve install") {
		operands = spec.Parse(operands[1:]).Operands
	}
	if len(operands) == 0 {
		return false
	}
	module := operands[0].Text
	return strings.HasPrefix(module, "https://") || strings.HasPrefix(module, "http://") || isStdin(module) && w.read(w.stdin).Downloaded
}
