package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

func TestFilesMayVanishDuringTheCopy(t *testing.T) {
	testkit.Slow(t)
	source := tempDir(t)
	sh(t, source, "echo a >a; echo cache >.gitignore; "+repo)
	var server sync.WaitGroup
	stop := make(chan struct{})
	server.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
			}
			for i := range 20 {
				folder := filepath.Join(source, "cache", fmt.Sprint(i))
				_ = os.MkdirAll(folder, 0o755)
				_ = os.WriteFile(folder+"/file", nil, 0o644)
				_ = os.Symlink("file", folder+"/link")
			}
			_ = os.RemoveAll(filepath.Join(source, "cache"))
		}
	})
	defer server.Wait()
	defer close(stop)
	for range 15 {
		w := create(t, workspace.Options{Source: source})
		same(t, "what is unreadable", nil, w.Unreadable)
		same(t, "the patch", "", string(w.patch(t)))
	}
}

func TestSparseFilesStaySparse(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo start >large; echo middle | dd of=large bs=1048576 seek=500 2>&1; dd if=/dev/null of=large bs=1048576 seek=1024 2>&1\n"+
		"echo end | dd of=small bs=1048576 seek=8 2>&1")
	w := create(t, workspace.Options{Source: source})
	sh(t, w.dir, "cmp small "+source+"/small; test $(du -sk .. | cut -f1) -lt 2000")
	const probe = "wc -c <large; head -c 6 large; dd if=large bs=1048576 skip=500 count=1 2>/dev/null | head -c 7"
	same(t, "the large file", sh(t, source, probe), sh(t, w.dir, probe))
	same(t, "the status", "", sh(t, w.dir, "git status --short"))
	same(t, "the patch", "", string(w.patch(t)))
	same(t, "what is left out", nil, w.Omitted)
}

func TestPatchNeedsNeitherRepositoryNorOriginal(t *testing.T) {
	root := tempDir(t)
	sh(t, root, "mkdir source; cd source; echo a >a; echo b >b; "+repo+"cp -R . ../as-it-was")
	w := create(t, workspace.Options{Source: root + "/source"})
	sh(t, root, "echo person >source/a; rm -rf source/b source/.git")
	sh(t, w.dir, "rm -rf .git b; echo agent >>a")
	gitApply(t, root+"/as-it-was", w.patch(t))
	same(t, "the files", files(t, w.dir), files(t, root+"/as-it-was"))
}

func TestCopySharesNoFileWithTheOriginal(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; ln a b; "+repo+"git gc -q")
	w := create(t, workspace.Options{Source: source})
	same(t, "the files with another link", "", sh(t, w.dir, "find .. -type f -links +1"))
}

// diff-files reads no file, and lists each whose stamp does not fit the index.
func TestIndexFitsTheCopy(t *testing.T) {
	testkit.Slow(t)
	const files = "mkdir -p deep/er; for n in a dirty deep/er/a-long-name deep/er/a-longer-name z; do echo $n >$n; done\n" +
		"find . -name .git -prune -o -type f -exec touch -t 200102030405 {} +\n"
	const dirty = "echo DIRTY >new; touch -r dirty new; mv new dirty\n"
	for name, c := range map[string]struct{ before, stale string }{
		"version 2":     {files + repo + dirty, "dirty"},
		"version 3":     {files + repo + "git update-index --skip-worktree a\n" + dirty, "dirty"},
		"version 4":     {files + repo + "git update-index --index-version 4\n" + dirty, "dirty"},
		"SHA-256":       {files + "git init -q --object-format=sha256; git add -A; git commit -qm first\n" + dirty, "dirty"},
		"no repository": {files + "seq 1000000 >large; : >empty; cp a same; touch -t 200102030405 *", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := tempDir(t)
			sh(t, source, c.before)
			w := create(t, workspace.Options{Source: source})
			same(t, "the stale entries", c.stale, sh(t, w.dir, "git fsck --strict --no-dangling; git diff-files --name-only"))
			sh(t, w.dir, "for pack in $(find .git -name '*.idx'); do git verify-pack $pack; done")
		})
	}
}

func TestWhatAPatchCannotCarryIsNamedAndKept(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; echo b >b; echo '*.sock' >.gitignore; dd if=/dev/null of=was-large bs=1048576 seek=401 2>&1")
	w := create(t, workspace.Options{Source: source})
	sh(t, w.dir, `echo more >>a; rm b was-large; mkfifo b ignored.sock; mkdir d was-large; echo x >was-large/x; echo x >'d/git~1'
		dd if=/dev/null of=d/large bs=1048576 seek=1024 2>&1`)
	gitApply(t, source, w.patch(t))
	same(t, "the source", "a\nmore\nb", sh(t, source, "cat a b"))
	same(t, "what is left out", []workspace.Omission{
		{Name: "b", Why: "a pipe, socket or device"},
		{Name: "d/git~1", Why: "a name that git refuses"},
		{Name: "d/large", Why: "over the patch's limit of 400 MiB"},
		{Name: "was-large", Why: "over the patch's limit of 400 MiB"},
		{Name: "was-large/x", Why: "in the place of something that is left out"},
	}, w.Omitted)
	kept := filepath.Join(tempDir(t), "kept")
	if err := w.MoveOmitted(kept); err != nil {
		t.Fatal(err)
	}
	same(t, "what is kept", "./b\n./d/git~1\n./d/large\n./was-large/x", sh(t, kept, "find . ! -type d | sort"))
}
