package origin

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

func folderAfter(t *testing.T, dir, script string) Folder {
	t.Helper()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `commit() { git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm c; }; `+script)
	cmd.Dir, cmd.Env = dir, env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return Folder{Dir: dir, Environ: env, Mask: func(content []byte) []byte { return content }}
}

// restored gives a new folder, in which the noted one is at prefix.
func restored(t *testing.T, folder Folder, noted tape.Files, archive []byte, prefix string) (root string) {
	t.Helper()
	root = t.TempDir()
	if noted.Commit != "" {
		commit, err := workspace.FindCommit(t.Context(), folder.Dir, noted.Commit)
		if err == nil {
			err = commit.CheckOutOn(t.Context(), root, workspace.Branch(noted.Branch))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := folder.Restore(t.Context(), filepath.Join(root, prefix), noted, archive); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestGitSaysWhatItDidAndDependenciesAreThere(t *testing.T) {
	const look = "{ git status; git log --oneline; git describe --tags; ls -A . deps; }"
	const past = "git init -q -b topic; echo /deps > .gitignore; commit; git tag v1; echo 1 > file; commit; echo 2 > file; commit; " +
		"mkdir deps; echo $PWD/src > deps/path; echo 3 > file; "
	for name, script := range map[string]string{
		"on a branch":       past,
		"ahead of a remote": past + "git remote add far nowhere; git update-ref refs/remotes/far/trunk HEAD~; git branch -qu far/trunk; ",
	} {
		t.Run(name, func(t *testing.T) {
			seen := filepath.Join(t.TempDir(), "seen")
			folder := folderAfter(t, t.TempDir(), script+look+" > "+seen)
			folder.Skip = []string{filepath.Join(folder.Dir, "deps/records")}
			noted, archive := folder.Note(t.Context())
			folderAfter(t, folder.Dir, "git checkout -qb later; echo /newer >> .gitignore; commit; git tag v2; git update-ref refs/remotes/far/trunk HEAD; mkdir deps/records; touch newer")
			folderAfter(t, restored(t, folder, noted, archive, ""), look+" | diff - "+seen+"; grep $PWD/src deps/path; test $(git rev-list --all --count) = 3")
		})
	}
}

func TestTheFilesComeBackAsTheyWere(t *testing.T) {
	const changes = "cd in; echo 2 > edited; rm gone; git mv moved 'other name'; mkdir new; echo 3 > new/file; chmod +x new/file; ln -s edited link"
	const files = "mkdir in; for name in kept edited gone moved; do echo $name > in/$name; done; "
	for name, script := range map[string]string{
		"in a repository": files + "git init -q; commit; echo outside > beside; " + changes,
		"before a commit": files + "git init -q; git add -A; " + changes,
		"in none":         files,
	} {
		t.Run(name, func(t *testing.T) {
			folder := folderAfter(t, t.TempDir(), script)
			folder.Dir = filepath.Join(folder.Dir, "in")
			want, _ := digest.OfTree(folder.Dir, nil)
			noted, archive := folder.Note(t.Context())
			if again, _ := folder.Note(t.Context()); !Same(noted, again) {
				t.Errorf("%+v is not %+v", noted, again)
			}
			folderAfter(t, folder.Dir, "echo later > kept")
			if changed, _ := folder.Note(t.Context()); Same(noted, changed) {
				t.Error("an edit went unseen")
			}
			root := restored(t, folder, noted, archive, "in")
			if got, _ := digest.OfTree(filepath.Join(root, "in"), nil); got != want {
				t.Errorf("the files differ, from %+v", noted)
			}
		})
	}
}

func TestIgnoredFilesAndOursAreLeftOutAndTooMuchIsSaid(t *testing.T) {
	folder := folderAfter(t, t.TempDir(), "git init -q; echo built > .gitignore; commit")
	folder.Skip = []string{filepath.Join(folder.Dir, "records"), filepath.Dir(folder.Dir)}
	clean, _ := folder.Note(t.Context())
	folderAfter(t, folder.Dir, "touch built; mkdir records; touch records/one")
	if noted, _ := folder.Note(t.Context()); !Same(clean, noted) {
		t.Errorf("%+v is not %+v", noted, clean)
	}
	folderAfter(t, folder.Dir, "dd if=/dev/null of=large bs=1048576 seek=65")
	if noted, archive := folder.Note(t.Context()); noted.Lost == "" || archive != nil {
		t.Errorf("%+v", noted)
	}
}
