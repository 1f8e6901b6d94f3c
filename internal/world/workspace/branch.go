package workspace

import (
	"context"
	"math"
	"strings"
)

// A Branch is what `git status` says of a repository, beside its files. It is zero for a detached HEAD.
type Branch struct {
	Name       string
	Upstream   string // as in origin/main; empty unless it follows a remote's
	UpstreamAt string
}

// BranchOf is the branch that the repository around dir is on.
func BranchOf(ctx context.Context, dir string, environ []string) (b Branch) {
	g := operatorsGit(dir, environ)
	found, _ := g.run(ctx, "", "for-each-ref", "--format=%(if)%(HEAD)%(then)%(refname:lstrip=2) %(upstream)%(end)", "refs/heads") // then it has none
	b.Name, found, _ = strings.Cut(strings.TrimSpace(found), " ")
	if upstream, isRemote := strings.CutPrefix(found, "refs/remotes/"); isRemote {
		if at, err := g.run(ctx, "", "rev-parse", "--verify", found); err == nil {
			b.Upstream, b.UpstreamAt = upstream, at
		}
	}
	return b
}

// CheckOutOn makes a repository of this commit with all of its past, and none of what came later, on a branch.
// Its remote has no address.
func (c Commit) CheckOutOn(ctx context.Context, dir string, b Branch) error {
	return c.checkOut(ctx, dir, func(ctx context.Context, own git) error {
		if err := c.fetch(ctx, own, math.MaxInt32, true); err != nil {
			return err
		}
		commands := [][]string{{"symbolic-ref", "HEAD", "refs/heads/" + b.Name}}
		if b.Name == "" {
			commands = [][]string{{"update-ref", "--no-deref", "HEAD", c.ID}}
		}
		if c.fetchUpstream(ctx, own, b) {
			remote, theirs, _ := strings.Cut(b.Upstream, "/")
			commands = append(commands,
				[]string{"update-ref", "refs/remotes/" + b.Upstream, "--", b.UpstreamAt},
				[]string{"config", "remote." + remote + ".fetch", "+refs/heads/*:refs/remotes/" + remote + "/*"},
				[]string{"config", "branch." + b.Name + ".remote", remote},
				[]string{"config", "branch." + b.Name + ".merge", "refs/heads/" + theirs})
		}
		for _, command := range commands {
			if _, err := own.run(ctx, "", command...); err != nil {
				return err
			}
		}
		return nil
	})
}

// fetchUpstream reports whether the branch had one, whose commit is still there.
func (c Commit) fetchUpstream(ctx context.Context, own git, b Branch) bool {
	if b.Upstream == "" {
		return false
	}
	id, err := c.ask(ctx, "rev-parse", "--verify", "--end-of-options", b.UpstreamAt+"^{commit}")
	return err == nil && Commit{ID: id, repository: c.repository}.fetch(ctx, own, math.MaxInt32, false) == nil
}
