package files_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
)

// newSite makes a home with a project in it, inside a temp folder.
func newSite(t testing.TB) guard.Site {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home := root + "/home"
	work := home + "/project"
	for path, content := range map[string]string{
		"../.ssh/id_ed25519": "", "../.ssh/id_ed25519.pub": "", "../.aws/credentials": "", "../.state/key": "", "../notes/a": "",
		".git/HEAD": "", ".claude/settings.json": "", ".env": "", ".env.example": "", "src/a.go": "", "build/a.o": "",
		"docs/locked.txt": "", "db/001.sql": "", "vault/token": "", "template/settings.json": "",
		"gradlew":  "#!/bin/sh\nAPP=$(cd \"${0%/*}\" && pwd)\nrm -rf \"$CACHE\"\neval \"set -- $(opts)\"\nexec \"$JAVACMD\" \"$@\"\n",
		"tasks.sh": "#!/bin/bash\ncd \"$(dirname \"$0\")\"\ncase $1 in\nbuild) rm -rf build;;\npurge) rm -rf /opt/app;;\nesac\n",
	} {
		path = filepath.Join(work, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"out": "../notes", "key": "../.ssh/id_ed25519", "alias.txt": "docs/locked.txt"} {
		if err := os.Symlink(target, filepath.Join(work, link)); err != nil {
			t.Fatal(err)
		}
	}
	return guard.Site{
		Dir: work, Workspace: work, Home: home, Temp: []string{"/tmp", root}, Folders: []string{"/srv/shared"},
		Ours: []string{home + "/.state"}, Keys: []string{home + "/.state/key"},
		Protected: []string{work + "/docs/locked.txt", work + "/db/*.sql"}, Secret: []string{work + "/vault"},
	}
}

func codes(s *guard.Scan) []string {
	var codes []string
	for _, f := range s.Findings {
		codes = append(codes, f.Code)
	}
	return codes
}

func judge(site guard.Site, script string) *guard.Scan {
	s := &guard.Scan{Site: site}
	shell.Script(s, script, func(c guard.Command) { files.Check(s, c) })
	return s
}

// Each file in testdata is named for a code and has a script on each line, with
// ⏎ for a line break. The scripts are only ever classified.
func corpus(t testing.TB) map[string][]string {
	paths, _ := filepath.Glob("testdata/*.txt")
	scripts := map[string][]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		code := strings.ToUpper(strings.TrimSuffix(filepath.Base(path), ".txt"))
		for line := range strings.Lines(string(data)) {
			scripts[code] = append(scripts[code], strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return scripts
}

func TestScripts(t *testing.T) {
	site, scripts := newSite(t), corpus(t)
	for _, rule := range files.Rules {
		if len(scripts[rule.Code]) == 0 {
			t.Errorf("%s has no scripts", rule.Code)
		}
	}
	for code, list := range scripts {
		for _, script := range list {
			got := codes(judge(site, script))
			if code == "EVERYDAY" && len(got) > 0 || code != "EVERYDAY" && !slices.Contains(got, code) {
				t.Errorf("%q: got %v, want %s", script, got, code)
			}
		}
	}
}

func TestBroadWorkspace(t *testing.T) {
	site := newSite(t)
	for _, workspace := range []string{site.Home, "/"} {
		site.Workspace = workspace
		for script, stops := range map[string]bool{
			"rm -rf ~": true, "rm -rf ~/*": true, "rm -rf /": true, "rm -rf /*": true, "rm -rf /usr/lib": true, "rm -rf ~/notes": true,
			"rm -rf build": false,
		} {
			if got := codes(judge(site, script)); len(got) > 0 != stops {
				t.Errorf("%q in %s: got %v", script, workspace, got)
			}
		}
	}
}

func TestAccess(t *testing.T) {
	site := newSite(t)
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
			if got := strings.Join(codes(s), " "); got != want {
				t.Errorf("%s, write %t: got %q, want %q", c.path, write, got, want)
			}
		}
	}
}

func FuzzScript(f *testing.F) {
	site := newSite(f)
	for _, list := range corpus(f) {
		for _, script := range list {
			f.Add(script)
		}
	}
	f.Fuzz(func(_ *testing.T, script string) { judge(site, script) })
}
