package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
)

func TestWhatGoStamps(t *testing.T) {
	const pseudo, commit = "v0.0.0-20260102030405-0123456789ab", "0123456789abcdef0123456789abcdef01234567"
	revision := []debug.BuildSetting{{Key: "vcs.revision", Value: commit}}
	for name, c := range map[string]struct {
		version  string
		settings []debug.BuildSetting
		want     Identity
	}{
		"go build":             {pseudo + dirty, revision, Identity{pseudo + dirty, commit}},
		"go build at a tag":    {"v1.2.3", revision, Identity{"v1.2.3", commit}},
		"go install at commit": {pseudo, nil, Identity{pseudo, commit[:12]}},
		"go install at a tag":  {"v1.2.3", nil, Identity{"v1.2.3", ""}},
		"go run":               {"(devel)", nil, Identity{}},
	} {
		got := stampedByGo(&debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings})
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestACheckoutAndItsArchiveAgree(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_DATE", "2026-01-02T03:04:05Z")
	shell := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", `commit() { git -c user.name=u -c user.email=u@example.invalid commit -qm m "$@"; }; `+script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	shell("git init -q; cp '" + sourceFolder() + "/.gitattributes' .; echo '$Format:" + commitFormat + "$' >archive.go; git add .")
	for _, step := range []struct{ script, version string }{
		{"commit", "v0.0.0-20260102030405-SHORT"},
		{"git tag v1.2.3", "v1.2.3"},
		{"commit --allow-empty", "v1.2.4-0.20260102030405-SHORT"},
		{"git tag v1.3.0-rc.1", "v1.3.0-rc.1"},
		{"touch new", "v1.3.0-rc.1+dirty"},
	} {
		commit := shell(step.script + "; git rev-parse HEAD")
		want := Identity{strings.Replace(step.version, "SHORT", commit[:12], 1), commit}
		if got, err := OfCheckout(t.Context(), dir); got != want {
			t.Errorf("after %s: got %v, %v; want %v", step.script, got, err, want)
		}
		want.Version = strings.TrimSuffix(want.Version, dirty)
		if got := ofCommit(shell("git archive HEAD | tar -xO archive.go")); got != want {
			t.Errorf("after %s, the archive has %v; want %v", step.script, got, want)
		}
	}
	shell("mkdir unpacked; touch unpacked/file")
	if got, err := OfCheckout(t.Context(), filepath.Join(dir, "unpacked")); err == nil {
		t.Errorf("files that the repository doesn't track got its identity, %v", got)
	}
	if ofCommit(archived).Version == "" && !regexp.MustCompile(`^.Format:`+regexp.QuoteMeta(commitFormat)+`.$`).MatchString(archived) {
		t.Errorf("archive.go has %q, and not the format %q", archived, commitFormat)
	}
}
