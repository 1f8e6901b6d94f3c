package batch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A commit is a workspace at a ref.
type commit struct {
	id         string
	repository string
	prefix     string // of the workspace within it
}

func findCommit(ctx context.Context, dir, ref string) (commit, error) {
	id, err := git(ctx, dir, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return commit{}, fmt.Errorf("%q is no commit in %s (%w); fetch it, or correct the ref", ref, dir, err)
	}
	prefix, err := git(ctx, dir, "rev-parse", "--show-prefix")
	c := commit{id, filepath.Join(dir, strings.Repeat("../", strings.Count(prefix, "/"))), prefix}
	if err == nil && !c.holds(ctx, dir) {
		err = fmt.Errorf("%s has no folder %s; correct the ref or the workspace", ref, prefix)
	}
	return c, err
}

func (c commit) holds(ctx context.Context, path string) bool {
	_, err := git(ctx, c.repository, "cat-file", "-e", c.id+":"+strings.TrimPrefix(path[len(c.repository):], "/"))
	return err == nil
}

// checkOut makes a repository of this commit alone. A clone would bring the
// later ones, and with them, often, the task's solution.
func (c commit) checkOut(ctx context.Context, dir string) error {
	format := "sha1"
	if len(c.id) == 64 {
		format = "sha256"
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main", "--object-format=" + format},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", c.repository, c.id},
		{"reset", "--quiet", "--hard", c.id},
	} {
		if _, err := git(ctx, dir, args...); err != nil {
			return fmt.Errorf("checking out %s: %w", c.id, err)
		}
	}
	return nil
}

// git runs without the operator's configuration, so that a checkout is the same everywhere.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsync=none"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1"}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if words, _, _ := strings.Cut(stderr.String(), "\n"); err != nil && words != "" {
		err = fmt.Errorf("git: %s", strings.TrimPrefix(words, "fatal: "))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
