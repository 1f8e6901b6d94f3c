package protocol

// A HermeticMode says how much of the floor is imposed and sets the exit code.
type HermeticMode string

// The hermetic modes.
const (
	HermeticOff    HermeticMode = "off"
	HermeticOn     HermeticMode = "on"
	HermeticStrict HermeticMode = "strict"
)

// HermeticLaunch is what a launch did about the floor, before any evidence.
type HermeticLaunch struct {
	Mode        HermeticMode     `json:"mode"`
	Decisions   DecisionMode     `json:"decisions"`
	Imposed     []ImposedRow     `json:"imposed"`
	Unavailable []UnavailableRow `json:"unavailable"`
	// AmbientInputs are the sources on this machine that no flag shuts out.
	AmbientInputs []string `json:"ambient_inputs"`
}

// An ImposedRow is one that the launch enforces.
type ImposedRow struct {
	Row string `json:"row"`
	How string `json:"how"`
}

// An UnavailableRow is one that the launch does not enforce.
type UnavailableRow struct {
	Row string `json:"row"`
	Why string `json:"why"`
}

// A Verdict is the judgement of one row, or of all required checks.
type Verdict string

// The verdicts. Missing evidence is never OK.
const (
	OK      Verdict = "ok"
	Gap     Verdict = "gap"
	Unknown Verdict = "unk"
)

// Floor is the judgement of a run's controls.
type Floor struct {
	Verdict Verdict    `json:"verdict"`
	Rows    []FloorRow `json:"rows"`
}

// A FloorRow is one control and what showed it to hold or not.
type FloorRow struct {
	Row      string  `json:"row"`
	Verdict  Verdict `json:"verdict"`
	Gating   bool    `json:"gating"` // it is required: it sets the exit code
	Evidence string  `json:"evidence" jsonschema:"enum=launch,enum=record,enum=digests,enum=probe"`
	Detail   string  `json:"detail"`
}
