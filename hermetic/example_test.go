package hermetic_test

import (
	"fmt"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/protocol"
)

// With no evidence the floor is unknown, and never OK.
func ExampleJudge() {
	plan := &adapter.LaunchPlan{Hermetic: protocol.HermeticLaunch{Mode: protocol.HermeticOff}}
	fmt.Println(hermetic.Judge(plan, adapter.Evidence{}, nil).Verdict)

	everyCallDecided := adapter.Evidence{Gates: protocol.OK}
	fmt.Println(hermetic.Judge(plan, everyCallDecided, nil).Verdict)
	// Output:
	// unk
	// ok
}
