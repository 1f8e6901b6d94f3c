package shell

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/shell/options"
)

const (
	sshValued = "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"

	containerGlobals = "-H --host -c --context --config -l --log-level -f --file -p --project-name --profile --env-file --project-directory"
	// Nearly all of docker run's options take a value, so those that don't are listed.
	containerSwitches = "--rm --interactive --tty --detach --privileged --init --read-only --publish-all --no-deps --no-TTY --no-tty " +
		"--service-ports --build --quiet --remove-orphans --use-aliases --no-healthcheck --oom-kill-disable --sig-proxy --quiet-pull"
	containerValued = "-a -c -e -h -l -m -p -u -v -w"

	kubeValued = "-n --namespace -c --container --context --kubeconfig --cluster --user --as -f --filename --image --env --restart"
)

// elsewhere follows a command that would run in a container or on another host.
func (w *walker) elsewhere(st state, name string, args []word) (state, bool) {
	var argv, env []word
	switch name {
	case "ssh":
		line := options.Leading(args, sshValued)
		if len(line.Operands) == 0 {
			return st, false
		}
		argv = literals("sh")
		if command := options.Leading(line.Operands[1:], sshValued).Operands; len(command) > 0 {
			argv = append(argv, literal("-c"), join(command, " "))
		}
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		argv, env = containerCommand(args)
	case "kubectl", "oc":
		line := options.Parse(args, kubeValued)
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
	args = options.Leading(args, containerGlobals).Operands
	if len(args) > 0 && options.Among(args[0].Text, "compose container") {
		args = options.Leading(args[1:], containerGlobals).Operands
	}
	if len(args) == 0 || !options.Among(args[0].Text, "exec run") {
		return nil, nil
	}
	valued := []string{containerValued}
	for _, arg := range args[:min(len(args), maxSequence)] {
		line := options.Leading([]word{arg}, "")
		if len(arg.Text) > 2 && len(arg.Text) < 32 && arg.Text[1] == '-' && line.Has(arg.Text) && !options.Among(arg.Text, containerSwitches) {
			valued = append(valued, arg.Text)
		}
	}
	line := options.Leading(args[1:], strings.Join(valued, " "))
	// Options in a variable hide which word is the image.
	if len(line.Operands) == 0 || opaque(line.Operands[0]) && len(line.Operands) > 1 && !looksLikeProgram(line.Operands[1]) {
		return nil, nil
	}
	entrypoint := line.Values("--entrypoint")
	if len(entrypoint) == 0 && args[0].Text == "run" {
		entrypoint = entrypointOf(line.Operands[0], line.Operands[1:])
	}
	return append(entrypoint, withoutDashes(line.Operands[1:])...), line.Values("-e --env")
}

func looksLikeProgram(arg word) bool { return !opaque(arg) && arg.Text != "" && arg.Text[0] != '-' }

// entrypointOf knows the images that are one tool, and take its arguments.
func entrypointOf(image word, args []word) []word {
	name := image.Text[strings.LastIndexByte(image.Text, '/')+1:]
	name, _, _ = strings.Cut(name, "@")
	name, _, _ = strings.Cut(name, ":")
	name = programOf(name)
	if !options.Among(name, "terraform tofu terragrunt git flyway liquibase migrate dbmate atlas") ||
		len(args) > 0 && (args[0].Text == name || isShell(args[0].Text)) {
		return nil
	}
	return literals(name)
}
