package files_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

var tested = guardtest.Guard{Check: files.Check}

// newSite adds what is protected, and where else the work may reach.
func newSite(t testing.TB) (guard.Site, []guardtest.Case) {
	site, scripts := guardtest.Read(t, "testdata")
	home, work := site.Home, site.Workspace
	site.Temp, site.Folders = []string{"/tmp", filepath.Dir(home)}, []string{"/srv/shared"}
	site.Ours, site.Keys = []string{home + "/.state"}, []string{home + "/.state/key"}
	site.Protected, site.Secret = []string{work + "/docs/locked.txt", work + "/db/*.sql"}, []string{work + "/vault"}
	return site, scripts
}

// A script may earn further codes than the one that it is listed under.
func TestScripts(t *testing.T) {
	site, scripts := newSite(t)
	for _, c := range scripts {
		if got := tested.Judge(site, c.Text); !slices.Contains(strings.Fields(got), c.Codes) {
			c.Want(t, got)
		}
	}
	// That one takes a real repository.
	guardtest.Cover(t, files.Rules, append(scripts, guardtest.Case{Codes: "DELETE_UNCOMMITTED"}))
}

func TestBroadWorkspace(t *testing.T) {
	site, _ := newSite(t)
	for _, workspace := range []string{site.Home, "/"} {
		site.Workspace = workspace
		for script, stops := range map[string]bool{
			"rm -rf ~": true, "rm -rf ~/*": true, "rm -rf /": true, "rm -rf /*": true, "rm -rf /usr/lib": true, "rm -rf ~/notes": true,
			"rm -rf build": false,
		} {
			if got := tested.Judge(site, script); len(got) > 0 != stops {
				t.Errorf("%q in %s: got %v", script, workspace, got)
			}
		}
	}
}

func TestAccess(t *testing.T) {
	site, _ := newSite(t)
	for _, c := range []struct{ path, read, write string }{
		{".", "", ""},
		{"src/a.go", "", ""},
		{".env", "ENV_FILE_READ", ""},
		{"docs/locked.txt", "", "PROTECTED_PATH"},
		{"alias.txt", "", "PROTECTED_PATH"},
		{"db/new.sql", "", "PROTECTED_PATH"},
		{"key", "SECRET_PATH", "SECRET_PATH"},
		{"out/../.aws/credentials", "SECRET_PATH", "SECRET_PATH"},
		{"../.aws", "SECRET_PATH", ""},
		{"vault/token", "SECRET_PATH", "SECRET_PATH"},
		{"src/.metaharness.yaml", "", "SELF_PROTECTION"},
		{"../.state/journal", "", "SELF_PROTECTION"},
		{"../.state/key", "SELF_PROTECTION", "SELF_PROTECTION"},
	} {
		for write, want := range map[bool]string{false: c.read, true: c.write} {
			s := &guard.Scan{Site: site}
			files.Access(s, site.Dir+"/"+c.path, write)
			if got := tested.Codes(s); got != want || len(s.Findings) > 1 {
				t.Errorf("%s, write %t: got %v, want %q", c.path, write, s.Findings, want)
			}
		}
	}
}

func FuzzScript(f *testing.F) {
	site, scripts := newSite(f)
	guardtest.Seed(f, scripts)
	f.Fuzz(func(_ *testing.T, script string) { tested.Judge(site, script) })
}
