package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// A newcomer is a user with an empty home, outside the checkout.
type newcomer struct {
	program string
	pin     string   // the real vendor binary, for a test that needs it
	onPath  bool     // it is on the PATH, and not installed
	codex   string   // the folder of the other vendor's
	tools   []string // more programs for the PATH
}

func newNewcomer(t *testing.T, needsVendor bool) newcomer {
	t.Helper()
	n := newcomer{program: vendortest.Metaharness(t)}
	if needsVendor {
		n.pin = vendortest.Binary(t, claude.Adapter{}, claude.Adapter{}.Capabilities(false).VersionsPinned[0])
		version := codex.Adapter{}.Capabilities(false).VersionsPinned[0]
		n.codex, _, _ = strings.Cut(vendortest.Binary(t, codex.Adapter{}, version), "/"+version+"/")
	}
	return n
}

// newEvaluator is for a test of many runs. It has the newest Claude Code, which starts several times sooner.
func newEvaluator(t *testing.T) newcomer {
	t.Helper()
	n, versions := newNewcomer(t, true), claude.Adapter{}.Capabilities(false).VersionsPinned
	n.pin, n.onPath = vendortest.Binary(t, claude.Adapter{}, versions[len(versions)-1]), true
	return n
}

// env makes a home in dir. PATH has only the tools that the tests name, so
// that a vendor's binary on this machine is never found.
func (n newcomer) env(dir string) ([]string, error) {
	home, bin := filepath.Join(dir, ".home"), filepath.Join(dir, ".bin")
	installs := filepath.Join(home, ".cache/metaharness/claude")
	errs := []error{os.MkdirAll(installs, 0o700), os.Mkdir(bin, 0o700), os.Symlink(n.program, filepath.Join(bin, "metaharness"))}
	if n.pin != "" {
		errs = append(errs, os.Symlink(n.codex, filepath.Join(installs, "../codex")))
	}
	if n.onPath {
		errs = append(errs, os.Symlink(n.pin, filepath.Join(bin, "claude")))
	} else if n.pin != "" {
		errs = append(errs, os.Symlink(filepath.Dir(n.pin), filepath.Join(installs, filepath.Base(filepath.Dir(n.pin)))))
	}
	for tool := range strings.FieldsSeq("sh bash env git node cat touch ls grep sed mkdir printf sleep cp mv rm head tail wc tr") {
		if path, err := exec.LookPath(tool); err == nil {
			errs = append(errs, os.Symlink(path, filepath.Join(bin, tool)))
		}
	}
	for _, tool := range n.tools {
		errs = append(errs, os.Symlink(tool, filepath.Join(bin, filepath.Base(tool))))
	}
	return []string{
		"HOME=" + home, "PATH=" + bin, "LANG=C.UTF-8", "GORACE=halt_on_error=1 atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=user", "GIT_AUTHOR_EMAIL=user@example.invalid", "GIT_COMMITTER_NAME=user", "GIT_COMMITTER_EMAIL=user@example.invalid",
	}, errors.Join(errs...)
}

// Scripts whose name begins with real_ need the vendor's binary.
func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../../testdata/script/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	samples, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	groups := map[bool][]string{}
	for _, file := range files {
		real := strings.HasPrefix(filepath.Base(file), "real_")
		groups[real] = append(groups[real], file)
	}
	for name, real := range map[string]bool{"offline": false, "real": true} {
		t.Run(name, func(t *testing.T) {
			user := newNewcomer(t, real)
			testscript.Run(t, testscript.Params{
				Files: groups[real], RequireExplicitExec: true, RequireUniqueNames: true,
				Setup: func(e *testscript.Env) error {
					env, err := user.env(e.WorkDir)
					e.Vars = append(e.Vars, append(env, "PIN="+user.pin, "SAMPLES="+samples)...)
					return err
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "windows": windows},
			})
		})
	}
}

// exits CODE PROGRAM ARGS… wants just that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// windows FILE… saves files again with a byte order mark and CRLF.
func windows(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte("\ufeff"+strings.ReplaceAll(ts.ReadFile(file), "\n", "\r\n")), 0o600))
	}
}
