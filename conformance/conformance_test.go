package conformance_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance"
)

var claudeVectors = []string{
	"launch/api-key-only-when-declared", "launch/declared-inputs", "launch/refusals", "launch/strict-hermetic",
	"launch/ten-operations-offered",
	"replay/auth-expired", "replay/cut-off", "replay/denied-call", "replay/session", "replay/subagent",
	"replay/unknown-records", "replay/usage-counted-once",
	"control/allow", "control/deadline", "control/deny", "control/interrupt", "control/refused-commands",
	"control/replace", "control/second-gate", "control/transcript-retained",
}

func TestClaudePassesItsTwentyVectors(t *testing.T) {
	var ids []string
	for result := range conformance.Run(t.Context(), claude.Adapter{}, func(string) bool { return true }) {
		ids = append(ids, result.ID)
		if !result.Passed {
			t.Errorf("%s: %s", result.ID, result.Detail)
		}
		if !strings.HasPrefix(result.ID, result.Tier+"/") || result.Detail == "" {
			t.Errorf("%s has the tier %q and the reason %q", result.ID, result.Tier, result.Detail)
		}
	}
	if diff := cmp.Diff(claudeVectors, ids); diff != "" {
		t.Errorf("vectors (-want +got):\n%s", diff)
	}
}

func TestEveryVectorCanFail(t *testing.T) {
	if diff := cmp.Diff(slices.Sorted(slices.Values(claudeVectors)), slices.Sorted(maps.Keys(faults))); diff != "" {
		t.Fatalf("each vector needs a fault (-vectors +faults):\n%s", diff)
	}
	for id, f := range faults {
		t.Run(id, func(t *testing.T) {
			result := runOne(t, faulty{fault: f}, id)
			if result.Passed || !strings.Contains(result.Detail, f.complaint) {
				t.Errorf("with an adapter that %s, passed is %t and the detail %q; want a failure that says %q", f.does, result.Passed, result.Detail, f.complaint)
			}
		})
	}
}

// Otherwise the wrapper could be what fails the vectors, and not its fault.
func TestTheWrapperAloneFailsNothing(t *testing.T) {
	for _, id := range []string{"launch/strict-hermetic", "replay/session", "control/interrupt"} {
		if result := runOne(t, faulty{}, id); !result.Passed {
			t.Errorf("%s: %s", id, result.Detail)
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
