package protocol

// A Cause says why a turn or a run ended. The part before its dot says whose doing
// that was: the model's, the API's, a limit's or a tape's. Later releases may add causes.
type Cause string

// The causes.
const (
	CauseCompleted Cause = "completed"

	CauseRefusal       Cause = "model.refusal"
	CauseOutputLimit   Cause = "model.output_limit"   // it wrote more than one reply may hold
	CauseContextFull   Cause = "model.context_full"   // the conversation no longer fits
	CauseInvalidAnswer Cause = "model.invalid_answer" // it gave none that fits the schema

	CauseAuth      Cause = "api.auth"
	CauseRateLimit Cause = "api.rate_limit" // or an overloaded API; trying later may help
	CauseAPIError  Cause = "api.error"

	CauseMaxTurns   Cause = "limit.turns"
	CauseMaxBudget  Cause = "limit.budget"
	CauseMaxTokens  Cause = "limit.tokens"
	CauseTimeout    Cause = "limit.time"
	CauseIdle       Cause = "limit.idle"
	CauseBackground Cause = "limit.background"

	CauseTapeRanOut   Cause = "tape.ran_out"   // a rerun asked for more than was taped
	CauseTapeNoAnswer Cause = "tape.no_answer" // or for something else

	CauseStopped Cause = "stopped" // by a command, a signal, or a reader that went away
	CauseError   Cause = "error"   // of the vendor's, or ours
)
