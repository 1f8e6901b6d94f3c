package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/child"
)

// A git runs the program in a folder. It has no configuration but ours, so that
// no filter, hook or fsmonitor runs with it, unless it is the operator's.
type git struct {
	dir       string
	env       []string
	operators bool // env is then the whole environment
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var env []string
	if !g.operators {
		env = []string{
			"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
			"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=metaharness", "GIT_AUTHOR_EMAIL=agent@metaharness.invalid",
			"GIT_COMMITTER_NAME=metaharness", "GIT_COMMITTER_EMAIL=agent@metaharness.invalid",
		}
	}
	// A partial clone would fetch on its own, and so write to the original.
	env = slices.Concat(env, g.env, []string{"GIT_NO_LAZY_FETCH=1"})
	argv := []string{"git"}
	for _, setting := range []string{"core.compression=1", "core.fsync=none", "gc.auto=0", "core.protectNTFS=false"} {
		argv = append(argv, "-c", setting)
	}
	cmd := child.Command(ctx, g.dir, env, append(argv, args...)...)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	cmd.WaitDelay = 0                                     // a slow disk must not cut the patch short
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // nor a second ^C
	cmd.Cancel = func() error {
		child.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // its filters too
		return nil
	}
	if err := child.Run(cmd); err != nil {
		return fmt.Errorf("git %s: %w", args[0], cmp.Or(ctx.Err(), err))
	}
	return nil
}

func (g git) run(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// initialize makes an empty repository.
func (g git) initialize(ctx context.Context, format objectFormat) error {
	_, err := g.run(ctx, "", "init", "--quiet", "--template=", "--initial-branch=main",
		"--object-format="+string(format))
	return err
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// records splits what git prints with -z.
func records(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// pathList is names for git's --stdin -z. With "./" before it, no name is taken for a pattern's magic.
func pathList(names []string) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString("./" + name + "\x00")
	}
	return list.String()
}
