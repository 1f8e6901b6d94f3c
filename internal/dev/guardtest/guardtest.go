// Package guardtest is what the guards' tests share.
//
// A guard's testdata folder has two txtar archives. site.txtar holds the files of
// a workspace. In scripts.txtar each section is named for the codes that its lines
// earn, or "none". A line is one case, with ⏎ for a line break.
package guardtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// A Guard is the one under test.
type Guard struct {
	Check  func(*guard.Scan, guard.Command)
	Prefix string // of the codes that count, beside guard.TooLarge
}

// Judge gives the codes that the guard finds in a script.
func (g Guard) Judge(site guard.Site, script string) string {
	s := &guard.Scan{Site: site}
	shell.Script(s, script, func(c guard.Command) { g.Check(s, c) })
	return g.Codes(s)
}

// Codes gives a scan's codes, sorted, each once and with spaces between them.
func (g Guard) Codes(s *guard.Scan) string {
	var codes []string
	for _, f := range s.Findings {
		if strings.HasPrefix(f.Code, g.Prefix) || f.Code == guard.TooLarge.Code {
			codes = append(codes, f.Code)
		}
	}
	slices.Sort(codes)
	return strings.Join(slices.Compact(codes), " ")
}

// A Case is text to classify, and the codes that it earns.
type Case struct{ Text, Codes string }

// Want fails the test unless the case earned its codes.
func (c Case) Want(t testing.TB, got string) {
	t.Helper()
	if got != c.Codes {
		t.Errorf("%q: got %q, want %q", c.Text, got, c.Codes)
	}
}

// Read makes the site of a testdata folder, and reads its scripts.
func Read(t testing.TB, testdata string) (guard.Site, []Case) {
	return NewSite(t, Files(t, testdata+"/site.txtar")), Cases(t, testdata+"/scripts.txtar")
}

// Cases reads an archive of cases, in order.
func Cases(t testing.TB, path string) (cases []Case) {
	archive, err := txtar.ParseFile(path)
	testkit.Must(t, err)
	for _, section := range archive.Files {
		codes := strings.TrimPrefix(section.Name, "none")
		for line := range strings.Lines(string(section.Data)) {
			text := strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n")
			cases = append(cases, Case{text, codes})
		}
	}
	return cases
}

// Cover fails the test for each rule that has no case of its own.
func Cover(t testing.TB, rules []guard.Rule, cases []Case) {
	t.Helper()
	for _, rule := range rules {
		if !slices.ContainsFunc(cases, func(c Case) bool { return c.Codes == rule.Code }) {
			t.Errorf("%s has no cases", rule.Code)
		}
	}
}

// Seed starts a fuzzer from the cases.
func Seed(f *testing.F, cases []Case) {
	for _, c := range cases {
		f.Add(c.Text)
	}
}

// Files reads an archive of files.
func Files(t testing.TB, path string) map[string]string {
	archive, err := txtar.ParseFile(path)
	testkit.Must(t, err)
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

// NewSite makes a workspace that holds files, in a home folder. A name such as
// "a -> b" makes a symlink.
func NewSite(t testing.TB, files map[string]string) guard.Site {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	home := filepath.Join(root, "home")
	work := filepath.Join(home, "project")
	testkit.Must(t, os.MkdirAll(work, 0o700))
	for name, text := range files {
		name, target, isLink := strings.Cut(name, " -> ")
		path := filepath.Join(work, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			testkit.Must(t, os.Symlink(target, path))
		} else {
			testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return guard.Site{Dir: work, Workspace: work, Home: home}
}

// Git runs the real git in the site's folder, once for each list of arguments, with none of this machine's settings.
func Git(t testing.TB, site guard.Site, commands ...string) {
	t.Helper()
	for _, args := range commands {
		cmd := exec.Command("git", strings.Fields("-c user.name=T -c user.email=t@example.com "+args)...)
		cmd.Dir, cmd.Env = site.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + site.Home, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
}
