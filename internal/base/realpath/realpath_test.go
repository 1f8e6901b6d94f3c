package realpath

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func linked(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(root+"/a/b", 0o700)
	}
	for link, target := range map[string]string{"deep": "a/b", "a/up": "..", "absolute": root + "/deep", "dangling": "a/absent", "loop": "loop"} {
		if err == nil {
			err = os.Symlink(target, filepath.Join(root, link))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestResolve(t *testing.T) {
	root := linked(t)
	for path, want := range map[string]string{
		"//a/./b/":         "/a/b",
		"/deep/..":         "/a",
		"/a/up/a/up/deep":  "/a/b",
		"/absolute/new/x":  "/a/b/new/x",
		"/dangling":        "/a/absent",
		"/absent/../deep/": "/a/b",
	} {
		if got, err := Resolve(root + path); err != nil || got != root+want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, root+want)
		}
	}
	refused := []string{"", "relative", root + "/loop", root + "/nul\x00"}
	if runtime.GOOS == "linux" {
		refused = append(refused, "/proc/self/cwd")
	}
	for _, path := range refused {
		if got, err := Resolve(path); err == nil {
			t.Errorf("%q resolves to %s", path, got)
		}
	}
}

// A shell that followed a link leaves that spelling in PWD, while the kernel
// takes ".." from the real folder.
func TestAbs(t *testing.T) {
	root := linked(t)
	t.Chdir(root + "/deep")
	for path, want := range map[string]string{".": "/a/b", "..": "/a", root + "/deep/..": "/a"} {
		if got, err := Abs(path); err != nil || got != root+want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, root+want)
		}
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true,
		{"/a", "/ab"}: false, {"/a/b", "/a"}: false, {"", "/a"}: false, {"/", ""}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %t", pair[0], pair[1], want)
		}
	}
}
