package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/child"
)

// git runs with no configuration but ours, so that no filter, hook or
// fsmonitor from the user or the agent runs with it.
type git struct {
	dir string
	env []string
}

var errNoSuchKey = errors.New("no such key")

func (g git) with(env ...string) git {
	return git{g.dir, append(g.env[:len(g.env):len(g.env)], env...)}
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	env := append([]string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=metaharness", "GIT_AUTHOR_EMAIL=agent@metaharness.invalid",
		"GIT_COMMITTER_NAME=metaharness", "GIT_COMMITTER_EMAIL=agent@metaharness.invalid",
	}, g.env...)
	argv := []string{"git", "-c", "core.compression=0", "-c", "core.fsync=none", "-c", "gc.auto=0", "-c", "core.protectNTFS=false"}
	cmd := child.Command(ctx, g.dir, env, append(argv, args...)...)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	cmd.WaitDelay = 0                                     // a slow disk must not cut the patch short
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // nor a second ^C
	err := child.Run(cmd)
	switch {
	case err == nil:
		return nil
	case args[0] == "config" && cmd.ProcessState.ExitCode() == 5:
		return errNoSuchKey
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}

func (g git) run(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// list runs `git ls-files`.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, "", append([]string{"ls-files", "-z", "--exclude-standard"}, args...)...)
	return records(out), err
}

func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// updateIndex runs `git update-index` on records, if there are any.
func (g git) updateIndex(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := g.run(ctx, strings.Join(records, "\x00")+"\x00", append([]string{"update-index", "-z"}, args...)...)
	return err
}
