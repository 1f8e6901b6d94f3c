package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/shell/options"
)

// A wrapper is a program that runs the command in its arguments. Each string
// lists options or subcommands, parted by spaces.
type wrapper struct {
	verbs    string // one of which must come first
	valued   string // take a value, as do those in chdir and script
	chdir    string // name the command's folder
	script   string // give a script instead of a command
	inert    string // make it run nothing
	operands int    // before the command
	assigns  bool   // NAME=value may come before the command
	joins    bool   // the command's words are joined and given to a shell
	packaged bool   // the command is a package, perhaps with a version
}

func wrapperFor(name string) (wrapper, bool) {
	var w wrapper
	switch name {
	case "nohup", "setsid", "busybox", "toybox", "unbuffer", "chronic", "caffeinate", "fakeroot", "eatmydata", "proxychains", "torsocks", "corepack", "shx":
	case "sudo":
		w = wrapper{
			valued: "-u -g -h -p -C -r -t -T -U -R --user --group --host --prompt --role --type --close-from --other-user",
			chdir:  "-D --chdir", inert: "-l -e -v -V --list --edit --validate", assigns: true,
		}
	case "doas", "pkexec", "run0":
		w = wrapper{valued: "-u -C --user"}
	case "env":
		w = wrapper{valued: "-u --unset -a -P", chdir: "-C --chdir", script: "-S --split-string", assigns: true}
	case "cross-env":
		w = wrapper{assigns: true}
	case "timeout", "gtimeout":
		w = wrapper{valued: "-s -k --signal --kill-after", operands: 1}
	case "nice", "ionice":
		w = wrapper{valued: "-n -c --adjustment --class --classdata", inert: "-p"}
	case "taskset", "chrt":
		w = wrapper{operands: 1, inert: "-p"}
	case "gosu", "su-exec", "chroot":
		w = wrapper{operands: 1}
	case "time":
		w = wrapper{valued: "-f -o --format --output"}
	case "stdbuf":
		w = wrapper{valued: "-i -o -e --input --output --error"}
	case "strace", "ltrace", "valgrind":
		w = wrapper{valued: "-e -o -p -s -u -E -P"}
	case "unshare", "nsenter", "systemd-run", "xvfb-run":
		w = wrapper{valued: "-t -s --target --unit --property --server-args"}
	case "sshpass":
		w = wrapper{valued: "-p -f -d -P"}
	case "watch":
		w = wrapper{valued: "-n --interval -q", joins: true}
	case "flock":
		w = wrapper{valued: "-w -E --timeout --wait --conflict-exit-code", script: "-c --command", operands: 1}
	case "npx", "pnpx", "bunx":
		w = wrapper{valued: "-p --package --prefix --registry -w --workspace", script: "-c --call", packaged: true}
	case "npm":
		w = wrapper{verbs: "exec x", valued: "-p --package --prefix --registry -w --workspace", script: "-c --call", packaged: true}
	case "pnpm", "yarn", "bun":
		w = wrapper{valued: "-p --package -F --filter", chdir: "-C --dir --cwd", packaged: true}
	case "uvx":
		w = wrapper{valued: "--from --with -p --python", packaged: true}
	case "uv":
		w = wrapper{verbs: "run", valued: "--with --with-requirements -p --python --project --package --extra --group --env-file", chdir: "--directory"}
	case "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx":
		w = wrapper{verbs: "run", valued: "--spec -e --environment", chdir: "-C --directory"}
	case "conda", "mamba", "micromamba":
		w = wrapper{verbs: "run", valued: "-n --name -p --prefix", chdir: "--cwd"}
	case "bundle", "bundler", "rbenv", "pyenv", "asdf":
		w = wrapper{verbs: "exec"}
	case "direnv", "aws-vault":
		w = wrapper{verbs: "exec", operands: 1}
	case "dotenv", "dotenvx", "dotenv-cli":
		w = wrapper{valued: "-e -f -v --env-file"}
	case "metaharness":
		w = wrapper{verbs: "exec", valued: "--resource --policy --wait"}
	default:
		return w, false
	}
	return w, true
}

