package protocol

// A Grade is what a run's check made of the agent's work.
type Grade struct {
	Status GradeStatus `json:"status"`
	Detail string      `json:"detail"` // why, unless it plainly passed; it may quote the check
	// Score is what the check wrote, or else 1 for a pass and 0 for a failure. It is nil for any other status.
	Score  *float64           `json:"score"`
	Scores map[string]float64 `json:"scores,omitzero"` // by name, if the check wrote several
	// CheckExitCode is nil when the check ran out of time, was killed, or did not start.
	CheckExitCode *int   `json:"check_exit_code"`
	Flags         []Flag `json:"flags,omitzero"`
}

// A GradeStatus says whether a task was done.
type GradeStatus string

// Only the first two say anything about the agent.
const (
	GradePassed      GradeStatus = "passed"
	GradeFailed      GradeStatus = "failed"
	GradeError       GradeStatus = "error" // the check itself is at fault
	GradeInterrupted GradeStatus = "interrupted"
)

// A Flag is a reason for a person to look at a run before trusting its grade.
type Flag struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}
