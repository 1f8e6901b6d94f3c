package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// A Commit is a workspace at a ref.
type Commit struct {
	ID         string
	repository string
	Prefix     string // of the workspace within it
}

// FindCommit resolves a ref in the repository around dir.
func FindCommit(ctx context.Context, dir, ref string) (Commit, error) {
	id, err := gitIn(dir).run(ctx, "", "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return Commit{}, fmt.Errorf("%q is no commit in %s (%w); fetch it, or correct the ref", ref, dir, err)
	}
	prefix, err := gitIn(dir).run(ctx, "", "rev-parse", "--show-prefix")
	c := Commit{id, filepath.Join(dir, strings.Repeat("../", strings.Count(prefix, "/"))), prefix}
	if err == nil && !c.Holds(ctx, dir) {
		err = fmt.Errorf("%s has no folder %s; correct the ref or the workspace", ref, prefix)
	}
	return c, err
}

// Holds reports whether the commit has a path of its repository.
func (c Commit) Holds(ctx context.Context, path string) bool {
	_, err := gitIn(c.repository).run(ctx, "", "cat-file", "-e", c.ID+":"+strings.TrimPrefix(path[len(c.repository):], "/"))
	return err == nil
}

// CheckOut makes a repository of this commit alone. A clone would bring the
// later ones, and with them, often, the task's solution.
func (c Commit) CheckOut(ctx context.Context, dir string) error {
	format := "sha1"
	if len(c.ID) == 64 {
		format = "sha256"
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main", "--object-format=" + format},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", c.repository, c.ID},
		{"reset", "--quiet", "--hard", c.ID},
	} {
		if _, err := gitIn(dir).run(ctx, "", args...); err != nil {
			return fmt.Errorf("checking out %s: %w", c.ID, err)
		}
	}
	return nil
}

// gitIn never fetches on its own, as it would in a partial clone.
func gitIn(dir string) git { return git{dir, []string{"GIT_NO_LAZY_FETCH=1"}} }
