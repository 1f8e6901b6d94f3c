package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func (w *walker) nix(st state, name string, args []word) (state, bool) {
	line := options.Of(name).Parse(args)
	if script, ok := line.Value("run"); ok {
		return w.child(st, script, nil), true
	}
	if run := line.Operands[slices.Index(line.Operands, literal("run"))+1:]; len(run) < len(line.Operands) && len(run) > 0 {
		if _, program, ok := strings.Cut(run[0].Text, "nixpkgs#"); ok && exact(run[0]) {
			return w.program(st, append(options.Literals(programOf(program)), run[1:]...)), true
		}
	}
	if program, ok := line.Value("command"); ok {
		return w.program(st, append([]word{program}, line.Operands[line.Dashes:]...)), true
	}
	return st, false
}

// programOf gives the program of a package or an image.
func programOf(name string) string {
	switch name {
	case "opentofu":
		return "tofu"
	case "aws-cli", "awscli":
		return "aws"
	case "aws-cdk":
		return "cdk"
	case "firebase-tools":
		return "firebase"
	case "netlify-cli":
		return "netlify"
	case "@changesets/cli":
		return "changeset"
	case "@railway/cli":
		return "railway"
	case "@aws-amplify/cli":
		return "amplify"
	}
	return name
}

// tmux follows the commands that its windows would run, or have typed into them.
func (w *walker) tmux(st state, args []word) state {
	w.stdin = input{}
	for args = options.Getopt("L= S= f= T=").Leading().Parse(args).Operands; len(args) > 0; {
		end := slices.Index(args, literal(";"))
		if end < 0 {
			end = len(args)
		}
		verb, rest := args[0].Text, args[min(1, end):end]
		args = args[min(end+1, len(args)):]
		switch {
		case options.Among(verb, "send send-keys"):
			w.typed(st, options.Getopt("t= N= c=").Leading().Parse(rest).Operands)
		case options.Among(verb, "new new-session neww new-window splitw split-window respawnp respawn-pane respawnw respawn-window run run-shell"):
			line, inner := options.Getopt("c= e= F= l= n= p= s= t= x= y=").Leading().Parse(rest), st
			if folder, ok := line.Value("c"); ok {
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
	// Read as letters, -Logfile ends in e, and so takes its value too.
	switch line := options.Getopt("S= c= e= h= p= s= t= T= X r R x Q").Leading().Parse(args); {
	case !line.Has("X", "r", "R", "x", "Q"):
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
	const common = "a,app= r,remote= s,size= e,env= credential="
	switch args[0].Text {
	case "pg:psql", "psql":
		argv := options.Literals("psql")
		for _, option := range options.Exact(common + " c,command= f,file=").Parse(args[1:]).Options {
			if options.Among(option.Name, "command file") {
				argv = append(argv, literal("--"+option.Name), option.Value)
			}
		}
		return w.program(st, argv), true
	case "run", "run:detached":
		if command := options.Exact(common).Leading().Parse(args[1:]).Operands; len(command) > 0 {
			return w.elsewhere(st, "ssh", append(options.Literals("dyno", "--"), command...))
		}
	}
	return st, false
}