// wrapped follows the command that a wrapper would run.
func (w *walker) wrapped(st state, name string, args []word) (state, bool) {
	switch name {
	case "xargs":
		return w.xargs(st, args), true
	case "parallel":
		return w.parallel(st, args), true
	case "find", "gfind":
		return w.find(st, args), true
	case "fd", "fdfind":
		return w.fd(st, args), true
	case "su", "runuser", "script":
		return w.switchUser(st, name, args), true
	case "nix", "nix-shell":
		return w.nix(st, name, args)
	case "tmux":
		return w.tmux(st, args), true
	case "screen":
		return w.screen(st, args), true
	case "heroku":
		return w.heroku(st, args)
	case "go":
		return w.goRun(st, args)
	case "mise", "doppler", "op", "infisical":
		if at := slices.Index(args, literal("--")); at > 0 && options.Among(args[0].Text, "exec x run") {
			return w.program(st, args[at+1:]), true
		}
	}
	spec, ok := wrapperFor(name)
	if !ok {
		return st, false
	}
	line, ok := spec.parse(name, args)
	if !ok || line.Has(spec.inert) {
		return st, false
	}
	inner, argv := st, line.Operands
	if folder, ok := line.Value(spec.chdir); ok {
		inner = w.enter(inner, folder)
	}
	if name == "env" && len(argv) > 0 && argv[0].Text == "-" {
		argv = argv[1:]
	}
	for spec.assigns && len(argv) > 0 && w.export(&inner, argv[0]) {
		argv = argv[1:]
	}
	switch script, scripted := line.Value(spec.script); {
	case scripted && name == "env":
		inner = w.child(inner, concat(literal("env "), script, literal(" "), quoted(argv)), nil)
	case scripted:
		inner = w.child(inner, script, nil)
	case len(argv) == 0 && name == "sudo" && line.Has("-s -i --shell --login"):
		inner = w.shell(inner, nil)
	case len(argv) == 0:
		return st, false
	case spec.joins && !line.Has("-x --exec"):
		inner = w.child(inner, join(argv, " "), nil)
	case spec.packaged:
		inner = w.program(inner, append([]word{withoutVersion(argv[0])}, argv[1:]...))
	default:
		inner = w.program(inner, argv)
	}
	st.out = inner.out
	return st.with(inner.status), true
}

// parse returns the wrapper's options, and the command as the operands.
func (spec wrapper) parse(name string, args []word) (options.Line, bool) {
	valued := spec.valued + " " + spec.chdir + " " + spec.script
	line := options.Leading(args, valued)
	skip := func(n int) {
		rest := options.Leading(line.Operands[min(n, len(line.Operands)):], valued)
		line = options.Line{Options: append(line.Options, rest.Options...), Operands: rest.Operands}
	}
	next := func(verbs string) bool { return len(line.Operands) > 0 && options.Among(line.Operands[0].Text, verbs) }
	switch name {
	case "pnpm", "yarn", "bun":
		if next("workspace") {
			skip(2)
		}
		// These run a package's program by its bare name, but have verbs of
		// their own that are spelled like rm and install.
		if next("exec dlx x") {
			skip(1)
			return line, true
		}
		if next("run") {
			skip(1)
		}
		return line, next("prisma drizzle-kit knex sequelize sequelize-cli typeorm supabase rimraf shx dotenv cross-env cdktf metaharness")
	case "uv":
		if next("tool") {
			skip(1)
		}
	case "dotenv", "dotenvx":
		if next("run") {
			skip(1)
		}
	}
	if spec.verbs != "" {
		if !next(spec.verbs) {
			return line, false
		}
		skip(1)
	}
	if spec.operands > 0 {
		skip(spec.operands)
	}
	return line, true
}

// withoutVersion turns prisma@5 into prisma, and @scope/tool@1 into @scope/tool.
func withoutVersion(pkg word) word {
	if at := strings.LastIndexByte(pkg.Text, '@'); at > 0 && (!pkg.Unknown || at < pkg.Known) {
		return literal(pkg.Text[:at])
	}
	return pkg
}

func (w *walker) switchUser(st state, name string, args []word) state {
	const valued = "-c --command -u --user -s --shell -g --group -G"
	if line := options.Leading(args, valued); name == "runuser" && line.Has("-u --user") {
		return w.program(st, line.Operands)
	}
	if script, ok := options.Parse(args, valued).Value("-c --command"); ok {
		return w.child(st, script, nil)
	}
	return w.shell(st, nil)
}

// goRun takes `go run ./cmd/tool` for the tool.
func (w *walker) goRun(st state, args []word) (state, bool) {
	if len(args) == 0 || args[0].Text != "run" && args[0].Text != "tool" {
		return st, false
	}
	argv := options.Leading(args[1:], "-C -tags -ldflags -gcflags -mod -modfile -exec").Operands
	if len(argv) == 0 || argv[0].Unknown {
		return st, false
	}
	pkg := withoutVersion(argv[0]).Text
	if path := w.locate(st, literal(pkg)); path != "" {
		pkg = path
	}
	name, _ := baseName(literal(strings.TrimSuffix(strings.TrimSuffix(pkg, "/main.go"), "/")))
	// A project's own ./cmd/rm or ./cmd/find is not the system's.
	if !options.Among(name, "metaharness migrate goose atlas dbmate terraform tofu") {
		return st, false
	}
	return w.program(st, append(literals(name), argv[1:]...)), true
}
