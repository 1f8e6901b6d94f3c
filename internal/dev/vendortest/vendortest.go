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
// use. A test that can't have it is skipped under -short and fails otherwise.
func Binary(t testing.TB, a adapter.Adapter, version string) string {
	t.Helper()
	if testing.Short() && os.Getenv("CI") == "" {
		t.Skip("needs the real vendor binary")
	}
	binary, err := install.NewStore(a.Distribution(), os.Environ()).Install(t.Context(), version, io.Discard)
	if err != nil {
		t.Fatalf("%v\n`go test -short ./...` leaves out the tests that need it", err)
	}
	return binary
}
