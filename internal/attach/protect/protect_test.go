package protect

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// sample is a project that the stored sample protects. It stands for what users'
// machines hold, so don't refresh it. The live vectors make protections for real.
func sample(t *testing.T) (p Project, file string) {
	dir, err := realpath.Abs(t.TempDir())
	p, noProject := FindProject([]string{"HOME=" + dir}, dir)
	p.places.Managed, file = filepath.Join(dir, "managed"), fileOf(p.folder, "db")
	stored, unread := os.ReadFile("testdata/protection-1.json")
	err = errors.Join(err, noProject, unread, os.MkdirAll(p.folder, 0o700), os.WriteFile(file, stored, 0o600),
		os.WriteFile(filepath.Join(dir, ".mcp.json"), []byte(`{"mcpServers":{"db":{"command":"./db-server","args":["${DATABASE:-test}"]},"web":{"type":"http","url":"http://127.0.0.1:1"}}}`), 0o600),
		os.WriteFile(p.places.State, fmt.Appendf(nil, `{"projects":{%q:{"mcpServers":{"db":{"command":"/bin/sh","args":["proxy","protected",%q]}}}}}`, dir, file), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return p, file
}

func want(t *testing.T, p Project, state State, detail string) {
	t.Helper()
	if got := p.Status("db"); got.State != state || !strings.Contains(got.Detail, detail) {
		t.Errorf("got %+v, want %s and %q", got, state, detail)
	}
}

func TestSessionsShareTheLease(t *testing.T) {
	p, file := sample(t)
	want(t, p, Stale, "")
	first, err := p.Activate(file)
	second, secondErr := p.Activate(file)
	if err != nil || secondErr != nil {
		t.Fatal(err, secondErr)
	}
	if !slices.Equal(first.Server.Args, []string{"./db-server", "test"}) || len(first.Tools) != 3 || !first.Enforce || p.Status("db").Lease.Generation != 3 {
		t.Errorf("got %+v", first)
	}
	first.Close()
	want(t, p, Active, "")
	second.Close()
	want(t, p, Stale, "")
}

func TestWhatIsLostFailsClosedOrSaysSo(t *testing.T) {
	for _, content := range []string{"", "{", `{"format":"metaharness.protection/1","tools":[]}`, `{"format":"metaharness.protection/2"}`} {
		p, file := sample(t)
		if _, err := p.Activate(file + "-missing"); err == nil {
			t.Error("a proxy started with no state")
		}
		_ = os.WriteFile(file, []byte(content), 0o600)
		if _, err := p.Activate(file); err == nil {
			t.Errorf("a proxy started on %q", content)
		}
		want(t, p, Broken, "unprotect")
	}
	p, _ := sample(t)
	_ = os.Remove(p.places.State)
	want(t, p, Drifted, "with no proxy")
}

func TestTheEntrysPathFindsTheServer(t *testing.T) {
	p, _ := sample(t)
	bin := filepath.Join(p.places.Dir, "bin")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.WriteFile(filepath.Join(bin, "sh"), []byte("#!/bin/sh\necho own\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for folders, want := range map[string]string{"${HOME}/none:${HOME}/bin:/bin": "own\n", "bin": "own\n", "${HOME}/none": ""} {
		got, err := p.command(claudeconfig.MCPServer{Command: "sh", Env: map[string]string{"PATH": folders}}).Output()
		if string(got) != want || errors.Is(err, exec.ErrNotFound) != (want == "") {
			t.Errorf("PATH=%s gave %q and %v, want %q", folders, got, err, want)
		}
	}
}

func TestRefusalsAreNamed(t *testing.T) {
	p, _ := sample(t)
	for server, code := range map[string]string{"db": "already_protected", "web": "unsupported_transport", "other": "unknown_server"} {
		if refusal, _ := errors.AsType[*Refusal](p.Protect(t.Context(), Request{Server: server, Tools: []string{"a"}})); refusal == nil || refusal.Code != code {
			t.Errorf("%s gave %v, want %s", server, refusal, code)
		}
	}
}
