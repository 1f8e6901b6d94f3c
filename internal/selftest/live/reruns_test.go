package live

import (
	"flag"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/vendors"
)

var reruns = flag.Int("reruns", 0, "how often TestReruns repeats each taped run")

// TestReruns is the tape's rerun vectors at length, for a fault that only some orders of events would show.
func TestReruns(t *testing.T) {
	if *reruns < 1 {
		t.Skip("a campaign; give -reruns 20")
	}
	program := vendortest.Metaharness(t)
	tapers := map[string]taper{"claude": claudeTaper, "codex": codexTaper}
	for _, a := range vendors.All {
		for _, version := range a.Capabilities(false).VersionsPinned {
			target := released(t, program, a, version)
			for _, v := range tapers[a.Kind()].reruns(*reruns) {
				t.Run(version+"/"+v.ID, func(t *testing.T) {
					t.Parallel()
					if result := v.runWithin(t.Context(), target, vectorTimeout+time.Duration(*reruns)*time.Minute); !result.Passed {
						t.Error(result.Detail)
					}
				})
			}
		}
	}
}
