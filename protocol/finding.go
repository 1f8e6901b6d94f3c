package protocol

import "slices"

// A PolicyVerdict is what a policy makes of a finding, or of a whole call.
type PolicyVerdict string

// The policy's verdicts, from the mildest.
const (
	VerdictAllow           PolicyVerdict = "ALLOW"
	VerdictWarn            PolicyVerdict = "WARN"
	VerdictRequireApproval PolicyVerdict = "REQUIRE_APPROVAL"
	VerdictBlock           PolicyVerdict = "BLOCK"
)

// PolicyVerdicts lists them all, from the mildest.
func PolicyVerdicts() []PolicyVerdict {
	return []PolicyVerdict{VerdictAllow, VerdictWarn, VerdictRequireApproval, VerdictBlock}
}

// Stricter returns the stricter of two verdicts. One that is not among the four
// counts as BLOCK.
func (v PolicyVerdict) Stricter(other PolicyVerdict) PolicyVerdict {
	all := PolicyVerdicts()
	a, b := slices.Index(all, v), slices.Index(all, other)
	if a < 0 || b < 0 {
		return VerdictBlock
	}
	return all[max(a, b)]
}

// Stops reports whether enforcing the verdict keeps a call from going ahead unasked.
func (v PolicyVerdict) Stops() bool { return v.Stricter(VerdictWarn) != VerdictWarn }

// A Finding is one thing that a call would do, and the policy's verdict on it.
type Finding struct {
	Code    string        `json:"code"` // stable, as in SQL_UNBOUNDED_WRITE
	Verdict PolicyVerdict `json:"verdict"`
	Message string        `json:"message"`
	Part    string        `json:"part"`  // the offending part of the call
	Safer   string        `json:"safer"` // what to do instead
	// Observed marks a finding that the policy records and never acts on.
	Observed bool `json:"observed,omitzero,omitempty"`
}
