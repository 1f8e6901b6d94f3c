package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/shell/options"
)

func (w *walker) nix(st state, name string, args []word) (state, bool) {
	after := func(spellings string) []word {
		if at := slices.IndexFunc(args, func(arg word) bool { return options.Among(arg.Text, spellings) }); at >= 0 {
			return args[at+1:]
		}
		return nil
	}
	if script := after("--run --command"); name == "nix-shell" && len(script) > 0 {
		return w.child(st, script[0], nil), true
	}
	if installable := after("run"); len(installable) > 0 && exact(installable[0]) {
		if _, program, ok := strings.Cut(installable[0].Text, "nixpkgs#"); ok {
			return w.program(st, append(literals(programOf(program)), withoutDashes(installable[1:])...)), true
		}
	}
	if argv := after("-c --command"); len(argv) > 0 {
		return w.program(st, argv), true
	}
	return st, false
}

// programOf gives the program of a package or an image.
func programOf(name string) string {
	if name == "opentofu" {
		return "tofu"
	}
	return name
}

// tmux follows the commands that its windows would run, or have typed into them.
func (w *walker) tmux(st state, args []word) state {
	w.stdin = input{}
	for args = options.Leading(args, "-L -S -f -T").Operands; len(args) > 0; {
		end := slices.Index(args, literal(";"))
		if end < 0 {
			end = len(args)
		}
		verb, rest := args[0].Text, args[min(1, end):end]
		args = args[min(end+1, len(args)):]
		switch {
		case options.Among(verb, "send send-keys"):
			w.typed(st, options.Leading(rest, "-t -N -c").Operands)
		case options.Among(verb, "new new-session neww new-window splitw split-window respawnp respawn-pane respawnw respawn-window run run-shell"):
			line, inner := options.Leading(rest, "-c -e -F -l -n -p -s -t -x -y"), st
			if folder, ok := line.Value("-c"); ok {
				inner = w.enter(inner, folder)
			}
			if len(line.Operands) == 1 {
				w.child(inner, line.Operands[0], nil)
			} else {
				w.program(inner, line.Operands)
			}
		}
	}
	return st
}

// typed follows keys. They may be meant for any program, so text that is no
// script is not held against them.
func (w *walker) typed(st state, keys []word) {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if options.Among(key.Text, "Enter C-m C-j C-c") {
			keys[i] = literal("\n")
		} else if key.Text == "Space" {
			keys[i] = literal(" ")
		}
	}
	if text := concat(keys...); text.Unknown {
		w.child(st, text, nil)
	} else {
		w.leniently(st, func() []state { return []state{w.child(st, text, nil)} })
	}
}

func (w *walker) screen(st state, args []word) state {
	w.stdin = input{}
	switch line := options.Leading(args, "-S -c -e -h -p -s -t -T -Logfile"); {
	case !line.Has("-X -r -R -x -Q"):
		w.program(st, line.Operands)
	case len(line.Operands) == 2 && line.Operands[0].Text == "stuff":
		keys := line.Operands[1]
		if !keys.Unknown {
			keys.Text = strings.NewReplacer(`\n`, "\n", `\r`, "\n", "\r", "\n", "^M", "\n").Replace(keys.Text)
		}
		w.typed(st, []word{keys})
	}
	return st
}

// heroku follows its psql, and the command of a one-off dyno.
func (w *walker) heroku(st state, args []word) (state, bool) {
	if len(args) == 0 {
		return st, false
	}
	const valued = "-a --app -r --remote -s --size -e --env --credential"
	switch args[0].Text {
	case "pg:psql", "psql":
		argv := literals("psql")
		for _, option := range options.Parse(args[1:], valued+" -c --command -f --file").Options {
			if options.Among(option.Name, "-c --command -f --file") {
				argv = append(argv, literal(option.Name), option.Value)
			}
		}
		return w.program(st, argv), true
	case "run", "run:detached":
		if command := options.Leading(args[1:], valued).Operands; len(command) > 0 {
			return w.elsewhere(st, "ssh", append(literals("dyno", "--"), command...))
		}
	}
	return st, false
}
