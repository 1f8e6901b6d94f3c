package vendortest

import (
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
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
	args := []string{"build", "-o", program}
	if Racing() {
		args = append(args, "-race")
	}
	if out, err := exec.CommandContext(t.Context(), "go", append(args, "github.com/metaharness/metaharness/cmd/metaharness")...).CombinedOutput(); err != nil {
		t.Fatalf("building metaharness: %v\n%s", err, out)
	}
	return program
}
