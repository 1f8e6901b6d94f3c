package gate

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Ruling is a call and the decision on it, as the journal will have them. Its
// decision is Ask while it needs an approval.
type Ruling struct {
	journal.Entry

	call Call
	why  string // what a refusal says after the findings
}

// Judge puts a call to the policy. It records nothing.
func (g *Gate) Judge(call Call) Ruling {
	call.Resource = g.Resource
	var findings protocol.Findings
	if g.Policy != nil {
		findings = g.Policy.Examine(call, g.Site)
	}
	return g.Rule(call, findings)
}

// Rule turns findings into a decision.
func (g *Gate) Rule(call Call, findings protocol.Findings) Ruling {
	call.Resource = g.Resource
	r := Ruling{Entry: call.entry(), call: call}
	r.Kind, r.Enforced = journal.Decided, new(g.Enforce)
	r.Verdict, r.Findings = findings.Verdict(), findings
	r.Decision, r.DecidedBy, r.By = journal.Allow, protocol.ByPolicy, findings.Deciding().Codes()
	switch {
	case !g.Enforce:
		r.DecidedBy = protocol.ByObserve
	case r.Verdict == protocol.VerdictRequireApproval:
		r.Decision = journal.Ask
	case r.Verdict.Stops():
		r.Decision = journal.Deny
	}
	return r
}

// Review judges a call that has waited, as it is now. Nobody is asked again, so
// one that needs an approval is denied.
func (g *Gate) Review(earlier Ruling, call Call) Ruling {
	r := g.Judge(call)
	r.Approval = earlier.Approval
	if r.Decision == journal.Ask {
		r.Decision = journal.Deny
		r.why = "This call needs an approval that it does not have, so it was not run."
	}
	return r
}

// changeIn says how a later ruling on the call goes beyond what a person saw in this one.
func (r Ruling) changeIn(later Ruling) string {
	unseen := slices.ContainsFunc(later.Findings.Deciding(), func(f protocol.Finding) bool {
		return !slices.Contains(r.Findings, f)
	})
	switch {
	case later.Decision == journal.Deny, later.Decision == journal.Ask && unseen:
		return strings.TrimSuffix(later.Findings.Deciding().Explain(), ".")
	case r.call.Changed != nil && r.call.Changed():
		return "the file that it would read was rewritten"
	}
	return ""
}

// BlockedLead begins each refusal, on every surface.
const BlockedLead = "Blocked by metaharness: "

// Refusal tells a model or a person why a call was denied.
func (r Ruling) Refusal() string {
	return BlockedLead + strings.TrimSpace(r.Findings.Deciding().Explain()+" "+r.why)
}
