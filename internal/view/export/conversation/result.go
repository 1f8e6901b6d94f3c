package conversation

import (
	"cmp"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/protocol"
)

// Result is that of a run outside any batch. Its status is its grade's, if it has one.
func (r *Run) Result() batch.Result {
	result := batch.Result{Status: batch.Ungraded, CostUSD: r.CostUSD, Seconds: r.Duration.Seconds(), Denials: r.Denials}
	closed := r.Closed
	if closed == nil {
		return result
	}
	result.ExitCode, result.Cause, result.Detail = &closed.ExitCode, closed.Cause, optional.Value(closed.Detail)
	if closed.Floor != nil {
		result.Floor = &closed.Floor.Verdict
	}
	if grade := closed.Grade; grade != nil && grade.Status != protocol.GradeInterrupted {
		result.Status, result.Detail = batch.Status(grade.Status), cmp.Or(grade.Detail, result.Detail)
		result.Score, result.Scores, result.Flags = grade.Score, grade.Scores, grade.Flags
	}
	if result.Status == batch.Passed && closed.ExitCode == protocol.ExitCondition { // --fail-on, as a batch counts it
		result.Status, result.Score, result.Scores = batch.Failed, new(0.0), nil
	}
	return result
}

// Failure is a word for why a run did not end well. A failed check is no failure of the run.
func (r *Run) Failure() string {
	switch closed := r.Closed; {
	case closed == nil:
		return "cut_off"
	case closed.ExitCode == protocol.ExitOK || closed.ExitCode == protocol.ExitCondition:
		return ""
	case closed.Reason != protocol.Completed:
		return cmp.Or(string(closed.Cause), string(closed.Reason))
	case closed.Floor != nil && closed.Floor.Verdict != protocol.OK && closed.Grade == nil:
		return string(batch.FloorBroken)
	}
	return string(protocol.CauseError)
}
