package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// elsewhere follows a command that would run in a container or on another host.
func (w *walker) elsewhere(st state, name string, args []word) (state, bool) {
	var argv, env []word
	switch name {
	case "ssh":
		line := options.Of(name).Parse(args)
		if len(line.Operands) == 0 {
			return st, false
		}
		argv = options.Literals("sh")
		if command := options.Of(name).Parse(line.Operands[1:]).Operands; len(command) > 0 {
			argv = append(argv, literal("-c"), join(command, " "))
		}
	case "gcloud":
		line := options.Exact("command=").Parse(args)
		if script, given := line.Value("command"); given && slices.Contains(line.Operands, literal("ssh")) {
			argv = append(options.Literals("sh", "-c"), script)
		}
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		argv, env = containerCommand(args)
	case "kubectl", "oc":
		line := options.Of(name).Parse(args)
		if len(line.Operands) > 2 && options.Among(line.Operands[0].Text, "exec run") {
			argv = line.Operands[2:]
		}
	}
	if len(argv) == 0 {
		return st, false
	}
	defer w.scoped()()
	// A file on stdin is this machine's, so it is read before leaving.
	if w.stdin.given {
		w.stdin = input{given: true, content: w.read(w.stdin)}
	}
	w.remote = true
	inner := state{out: st.out}
	for _, assignment := range env {
		w.export(&inner, assignment)
	}
	st.out = w.program(inner, argv).out
	return st, true
}

// containerCommand finds the command of docker exec, docker run and their
// compose forms, and the variables that it is given.
func containerCommand(args []word) (argv, env []word) {
	args = options.Of("docker").Parse(args).Operands
	if options.FirstAmong(args, "compose container") {
		args = options.Of("docker").Parse(args[1:]).Operands
	}
	if !options.FirstAmong(args, "exec run") {
		return nil, nil
	}
	line := options.Of("docker run").Parse(args[1:])
	// Options in a variable hide which word is the image.
	if len(line.Operands) == 0 || opaque(line.Operands[0]) && len(line.Operands) > 1 && !looksLikeProgram(line.Operands[1]) {
		return nil, nil
	}
	entrypoint := line.Values("entrypoint")
	if len(entrypoint) == 0 && args[0].Text == "run" {
		entrypoint = entrypointOf(line.Operands[0], line.Operands[1:])
	}
	return append(entrypoint, withoutDashes(line.Operands[1:])...), line.Values("env")
}

func looksLikeProgram(arg word) bool { return !opaque(arg) && arg.Text != "" && arg.Text[0] != '-' }

// entrypointOf knows the images that are one tool, and take its arguments.
func entrypointOf(image word, args []word) []word {
	name := image.Text[strings.LastIndexByte(image.Text, '/')+1:]
	name, _, _ = strings.Cut(name, "@")
	name, _, _ = strings.Cut(name, ":")
	name = programOf(name)
	if !options.Among(name, "terraform tofu terragrunt git flyway liquibase migrate dbmate atlas aws kubectl helm") ||
		len(args) > 0 && (args[0].Text == name || isShell(args[0].Text)) {
		return nil
	}
	return options.Literals(name)
}
