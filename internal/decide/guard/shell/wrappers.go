package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/own"
)

// nodePrograms are the programs from npm's registry that a guard or a pack knows.
const nodePrograms = "prisma drizzle-kit knex sequelize sequelize-cli typeorm supabase rimraf shx dotenv cross-env env-cmd metaharness " +
	"cdktf cdk amplify serverless sls sst vercel vc netlify ntl wrangler firebase railway vsce ovsx jsr semantic-release release-it np"

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	options  options.Spec
	verbs    string // parted by spaces, one of which must come first
	chdir    string // the option that names the command's folder
	script   string // the option that gives a script instead of a command
	inert    string // the options, parted by spaces, that make it run nothing
	operands int    // before the command
	assigns  bool   // NAME=value may come before the command
	joins    bool   // the command's words are joined and given to a shell
	packaged bool   // the command is a package, perhaps with a version
}

func wrapperFor(name string) (wrapper, bool) {
	w := wrapper{options: options.Of(name).Leading()}
	switch name {
	case "nohup", "setsid", "busybox", "toybox", "unbuffer", "chronic", "caffeinate", "fakeroot", "eatmydata",
		"proxychains", "torsocks", "corepack", "shx", "doas", "pkexec", "run0", "nice", "time", "stdbuf", "strace",
		"ltrace", "valgrind", "nsenter", "systemd-run", "xvfb-run", "sshpass", "dotenv", "dotenvx", "dotenv-cli", "env-cmd":
	case "sudo":
		w.chdir, w.inert, w.assigns = "chdir", "list edit validate version", true
	case "env":
		w.chdir, w.script, w.assigns = "chdir", "split-string", true
	case "unshare":
		w.chdir = "wd"
	case "cross-env":
		w.assigns = true
	case "timeout", "gtimeout", "gosu", "su-exec", "chroot":
		w.operands = 1
	case "ionice":
		w.inert = "pid"
	case "taskset", "chrt":
		w.operands, w.inert = 1, "pid"
	case "watch":
		w.joins = true
	case "flock":
		w.script, w.operands = "command", 1
	case "npx", "pnpx", "bunx":
		w.script, w.packaged = "call", true
	case "npm":
		w.verbs, w.script, w.packaged = "exec x", "call", true
	case "pnpm", "yarn", "bun":
		w.chdir, w.packaged = "dir", true
	case "uvx":
		w.packaged = true
	case "uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx":
		w.verbs, w.chdir = "run", "directory"
	case "conda", "mamba", "micromamba":
		w.verbs, w.chdir = "run", "cwd"
	case "bundle", "bundler", "rbenv", "pyenv", "asdf":
		w.verbs = "exec"
	case "direnv", "aws-vault":
		w.verbs, w.operands = "exec", 1
	case "kubie":
		w.verbs, w.operands = "exec", 2
	case "railway":
		w.verbs = "run"
	default:
		return w, false
	}
	return w, true
}

// wrapped follows the command that a wrapper would run.
func (w *walker) wrapped(st state, name string, args []word) (state, bool) {
	switch name {
	case "make", "gmake":
		return w.make(st, args), true
	case "npm", "pnpm", "yarn", "bun", "node":
		if after, ok := w.packageScript(st, name, args); ok {
			return after, true
		}
	case "npm-run-all", "run-s", "run-p", "concurrently":
		return w.scriptRunner(st, name, args), true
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
	case own.Program:
		return w.ownVerb(st, args)
	case "go":
		return w.goRun(st, args)
	case "k3s", "k0s", "microk8s", "tsh", "rancher":
		if options.FirstAmong(args, "kubectl helm") {
			return w.program(st, args), true
		}
	case "mise", "doppler", "op", "infisical", "chamber", "saml2aws":
		if at := slices.Index(args, literal("--")); at > 0 && options.Among(args[0].Text, "exec x run") {
			return w.program(st, args[at+1:]), true
		}
	}
	spec, ok := wrapperFor(name)
	if !ok {
		return st, false
	}
	line, ok := spec.parse(name, args)
	if !ok || line.Has(strings.Fields(spec.inert)...) {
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
	case len(argv) == 0 && name == "sudo" && line.Has("shell", "login"):
		inner = w.shell(inner, nil)
	case len(argv) == 0:
		return st, false
	case spec.joins && !line.Has("exec"):
		inner = w.child(inner, join(argv, " "), nil)
	case spec.packaged:
		inner = w.program(inner, append([]word{packagedProgram(argv[0])}, argv[1:]...))
	default:
		inner = w.program(inner, argv)
	}
	st.out = inner.out
	return st.with(inner.status), true
}

// parse returns the wrapper's options, and the command as the operands.
func (spec wrapper) parse(name string, args []word) (options.Line, bool) {
	line := spec.options.Parse(args)
	skip := func(n int) {
		rest := spec.options.Parse(line.Operands[min(n, len(line.Operands)):])
		line = options.Line{Options: append(line.Options, rest.Options...), Operands: rest.Operands}
	}
	next := func(verbs string) bool { return options.FirstAmong(line.Operands, verbs) }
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
		return line, next(nodePrograms)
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

func packagedProgram(pkg word) word {
	pkg = withoutVersion(pkg)
	if program := programOf(pkg.Text); program != pkg.Text {
		return literal(program)
	}
	return pkg
}

// withoutVersion turns prisma@5 into prisma, and @scope/tool@1 into @scope/tool.
func withoutVersion(pkg word) word {
	if at := strings.LastIndexByte(pkg.Text, '@'); at > 0 && (!pkg.Unknown || at < pkg.Known) {
		return literal(pkg.Text[:at])
	}
	return pkg
}

func (w *walker) switchUser(st state, name string, args []word) state {
	line := options.Of(name).Parse(args)
	if name == "runuser" && line.Has("user") {
		if line.Dashes < 0 {
			line = options.Of(name).Leading().Parse(args)
		}
		return w.program(st, line.Operands)
	}
	if script, ok := line.Value("command"); ok {
		return w.child(st, script, nil)
	}
	return w.shell(st, nil)
}

// ownVerb follows the commands that a verb of ours would start.
func (w *walker) ownVerb(st state, args []word) (state, bool) {
	commands := own.Read(args).Runs
	for _, argv := range commands {
		after := w.program(st, argv)
		st.out, st.status = after.out, after.status
	}
	return st, len(commands) > 0
}

// goRun takes `go run ./cmd/tool` for the tool.
func (w *walker) goRun(st state, args []word) (state, bool) {
	if len(args) == 0 || args[0].Text != "run" && args[0].Text != "tool" {
		return st, false
	}
	argv := options.Of("go run").Parse(args[1:]).Operands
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
	return w.program(st, append(options.Literals(name), argv[1:]...)), true
}
