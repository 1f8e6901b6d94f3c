// Package vendortest gives tests and benchmarks this program, and the real vendor binaries.
package vendortest

import (
	"cmp"
	"context"
	"os"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/install"
)

// Binary returns a verified version, fetching it into the user's cache on first
// use. Under -short the test is skipped.
func Binary(t testing.TB, a adapter.Adapter, version string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the real vendor binary")
	}
	binary, err := Install(t.Context(), a, version)
	if err != nil {
		t.Fatalf("%v\n`go test -short ./...` leaves out the tests that need it", err)
	}
	return binary
}

// Install is [Binary] outside a test. An empty version is the pin.
func Install(ctx context.Context, a adapter.Adapter, version string) (string, error) {
	store := install.NewStore(a.Distribution(), os.Environ())
	return store.Install(ctx, cmp.Or(version, store.Pin()), os.Stderr)
}
