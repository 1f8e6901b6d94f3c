package report

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/browser"
)

type tab = browser.Tab

// newTab lets a page ask for nothing but itself.
func newTab(t testing.TB, b browser.Browser) *tab {
	t.Helper()
	return browser.NewTab(t, b, func(address string) bool {
		return strings.HasPrefix(address, "file://") && strings.HasSuffix(address, "/report.html")
	})
}
