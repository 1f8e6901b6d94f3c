package conformance_test

import (
	"context"
	"fmt"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance"
)

// An adapter is checked with no vendor binary, model or network.
func ExampleRun() {
	wanted := func(id string) bool { return id == "control/deny" }
	for result := range conformance.Run(context.Background(), claude.Adapter{}, wanted) {
		fmt.Println(result.ID, result.Passed)
	}
	// Output: control/deny true
}
