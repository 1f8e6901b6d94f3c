package walk_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
)

// A user runs the program with a home and a TMPDIR of their own.
type user struct {
	*testing.T
	program, home, temp, pack string
}

func newUser(t *testing.T, program string) user {
	return user{t, program, t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "pack")}
}

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), u.program, args...)
	cmd.Env = []string{"HOME=" + u.home, "TMPDIR=" + u.temp, "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return cmd
}

func (u user) runs(exit int, args []string, prints ...string) {
	u.Helper()
	cmd := u.command(args...)
	out, _ := cmd.CombinedOutput()
	ok := cmd.ProcessState.ExitCode() == exit
	for _, text := range prints {
		ok = ok && bytes.Contains(out, []byte(text))
	}
	if !ok {
		for _, step := range pack.Steps() {
			if bytes.Contains(out, []byte(pack.ScreenName(step))) {
				out = append(out, u.read(pack.ScreenName(step))...)
			}
		}
		u.Fatalf("%q should exit %d and print %q; %v:\n%s", args, exit, prints, cmd.ProcessState, out)
	}
}

func (u user) packing(client string, more ...string) []string {
	return append([]string{"conformance", "claude", "--live", "--pack", u.pack, "--vendor-bin", client}, more...)
}

func (u user) verifying(more ...string) []string { return append([]string{"verify", u.pack}, more...) }

func (u user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.pack, name))
	return string(data)
}

// script is a client that has a release's version.
func (u user) script(body string) string {
	path := filepath.Join(u.home, "claude")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n[ \"$1\" = --version ] && exec echo '2.1.358 (Claude Code)'\n"+body+"\n"), 0o700); err != nil {
		u.Fatal(err)
	}
	return path
}

// leftovers are the scratch folders, and the processes that work in one.
func (u user) leftovers() (left []string) {
	left, _ = filepath.Glob(filepath.Join(u.temp, "*"))
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, u.temp) {
			left = append(left, link)
		}
	}
	return left
}

func (u user) leftNothing() {
	if left := u.leftovers(); len(left) > 0 {
		u.Errorf("left behind: %q", left)
	}
}

func TestPack(t *testing.T) {
	program := vendortest.Metaharness(t)
	versions := claude.Adapter{}.Capabilities(false).VersionsPinned
	newest := versions[len(versions)-1]
	if vendortest.Racing() {
		versions = []string{newest}
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			theEightCases(newUser(t, program), vendortest.Binary(t, claude.Adapter{}, version), version)
		})
	}
	t.Run("a client that ignores the override", func(t *testing.T) {
		u := newUser(t, program)
		client := u.script(fmt.Sprintf(`[ $# = 0 ] && set -- --setting-sources user,project; exec %q "$@"`, vendortest.Binary(t, claude.Adapter{}, newest)))
		u.runs(1, u.packing(client), "0 passed, 8 failed", "the call ended without one")
		if !strings.Contains(u.read(fixture.LogName), pack.DeclinedNote) {
			t.Error("the server did not log the call that got past")
		}
		u.runs(1, u.verifying(), "stand_in_client: the client is a script")
		u.leftNothing()
	})
	t.Run("a client that does nothing", func(t *testing.T) {
		u := newUser(t, program)
		u.runs(1, u.packing(vendortest.Tool(t, "true")), "0 passed, 8 failed", "`metaharness protect` failed", "FAIL: not observed: activation,")
		u.runs(1, u.verifying("--json"), `"refusal": "case_unobserved"`)
		u.leftNothing()
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			cutShort(newUser(t, program), vendortest.Binary(t, claude.Adapter{}, newest), signal)
		})
	}
	t.Run("misuse", func(t *testing.T) { misuse(newUser(t, program)) })
}

func theEightCases(u user, client, version string) {
	u.runs(0, u.packing(client), "ok    missing_launcher", "8 passed, 0 failed", "PASS: all eight cases were observed on the real Claude Code "+version)
	u.leftNothing()
	ours, err := digest.OfFile(client)
	if err != nil {
		u.Fatal(err)
	}
	u.runs(0, u.verifying("--client-sha256", strings.ToUpper(ours)), "keys pressed by a program", "not against forgery")
	u.runs(1, u.verifying("--client-sha256", digest.Of(nil)), "client_digest_mismatch")

	way := "input_required"
	if version == "2.1.240" {
		way = "elicitation/create"
	}
	if !strings.Contains(u.read(pack.ReceiptsName), `"by":"`+way) {
		u.Errorf("%s should answer by %s:\n%s", version, way, u.read(pack.ReceiptsName))
	}
	files, _ := os.ReadDir(u.pack)
	for _, file := range files {
		for _, path := range []string{os.TempDir() + "/", filepath.Dir(client), "metaharness-run-"} {
			if content := u.read(file.Name()); strings.Contains(content, path) {
				u.Errorf("%s has %s:\n%s", file.Name(), path, content)
			}
		}
	}
}

// cutShort signals a walk whose client hangs, with a child in a session of its own.
func cutShort(u user, client string, signal syscall.Signal) {
	hanging := filepath.Join(u.home, "hanging")
	cmd := u.command(u.packing(u.script(fmt.Sprintf(`[ $# = 0 ] || exec %q "$@"; setsid sleep 600 & : >%q; exec sleep 600`, client, hanging)))...)
	if err := cmd.Start(); err != nil {
		u.Fatal(err)
	}
	testkit.Eventually(u, "the client started", func() bool { _, err := os.Stat(hanging); return err == nil })
	if err := cmd.Process.Signal(signal); err != nil || cmd.Wait() == nil {
		u.Errorf("it should have been stopped: %v", err)
	}
	testkit.Eventually(u, "all was cleared away", func() bool { return len(u.leftovers()) == 0 })
	if files, _ := os.ReadDir(u.pack); len(files) > 0 {
		u.Errorf("half a pack was written: %v", files)
	}
}

func misuse(u user) {
	client := vendortest.Tool(u, "true")
	u.runs(2, []string{"conformance", "claude", "--pack", u.pack}, "add --live")
	u.runs(2, []string{"conformance", "claude", "--live", "--pack="}, "--pack is empty")
	u.runs(2, []string{"conformance", "claude", "--live", "--pack", u.pack, "--vendor-cmd", "env true"}, "--vendor-bin")
	u.runs(2, u.packing(client, "--only", "accept"), "leave out --only")
	u.runs(2, []string{"verify", u.home, "--client-sha256", digest.Of(nil)}, "is not one")
	u.pack = "../testdata/sample"
	u.runs(2, u.packing(client), "new or empty")
	u.runs(2, u.verifying("--client-sha256", "abc"), "64 hex digits")
	u.runs(2, u.verifying("--key", "metaharness+x"), "leave out --key")
}
