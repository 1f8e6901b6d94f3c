// Package git guards against git commands that lose work or rewrite shared
// history, however they are spelled, aliased or configured.
package git

import (
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// Rules are the reason codes that this guard reports.
var Rules = []guard.Rule{
	forcePush, trunkDelete, remoteDelete, resetHard, cleanAll, discardAll, discardFolder, discardFile,
	stashClear, stashDrop, refDelete, refOverwrite, recoveryLoss, historyRewrite, destructiveConfig, unresolved,
}

var (
	forcePush = guard.Rule{
		Code: "GIT_FORCE_PUSH", Verdict: protocol.VerdictBlock,
		Meaning: "a push with `--force`, `--mirror` or a `+refspec`",
		Safer:   "Fetch and rebase, or push with `--force-with-lease` alone, which won't overwrite commits that you haven't seen.",
	}
	trunkDelete = guard.Rule{
		Code: "GIT_REMOTE_TRUNK_DELETE", Verdict: protocol.VerdictBlock,
		Meaning: "a push deletes a remote's main branch, or prunes its branches",
		Safer:   "Delete only your own branches, each by its name.",
	}
	remoteDelete = guard.Rule{
		Code: "GIT_REMOTE_DELETE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a push deletes another branch or a tag",
		Safer:   "Leave it on the remote, and tell the user that it can go.",
	}
	resetHard = guard.Rule{
		Code: "GIT_RESET_HARD", Verdict: protocol.VerdictBlock,
		Meaning: "`reset --hard`, or `read-tree --reset -u`",
		Safer:   "Use `git stash` to set changes aside, or `git reset --keep`, which stops rather than lose them.",
	}
	cleanAll = guard.Rule{
		Code: "GIT_CLEAN", Verdict: protocol.VerdictBlock,
		Meaning: "`clean`, or `rm` of what `ls-files -o` lists, deletes untracked files throughout the tree",
		Safer:   "List them with `git clean -n` and remove the ones that you made, or use `git stash -u`.",
	}
	discardAll = guard.Rule{
		Code: "GIT_DISCARD_ALL", Verdict: protocol.VerdictBlock,
		Meaning: "`checkout`, `restore`, `switch`, `rm` or a reversed diff discards changes throughout the tree",
		Safer:   "Use `git stash`, or name the files whose changes are yours to discard.",
	}
	discardFolder = guard.Rule{
		Code: "GIT_DISCARD_FOLDER", Verdict: protocol.VerdictRequireApproval,
		Meaning: "uncommitted work is discarded in a folder, a pattern, a worktree or a submodule, or what is staged by `reset --merge`",
		Safer:   "Commit or stash what is there first, or name each file.",
	}
	discardFile = guard.Rule{
		Code: "GIT_DISCARD_FILE", Verdict: protocol.VerdictWarn,
		Meaning: "uncommitted work is discarded in a named file",
		Safer:   "Check with `git diff` that the changes are yours.",
	}
	stashClear = guard.Rule{
		Code: "GIT_STASH_CLEAR", Verdict: protocol.VerdictBlock,
		Meaning: "every stash is deleted",
		Safer:   "Leave the stashes, which may be the user's.",
	}
	stashDrop = guard.Rule{
		Code: "GIT_STASH_DROP", Verdict: protocol.VerdictRequireApproval,
		Meaning: "one stash is deleted",
		Safer:   "Use `git stash pop`, which drops a stash only once it is applied.",
	}
	refDelete = guard.Rule{
		Code: "GIT_REF_DELETE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a local ref is deleted, or a branch that is not known to be merged or pushed",
		Safer:   "Use `git branch -d`, which deletes only what is merged.",
	}
	refOverwrite = guard.Rule{
		Code: "GIT_REF_OVERWRITE", Verdict: protocol.VerdictWarn,
		Meaning: "a local branch is moved by force, or a tag is moved or deleted",
		Safer:   "Use a new name, so that the old commits keep theirs.",
	}
	recoveryLoss = guard.Rule{
		Code: "GIT_RECOVERY_LOSS", Verdict: protocol.VerdictBlock,
		Meaning: "reflogs or unreachable objects, by which lost work is recovered, are deleted early",
		Safer:   "Run plain `git gc`, which keeps what is recent.",
	}
	historyRewrite = guard.Rule{
		Code: "GIT_HISTORY_REWRITE", Verdict: protocol.VerdictBlock,
		Meaning: "`filter-branch`, `filter-repo`, or `lfs migrate` of pushed commits",
		Safer:   "Make the change in a new commit, and leave a rewrite of history to the user.",
	}
	destructiveConfig = guard.Rule{
		Code: "GIT_DESTRUCTIVE_CONFIG", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a setting or alias is saved that makes a plain command destructive",
		Safer:   "Leave the configuration as it is, and write each command out in full.",
	}
	unresolved = guard.Rule{
		Code: "GIT_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a subcommand, option or setting that could lose work can't be resolved",
		Safer:   "Write the subcommand and its options out in full.",
	}
)
