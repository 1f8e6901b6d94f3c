package runner

import (
	"testing"

	"github.com/metaharness/metaharness/internal/decide/approval"
)

type policyWithApprovers struct {
	Policy
	who approval.Approvers
}

func (p policyWithApprovers) Approvers() approval.Approvers { return p.who }

func TestAForkKeepsTheStricterApprovers(t *testing.T) {
	lenient := policyWithApprovers{who: approval.Approvers{AtConsole: true, LocalFallback: true}}
	strict := policyWithApprovers{who: approval.Approvers{AtConsole: true, NotOwner: true}}
	for _, other := range []Policy{nil, policyWithApprovers{}, lenient} {
		for _, forked := range []*forkedPolicy{{before: other, after: strict}, {before: strict, after: other}} {
			if got, _ := approversOf(forked); got != strict.who {
				t.Errorf("beside %+v: got %+v", other, got)
			}
		}
	}
}
