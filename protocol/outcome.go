package protocol

// CommandResult answers one command. ID is nil for a line that had none.
type CommandResult struct {
	ID      *string `json:"id"`
	Outcome Outcome `json:"outcome"`
}

func (*CommandResult) EventName() string { return "command.result" }

// An Outcome is "ok" with where the command lands, or "refused" with why.
type Outcome struct {
	Result    string   `json:"result" jsonschema:"enum=ok,enum=refused"`
	AppliesAt Landing  `json:"applies_at,omitempty"`
	Refused   *Refusal `json:"refused,omitempty"`
}

// A Landing is the turn in which a command takes effect.
type Landing string

// Where a command lands.
const (
	AtOnce   Landing = "" // null on the wire
	ThisTurn Landing = "this_turn"
	NextTurn Landing = "next_turn"
)

// A Refusal says why a command was not carried out.
type Refusal struct {
	Code   RefusalCode `json:"code"`
	Reason string      `json:"reason"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Reason }

// A RefusalCode is the stable part of a refusal.
type RefusalCode string

// The refusal codes. Malformed is checked first.
const (
	Malformed          RefusalCode = "MALFORMED"
	UnsupportedControl RefusalCode = "UNSUPPORTED_CONTROL"
	UnknownCall        RefusalCode = "UNKNOWN_CALL"
	TooLate            RefusalCode = "TOO_LATE"
	Shadowed           RefusalCode = "SHADOWED" // another control overrides it
)

// Accept is the result of a command that was carried out.
func Accept(id string, at Landing) *CommandResult {
	return &CommandResult{ID: &id, Outcome: Outcome{Result: "ok", AppliesAt: at}}
}

// Refuse is the result of a command that was not.
func Refuse(id string, code RefusalCode, reason string) *CommandResult {
	result := &CommandResult{Outcome: Outcome{Result: "refused", Refused: &Refusal{code, reason}}}
	if id != "" {
		result.ID = &id
	}
	return result
}

// MarshalJSON writes "applies_at" on every ok outcome, and on no refusal.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o.Refused == nil && o.AppliesAt == AtOnce {
		return []byte(`{"result":"ok","applies_at":null}`), nil
	}
	type plain Outcome
	return marshal(plain(o))
}
