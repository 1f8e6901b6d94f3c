package workspace_test

import (
	"os"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// commits defines c, which makes a commit of each word. Git describe goes by their dates.
const commits = `git init -q -b main; at=1000000000
c() { for n; do at=$((at+60)); echo $n >$n; git add -A; GIT_COMMITTER_DATE="$at +0000" git commit -qm $n; done; }
`

// checkOut makes home the operator's, for the rest of the test.
func checkOut(t *testing.T, home, source, ref string) (string, error) {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/.gitconfig")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("HOME", home)
	commit, err := workspace.FindCommit(t.Context(), source, ref)
	if err != nil {
		return "", err
	}
	dir := tempDir(t)
	return dir, commit.CheckOut(t.Context(), dir)
}

func TestCheckOutDescribesItselfAndHasNothingLater(t *testing.T) {
	testkit.Slow(t)
	for name, c := range map[string]struct{ history, count string }{
		"no tag":                   {"c a b", "1"},
		"on a tag":                 {"c a b; git tag v1.2", "1"},
		"one after a tag":          {"c a b; git tag v1.1; c c; git tag -am x v1.2; c d", "2"},
		"two kinds of tag":         {"c a b; git tag -am x v1.1; c c; git tag v1.2; c d", "3"},
		"a merge of an older fork": {"c a b; git branch side; c c d e f g; git tag v1.2; git checkout -q side; c s; git checkout -q main; git merge -q side", "9"},
	} {
		t.Run(name, func(t *testing.T) {
			source := tempDir(t)
			sh(t, source, commits+c.history+"; git branch task; c solution; git tag -am later v2")
			dir, err := checkOut(t, tempDir(t), source, "task")
			if err != nil {
				t.Fatal(err)
			}
			const describe = "git describe --always --tags $REF; git describe --always $REF"
			same(t, "the description", sh(t, source, "REF=task; "+describe), sh(t, dir, describe))
			same(t, "the commits", c.count, sh(t, dir, "git fsck; git status --short; git rev-list --all --count"))
			all := sh(t, dir, "git tag; git cat-file --batch-all-objects --batch")
			if strings.Contains(all, "solution") || strings.Contains(all, "later") {
				t.Errorf("the repository holds the future:\n%q", all)
			}
		})
	}
}

func TestCheckOutOfAnotherUsersRepository(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a repository away")
	}
	source, home := tempDir(t), tempDir(t)
	sh(t, source, commits+"c a; git tag v1; c b; chown -R 65534 .")
	if _, err := checkOut(t, home, source, "HEAD"); err == nil || !strings.Contains(err.Error(), "another user owns") {
		t.Errorf("got %v, want the owner as the cause", err)
	}
	sh(t, home, asOperator(home)+"git config --global safe.directory "+source)
	dir, err := checkOut(t, home, source, "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the files", files(t, source), files(t, dir))
	same(t, "the tags", "v1", sh(t, dir, "git tag"))
}

func TestCheckOutHasTheOperatorsFilters(t *testing.T) {
	testkit.Slow(t)
	needs(t, "git-lfs")
	source, home := tempDir(t), tempDir(t)
	sh(t, source, asOperator(home)+withLFS+rot13+"echo 'b filter=rot' >>.gitattributes; echo first >a.bin; echo b >b; "+repo)
	want := files(t, source)
	sh(t, source, asOperator(home)+"echo solution >a.bin; git commit -qam second")
	original := everything(t, source)
	dir, err := checkOut(t, home, source, "HEAD~")
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the files", want, files(t, dir))
	same(t, "the status and the objects", "first", sh(t, dir, "git status --short; cat .git/lfs/objects/*/*/*"))
	same(t, "the original", original, everything(t, source))

	sh(t, source, "rm -r .git/lfs/objects")
	if _, err := checkOut(t, home, source, "HEAD~"); err == nil || !strings.Contains(err.Error(), "git lfs fetch") {
		t.Errorf("got %v, want the command that brings the content", err)
	}
}
