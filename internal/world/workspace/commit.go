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

// FindCommits resolves many refs at once. One that it leaves out is for [FindCommit] to explain.
func FindCommits(ctx context.Context, dir string, refs []string) map[string]Commit {
	first, err := FindCommit(ctx, dir, refs[0])
	if err != nil {
		return nil
	}
	var asked strings.Builder
	for _, ref := range refs {
		fmt.Fprintf(&asked, "%s^{commit}\n%[1]s:%s\n", strings.ReplaceAll(ref, "\n", " "), first.Prefix)
	}
	answered, _ := operatorsGit(dir, nil).run(ctx, asked.String(), "cat-file", "--batch-check=%(objectname)") // then there are too few lines
	commits, lines := map[string]Commit{}, strings.Split(strings.TrimSpace(answered), "\n")
	for i := 0; i < len(refs) && len(lines) == 2*len(refs); i++ {
		if id, folder := lines[2*i], lines[2*i+1]; !strings.Contains(id+folder, " ") {
			commits[refs[i]] = Commit{id, first.repository, first.Prefix}
		}
	}
	return commits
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
