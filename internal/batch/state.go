package batch

import (
	"slices"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// A State is a run's status as a reader is told it: [NotRun] is split up by how far the run got.
type State string

// The states that are no status.
const (
	Running     State = "running"
	Waiting     State = "waiting"     // its batch is going, and has not come to it
	Interrupted State = "interrupted" // it was begun, and a kill, a signal or the budget ended it
)

// The statuses of a run for which no grade is due. Neither is judged.
const (
	Ungraded    Status = "ungraded"    // it ran, and its task has no check
	Unsupported Status = "unsupported" // it was not run, and its detail says why
)

// States lists them in the order of the table.
func States() []State {
	return []State{
		State(Passed), State(Failed), State(Ungraded), State(APIFailed), State(FloorBroken), State(Errored),
		Running, Waiting, Interrupted, State(NotRun), State(Unsupported),
	}
}

// carriedOut reports whether the run came to its end with its floor intact.
func (s Status) carriedOut() bool { return s.Judged() || s == Ungraded }

// State is the status, but for a run that has not come to an end.
func (r Result) State() State {
	switch {
	case r.Status != NotRun:
		return State(r.Status)
	case r.Live && r.open():
		return Running
	case r.Record != "":
		return Interrupted
	case r.Live:
		return Waiting
	}
	return State(NotRun)
}

// open reports whether the run's last attempt was begun, and no end of it was written down.
func (r Result) open() bool { return r.Status == NotRun && r.Record != "" && r.Ended.IsZero() }

// unpriced reports whether the run may have cost more than it says.
func (r Result) unpriced() bool {
	agentless := r.ExitCode != nil && r.Floor == nil // as after a failed setup
	return r.open() || r.CostUSD == nil && r.Record != "" && !agentless
}

// PassedUnfinished reports whether the work passed although something, such as a limit, ended the agent.
func (r Result) PassedUnfinished() bool {
	if r.Cause == "" { // as in the results of an earlier release
		return r.Status == Passed && optional.Value(r.ExitCode) == protocol.ExitUnfinished
	}
	return r.Status == Passed && r.Cause != protocol.CauseCompleted
}

// Diverged reports whether it is a rerun that differs from its tape.
func (r Result) Diverged() bool { return r.Rerun != nil && r.Rerun.First != nil }

func (r Result) flagged() bool { return len(r.Flags) > 0 }

// hasOwnScore reports whether the score says more than the status.
func (r Result) hasOwnScore() bool { return r.Status.Judged() && r.Points() != r.outcome() }

// outcome is 1 for a pass, and otherwise 0.
func (r Result) outcome() float64 {
	if r.Status == Passed {
		return 1
	}
	return 0
}

// Whole reports whether every run was carried out with its floor intact.
func Whole(results []Result) bool {
	return !slices.ContainsFunc(results, func(r Result) bool { return !r.Status.carriedOut() })
}
