package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

// PlaceholderKey is the credential of a run that has none.
const PlaceholderKey = "metaharness-placeholder"

// ErrNoModel refuses a run that would send [PlaceholderKey] to the vendor's own API.
var ErrNoModel = fmt.Errorf("%w none sends a placeholder key, which no real model accepts; add --model-script or --model-endpoint",
	advice.Flag("credentials"))

// CheckEffort refuses an effort that the vendor does not know.
func CheckEffort(effort string, known []string) error {
	if slices.Contains(known, effort) {
		return nil
	}
	return fmt.Errorf("%w: unknown value %q; use one of %s", advice.Flag("effort"), effort, text.List(known))
}

// FoundUnder lists, in order, the surveyed files whose paths begin with prefix.
func FoundUnder(host adapter.Host, prefix string) []string {
	files := slices.Sorted(maps.Keys(host.Found))
	return slices.DeleteFunc(files, func(file string) bool { return !strings.HasPrefix(file, prefix) })
}
