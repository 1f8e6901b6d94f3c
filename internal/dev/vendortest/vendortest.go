// Package vendortest gives tests the real vendor binaries.
package vendortest

import (
	"io"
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
	binary, err := install.NewStore(a.Distribution(), os.Environ()).Install(t.Context(), version, io.Discard)
	if err != nil {
		t.Fatalf("%v\n`go test -short ./...` leaves out the tests that need it", err)
	}
	return binary
}
