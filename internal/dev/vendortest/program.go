package vendortest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/metaharness/metaharness/internal/base/child"
)

// Racing reports whether this test runs under the race detector.
func Racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Metaharness builds the program, with the race detector if the test has it.
func Metaharness(t testing.TB) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "metaharness")
	args := []string{"go", "build", "-o", program}
	if Racing() {
		args = append(args, "-race")
	}
	args = append(args, "github.com/metaharness/metaharness/cmd/metaharness")
	if err := child.Run(child.Command(t.Context(), "", nil, args...)); err != nil {
		t.Fatalf("building metaharness: %v", err)
	}
	return program
}

// Tool finds a program that only some tests need. Without it a test is skipped,
// but in CI it fails.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs %s on PATH", name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
