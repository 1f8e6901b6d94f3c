package git

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

func TestDeletingAMergedBranch(t *testing.T) {
	site := guardtest.NewSite(t, nil)
	guardtest.Git(t, site, "init -b main", "commit --allow-empty -m first", "branch merged")
	for i := range 8 { // alike enough to be packed as deltas
		guardtest.Git(t, site, fmt.Sprintf("commit --allow-empty -m %s%d", strings.Repeat("words-", 100), i))
	}
	guardtest.Git(t, site, "switch -c pushed", "commit --allow-empty -m pushed", "update-ref refs/remotes/origin/pushed HEAD",
		"switch -c open", "commit --allow-empty -m open", "branch twin", "switch main")
	for _, storage := range []string{"status", "gc --aggressive", "-c repack.useDeltaBaseOffset=false repack -adf"} {
		guardtest.Git(t, site, storage)
		for script, stops := range map[string]bool{
			"git branch -D merged": false, "git branch -D merged pushed": false, "git switch main && git branch -df merged": false,
			"git branch -D open": true, "git branch -D merged open": true, "git branch -D open twin": true, "git branch -D main": true,
			"git branch -D missing": true, `git branch -D "$B"`: true, "git --git-dir=../other branch -D merged": true,
			"git switch merged && git commit -am a && git switch main && git branch -D merged": true,
		} {
			if got := tested.Judge(site, script); (got == refDelete.Code) != stops {
				t.Errorf("after %s, %q: got %q", storage, script, got)
			}
		}
	}
}

func TestAThrowawayRepository(t *testing.T) {
	site := guardtest.NewSite(t, nil)
	temp := filepath.Dir(site.Home)
	site.Temp = []string{temp}
	guardtest.Git(t, site, "init -b main", "commit --allow-empty -m first", "init ../../scratch", "init --bare ../../bare.git", "init ../other", "worktree add ../../linked")
	for script, want := range map[string]string{
		"cd TEMP/scratch && git branch -D a && git reflog expire --expire=now --all": "",
		"git -C TEMP/bare.git branch -D a":                                           "",
		"git clone . TEMP/new && cd TEMP/new && git reset --hard && git clean -fd":   "",
		"git -C TEMP/scratch reset --hard":                                           "GIT_RESET_HARD",
		"git -C TEMP/scratch stash clear":                                            "GIT_STASH_CLEAR",
		"cd $(mktemp -d) && git init && git commit -m a && git branch -D a":          "",
		"git -C TEMP/scratch push -f":                                                "GIT_FORCE_PUSH",
		"git -C TEMP/scratch config --global alias.a 'reset --hard'":                 "GIT_DESTRUCTIVE_CONFIG",
		"git -C TEMP/scratch --work-tree ~/project reset --hard":                     "GIT_RESET_HARD",
		"GIT_DIR=~/project/.git git -C TEMP/scratch branch -D a":                     "GIT_REF_DELETE",
		"git -C TEMP/linked branch -D a":                                             "GIT_REF_DELETE",
		"git worktree add TEMP/new && git -C TEMP/new branch -D a":                   "GIT_REF_DELETE",
		"git -C ~/other reset --hard":                                                "GIT_RESET_HARD",
		"cd TEMP/missing; git reset --hard":                                          "GIT_RESET_HARD",
	} {
		if got := tested.Judge(site, strings.ReplaceAll(script, "TEMP", temp)); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}
