package vendortest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/selftest/rig"
)

// Racing reports whether this test runs under the race detector.
func Racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Metaharness returns the test's own copy of the program, with the race detector if the test has it.
func Metaharness(t testing.TB) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "metaharness")
	if err := Build(t.Context(), program); err != nil {
		t.Fatal(err)
	}
	return program
}

// Build copies the program to a file.
func Build(ctx context.Context, copyTo string) error {
	kept, err := built()
	if err != nil {
		return fmt.Errorf("building metaharness, which takes its checkout: %w", err)
	}
	lock, err := filelock.Open(kept, os.O_RDONLY, filelock.Shared.Wait)
	if err != nil {
		return err
	}
	defer lock.Close()
	// A file that this process had open for writing could be busy when a parallel test starts it.
	return child.Run(child.Command(ctx, "", nil, "cp", filepath.Join(kept, "metaharness"), copyTo))
}

// built is the cache's folder with a checkout's last build. Go finds that up to date,
// which spares each package's tests the seconds of a link.
var built = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	_, source, _, _ := runtime.Caller(0)
	race := fmt.Sprintf("-race=%t", Racing())
	kept := filepath.Join(cache, "metaharness-test", digest.Of([]byte(source + race))[:16])
	if err := os.MkdirAll(kept, 0o700); err != nil {
		return "", err
	}
	lock, err := filelock.Open(kept, os.O_RDONLY, filelock.Exclusive.Wait)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	const main = "github.com/metaharness/metaharness/cmd/metaharness"
	return kept, child.Run(child.Command(context.Background(), "", nil, "go", "build", race, "-o", kept, main))
})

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

// Podman is an engine of the test's own.
func Podman(t testing.TB) *rig.Podman {
	t.Helper()
	Tool(t, "podman")
	podman, err := rig.NewPodman()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(podman.Close)
	return podman
}
