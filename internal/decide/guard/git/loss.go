package git

import (
	"cmp"
	"slices"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/gitstore"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// losesNothing reports whether what a rule is about is only in a throwaway repository. Work that is not
// committed may be somebody's even in a temp folder, unless the script itself makes the repository.
func (g *call) losesNothing(rule guard.Rule) bool {
	ofCommits := slices.Contains([]guard.Rule{refDelete, refOverwrite, recoveryLoss, historyRewrite}, rule)
	ofWork := slices.Contains([]guard.Rule{resetHard, cleanAll, discardAll, discardFolder, discardFile, stashClear, stashDrop}, rule)
	if !ofCommits && !ofWork || g.Name != "git" || g.scan.WorktreesChanged || !g.scan.IsScratch(g.Dir) {
		return false
	}
	repository, isPlain := g.plainRepository()
	if !isPlain {
		return false
	}
	if repository.Own == "" { // the script is about to make it
		return true
	}
	return ofCommits && g.scan.IsScratch(cmp.Or(repository.Top, repository.Own)) && g.scan.IsScratch(repository.Common)
}

// note keeps in mind a subcommand after which the disk no longer tells what a later one would lose.
func (g *call) note(subcommand string) {
	switch {
	case options.Among(subcommand, "commit cherry-pick am rebase revert reset update-ref"):
		g.scan.BranchesMoved = true
	case subcommand == "worktree":
		g.scan.WorktreesChanged = true
	}
}

// plainRepository gives the repository of the command's real folder, which is empty if there is none.
// It gives up when the command points git at another.
func (g *call) plainRepository() (gitdir.Repository, bool) {
	_, hasDir := g.Getenv("GIT_DIR")
	_, hasTree := g.Getenv("GIT_WORK_TREE")
	dir, err := g.scan.Files.Resolve(g.Dir)
	if g.Dir == "" || err != nil || g.redirected || hasDir || hasTree {
		return gitdir.Repository{}, false
	}
	found, _ := g.disk().Find(dir)
	return found, true
}

// areKeptElsewhere reports whether each branch's commits are on the one at hand, a trunk, or its own remote branch.
func (g *call) areKeptElsewhere(branches []guard.Word) bool {
	repository, _ := g.plainRepository()
	if repository.Own == "" || g.scan.BranchesMoved || len(branches) == 0 {
		return false
	}
	store := gitstore.Open(&g.scan.Site, repository, g.Spend)
	for _, branch := range branches {
		tip, _, ok := store.Resolve("refs/heads/" + branch.Text)
		if !ok || branch.Unknown || branch.Glob {
			return false
		}
		var keepers []gitstore.ID
		for _, ref := range []string{
			"HEAD", "refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/" + branch.Text,
		} {
			id, last, ok := store.Resolve(ref)
			goesToo := slices.ContainsFunc(branches, func(other guard.Word) bool { return last == "refs/heads/"+other.Text })
			if ok && !goesToo && last != "HEAD" { // a detached HEAD keeps nothing
				keepers = append(keepers, id)
			}
		}
		if !store.Reaches(keepers, tip) {
			return false
		}
	}
	return true
}

// isMerging reports whether a merge, a pick or a revert has stopped for its conflicts.
func (g *call) isMerging() bool {
	own := g.repository().Own
	return slices.ContainsFunc([]string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}, func(name string) bool {
		_, ok := g.read(own, name)
		return ok
	})
}
