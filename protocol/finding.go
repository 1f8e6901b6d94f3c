package protocol

import (
	"fmt"
	"slices"
	"strings"
)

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

// Findings are all that a policy found in one call.
type Findings []Finding

// Verdict is the strictest among them. An observed one counts as WARN at most.
func (fs Findings) Verdict() PolicyVerdict {
	verdict := VerdictAllow
	for _, f := range fs {
		verdict = verdict.Stricter(f.effect())
	}
	return verdict
}

func (f Finding) effect() PolicyVerdict {
	if f.Observed && f.Verdict.Stops() {
		return VerdictWarn
	}
	return f.Verdict.Stricter(VerdictAllow)
}

// Deciding returns those that have the call's verdict.
func (fs Findings) Deciding() Findings {
	verdict := fs.Verdict()
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.effect() != verdict })
}

// Codes lists the reason codes, each once, with commas between them.
func (fs Findings) Codes() string {
	var codes []string
	for _, f := range fs {
		if !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	return strings.Join(codes, ",")
}

// Explain tells a model or a person what was found, and the safer way.
func (fs Findings) Explain() string {
	const most = 5
	var sentences []string
	for i, f := range fs[:min(len(fs), most)] {
		sentences = append(sentences, fmt.Sprintf("%s: %s.", f.Code, strings.TrimSuffix(f.Message, ".")))
		if last := i+1 == min(len(fs), most); f.Safer != "" && (last || fs[i+1].Safer != f.Safer) {
			sentences = append(sentences, f.Safer)
		}
	}
	if len(fs) > most {
		sentences = append(sentences, fmt.Sprintf("There are %d more findings.", len(fs)-most))
	}
	return strings.Join(sentences, " ")
}
