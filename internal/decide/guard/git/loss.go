package git

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/gitstore"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// isLocal reports whether a rule is about what only the repository at hand would lose.
func isLocal(rule guard.Rule) bool {
	return slices.Contains([]guard.Rule{
		resetHard, cleanAll, discardAll, discardFolder, discardFile, stashClear, stashDrop, refDelete, refOverwrite, recoveryLoss, historyRewrite,
	}, rule)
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

// store finds the repository on disk, unless the command points git at another.
func (g *call) store() (*gitstore.Store, bool) {
	_, hasDir := g.Getenv("GIT_DIR")
	_, hasTree := g.Getenv("GIT_WORK_TREE")
	dir, err := g.scan.Files.Resolve(g.Dir)
	if g.Dir == "" || err != nil || g.redirected || hasDir || hasTree {
		return nil, false
	}
	store, found := gitstore.Find(&g.scan.Site, dir, g.Spend)
	if !found { // the script may be about to make it
		return &gitstore.Store{Top: dir, Common: dir}, false
	}
	return store, true
}

// isThrowaway reports whether the repository is all in a temp folder, where deleting it whole would pass too.
func (g *call) isThrowaway() bool {
	if g.Name != "git" || g.scan.WorktreesChanged || !g.scan.IsScratch(g.Dir) {
		return false
	}
	store, _ := g.store()
	return store != nil && g.scan.IsScratch(store.Top) && g.scan.IsScratch(store.Common)
}

// areKeptElsewhere reports whether each branch's commits are on the one at hand, a trunk, or its own remote branch.
func (g *call) areKeptElsewhere(branches []guard.Word) bool {
	store, found := g.store()
	if !found || g.scan.BranchesMoved || len(branches) == 0 {
		return false
	}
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
	own := g.repository().own
	return slices.ContainsFunc([]string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}, func(name string) bool {
		_, ok := g.read(own, name)
		return ok
	})
}
