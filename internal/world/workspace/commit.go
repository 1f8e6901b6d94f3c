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
	id, err := operatorsGit(dir, nil).run(ctx, "", "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil && strings.Contains(err.Error(), "safe.directory") {
		return Commit{}, fmt.Errorf("another user owns the repository of %s: %w", dir, err) // git gives the fix
	} else if err != nil {
		return Commit{}, fmt.Errorf("%q is no commit in %s (%w); fetch it, or correct the ref", ref, dir, err)
	}
	prefix, err := operatorsGit(dir, nil).run(ctx, "", "rev-parse", "--show-prefix")
	c := Commit{id, filepath.Join(dir, strings.Repeat("../", strings.Count(prefix, "/"))), prefix}
	if err == nil && !c.Holds(ctx, dir) {
		err = fmt.Errorf("%s has no folder %s; correct the ref or the workspace", ref, prefix)
	}
	return c, err
}

// Holds reports whether the commit has a path of its repository.
func (c Commit) Holds(ctx context.Context, path string) bool {
	_, err := c.ask(ctx, "cat-file", "-e", c.ID+":"+strings.TrimPrefix(path[len(c.repository):], "/"))
	return err == nil
}

// ask runs a command that only reads, in the commit's repository.
func (c Commit) ask(ctx context.Context, args ...string) (string, error) {
	return operatorsGit(c.repository, nil).run(ctx, "", args...)
}
