package gitdir

import (
	"path/filepath"
	"testing"
)

func TestFind(t *testing.T) {
	files := map[string]string{
		"/a/.git": "", "/a/.git/HEAD": "ref: refs/heads/main\n", "/a/.git/worktrees/b/commondir": "../..\n",
		"/b/.git":          "gitdir: /a/.git/worktrees/b\n",
		"/a/module/.git":   "gitdir: ../.git/modules/m\n",
		"/a/bare.git/HEAD": "ref: refs/heads/main\n",
		"/a/docs/HEAD":     "a heading",
	}
	disk := Disk{
		Exists:  func(path string) bool { _, ok := files[path]; return ok },
		Read:    func(path string) string { return files[path] },
		Resolve: func(path string) (string, error) { return filepath.Clean(path), nil },
	}
	for dir, want := range map[string]Repository{
		"/a/docs/x":        {"/a", "/a/.git", "/a/.git"},
		"/b/x":             {"/b", "/a/.git/worktrees/b", "/a/.git"},
		"/a/module":        {"/a/module", "/a/.git/modules/m", "/a/.git/modules/m"},
		"/a/bare.git/refs": {"", "/a/bare.git", "/a/bare.git"},
		"/c":               {},
		"":                 {},
	} {
		if got, found := disk.Find(dir); got != want || found != (want.Own != "") {
			t.Errorf("%q: got %v, %v; want %v", dir, got, found, want)
		}
	}
	if got, _ := disk.WorkTree("/a/bare.git"); got.Top != "/a" {
		t.Errorf("a bare repository is in the work tree around it, not in %q", got.Top)
	}
}
