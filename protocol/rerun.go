package protocol

// A Rerun says how a run that was answered by another's tape compares with it.
type Rerun struct {
	Of     string `json:"of"`                // the taped run's identifier
	ForkAt string `json:"fork_at,omitempty"` // the call from whose answer on a live model was to be asked
	Played int    `json:"played"`            // requests that the tape answered
	Live   int    `json:"live"`              // and that went to a model

	Divergences int         `json:"divergences"`
	First       *Divergence `json:"first,omitempty"`
	// Noise counts the outcomes that differ only in such things as times and ids.
	Noise int `json:"noise"`
}

// A Divergence is a place where a rerun differs from its tape.
type Divergence struct {
	Kind   DivergenceKind `json:"kind"`
	CallID string         `json:"call_id,omitempty"` // as the taped run has it
	Detail string         `json:"detail"`            // it may quote a tool
	Seq    int64          `json:"seq"`               // of its DIVERGED warning
}

// A DivergenceKind says what differs. Later releases may add kinds.
type DivergenceKind string

// The kinds of divergence.
const (
	DivergedDecision DivergenceKind = "decision"
	DivergedOutcome  DivergenceKind = "outcome"
	DivergedCalls    DivergenceKind = "calls" // one was made that the tape lacks, or the other way round
	DivergedMessage  DivergenceKind = "message"
	DivergedPatch    DivergenceKind = "patch"
)
