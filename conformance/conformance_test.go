package conformance_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/conformance"
)

var faults = map[adapter.Adapter]map[string]fault{claude.Adapter{}: claudeFaults, codex.Adapter{}: codexFaults}

func TestEachAdapterPassesItsVectors(t *testing.T) {
	for a, faults := range faults {
		var ids []string
		for result := range conformance.Run(t.Context(), a, func(string) bool { return true }) {
			ids = append(ids, result.ID)
			if !result.Passed {
				t.Errorf("%T, %s: %s", a, result.ID, result.Detail)
			}
			if !strings.HasPrefix(result.ID, result.Tier+"/") || result.Detail == "" {
				t.Errorf("%s has the tier %q and the reason %q", result.ID, result.Tier, result.Detail)
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(ids)), slices.Sorted(maps.Keys(faults))); diff != "" {
			t.Errorf("%T: each vector needs a fault (-vectors +faults):\n%s", a, diff)
		}
	}
}

func TestEveryVectorCanFail(t *testing.T) {
	for a, faults := range faults {
		for id, f := range faults {
			t.Run(a.Capabilities(false).Adapter.ID+"/"+id, func(t *testing.T) {
				result := runOne(t, faulty{a, f}, id)
				if result.Passed || !strings.Contains(result.Detail, f.complaint) {
					t.Errorf("with an adapter that %s, passed is %t and the detail %q; want a failure that says %q", f.does, result.Passed, result.Detail, f.complaint)
				}
			})
		}
	}
}

// Otherwise the wrapper could be what fails the vectors, and not its fault.
func TestTheWrapperAloneFailsNothing(t *testing.T) {
	for a := range faults {
		for _, id := range []string{"launch/strict-hermetic", "replay/session", "control/replace"} {
			if result := runOne(t, faulty{Adapter: a}, id); !result.Passed {
				t.Errorf("%T, %s: %s", a, id, result.Detail)
			}
		}
	}
}

func runOne(t *testing.T, a adapter.Adapter, id string) conformance.Result {
	t.Helper()
	results := slices.Collect(conformance.Run(t.Context(), a, func(other string) bool { return other == id }))
	if len(results) != 1 {
		t.Fatalf("%s gave %d results", id, len(results))
	}
	return results[0]
}
