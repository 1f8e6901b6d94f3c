package policy_test

import (
	"fmt"
	"log"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/policy"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/protocol"
)

// A run takes the policy as Options.Policy. It can also be asked directly.
func ExampleLoad() {
	defaults, err := policy.Load("")
	if err != nil {
		log.Panic(err)
	}
	call := adapter.Call{Name: "Bash", Operation: protocol.Operation{Op: protocol.Shell}, Command: "git push -f", Dir: "/work"}
	findings := defaults.Judge(call, runner.Site{Workspace: "/work"})
	fmt.Println(findings.Verdict(), findings.Codes())
	// Output: BLOCK GIT_FORCE_PUSH
}
