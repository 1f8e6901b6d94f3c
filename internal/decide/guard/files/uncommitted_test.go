package files_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

func TestDeletingEdits(t *testing.T) {
	const lost = "DELETE_UNCOMMITTED"
	for _, format := range []struct{ hash, index string }{{"sha1", "2"}, {"sha1", "4"}, {"sha256", "3"}} {
		tracked := map[string]string{}
		for _, name := range []string{"src/a/longer", "src2/a", "same/a", "touched/a", "staged/a", "dist/a", "zeta/a"} {
			tracked[name] = "old"
		}
		site := guardtest.NewSite(t, tracked)
		guardtest.Git(t, site, "init --object-format="+format.hash, "add .", "commit -m first")
		for name, text := range map[string]string{
			"src/a/longer": "longer", "same/a": "new", "touched/a": "old", "staged/a": "staged", "dist/a": "built", "src2/untracked": "x", "intended": "",
		} {
			path, earlier := filepath.Join(site.Dir, name), time.Now().Add(-time.Hour)
			if os.WriteFile(path, []byte(text), 0o600) != nil || os.Chtimes(path, earlier, earlier) != nil {
				t.Fatal("can't write", path)
			}
		}
		guardtest.Git(t, site, "add staged", "add -N intended", "update-index --index-version "+format.index)
		for script, want := range map[string]string{
			"rm -rf src": lost, "rm -r src/a/": lost, "rm -rf src/*": lost, "cd src && rm -rf a": lost, "rm -rf same": lost, "find src -delete": lost,
			"rm -rf src2 touched staged dist zeta missing": "", "rm src/a/longer": "", "find src -name '*.o' -delete": "",
		} {
			if got := tested.Judge(site, script); got != want {
				t.Errorf("%v, %q: got %q, want %q", format, script, got, want)
			}
		}
	}
}
