package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestCloseRemovesReadOnlyFolders(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	d, err := New(1)
	testkit.Must(t, err)
	if info, err := os.Stat(d.Root); err != nil || info.Mode().Perm() != 0o700 || !realpath.Exists(d.Tmp) {
		t.Errorf("got %v, %v; want a private folder with its parts", info, err)
	}
	outside := t.TempDir()
	testkit.Must(t, errors.Join(os.MkdirAll(d.Home+"/a/b/c", 0o700), os.Symlink(outside, d.Home+"/a/link"), os.Chmod(d.Home+"/a/b", 0), os.Chmod(d.Home+"/a", 0o500)))
	testkit.Must(t, d.Close())
	if realpath.Exists(d.Root) || !realpath.Exists(outside) {
		t.Errorf("the folder exists: %t; what it linked to exists: %t", realpath.Exists(d.Root), realpath.Exists(outside))
	}
}

func TestSweepTakesOnlyWhatHasLostItsRun(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	live, err := New(1)
	testkit.Must(t, err)
	defer live.Close()
	dead, err := New(2)
	testkit.Must(t, err)
	testkit.Must(t, dead.lock.Close())
	starting, other, link := filepath.Join(tmp, prefix+"starting"), filepath.Join(tmp, "other"), filepath.Join(tmp, prefix+"link")
	testkit.Must(t, errors.Join(os.Mkdir(starting, 0o700), os.Mkdir(other, 0o700), os.WriteFile(filepath.Join(other, markFile), []byte("3"), 0o600), os.Symlink(other, link)))

	var killed []uint64
	Sweep(func(mark uint64) { killed = append(killed, mark) })
	if !slices.Equal(killed, []uint64{2}) {
		t.Errorf("killed the marks %v, want just 2", killed)
	}
	for path, want := range map[string]bool{dead.Root: false, live.Home: true, starting: true, other: true, link: true} {
		if realpath.Exists(path) != want {
			t.Errorf("%s exists: %t", path, !want)
		}
	}
}

func TestMissingTMPDIR(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	if _, err := New(1); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v, want the fix", err)
	}
}
