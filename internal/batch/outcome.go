package batch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// An outcome is what a run's record says. Nothing else is consulted, so a
// record found after a kill is judged as it would have been at once.
type outcome struct {
	exists bool
	solved bool                   // by a solution, in the agent's place
	closed *protocol.StreamClosed // as the agent ended; nil if that is not safely on record
	grade  *protocol.Grade
	rerun  *protocol.Rerun
	ended  protocol.SessionEnded

	seconds    float64
	denials    int
	usedModel  bool
	apiTrouble string // what the API last did, unless it has answered since
	resets     time.Time
	// commands has the agent's shell calls that the model has not answered yet, and whether each was let run.
	commands map[string]bool
	returned []string // those that have a result
}

func readOutcome(dir string) (o outcome) {
	events, err := os.Open(filepath.Join(dir, record.Events))
	if err != nil {
		return o
	}
	defer events.Close()
	o.commands = map[string]bool{}
	o.exists, o.solved = true, realpath.Exists(filepath.Join(dir, record.SolutionLog))
	// What can't be read says nothing of the outcome.
	_, _ = record.ReadEvents(events, func(event protocol.Event, _ int) { o.note(event.Payload) })
	first, errFirst := os.Stat(filepath.Join(dir, record.Plan))
	last, errLast := os.Stat(filepath.Join(dir, record.ManifestName))
	if errFirst != nil || errLast != nil || o.closed == nil {
		o.closed = nil
	} else {
		o.grade, o.rerun = o.closed.Grade, o.closed.Rerun
		o.seconds = float64(max(last.ModTime().Sub(first.ModTime()).Milliseconds(), 0)) / 1000
	}
	if agent, err := record.ReadAgentEnd(dir); err == nil {
		o.closed, o.seconds = agent.Closed, agent.Seconds
	}
	if o.closed != nil && o.closed.Cause == "" && o.closed.Reason == protocol.Errored {
		o.closed.Cause = recoverCause(dir)
	}
	return o
}

func (o outcome) isGraded() bool {
	return o.grade != nil && o.grade.Status != protocol.GradeInterrupted
}

func isModels(cause protocol.Cause) bool { return strings.HasPrefix(string(cause), "model.") }

// diedInShell reports whether the vendor died of what may be the agent's own command,
// such as a pkill or a test that takes all memory. Leaving that out would raise the rate.
func (o outcome) diedInShell() bool {
	inShell := slices.Contains(slices.Collect(maps.Values(o.commands)), true)
	return inShell && o.closed.ExitCode == protocol.ExitUnknown && o.closed.Reason == protocol.Errored
}

func (o *outcome) note(payload protocol.EventPayload) {
	switch p := payload.(type) {
	case *protocol.ToolRequested:
		if slices.Contains(p.Operations, protocol.Shell) {
			o.commands[p.CallID] = false
		}
	case *protocol.ToolDecided:
		if p.Decision.Kind == protocol.Denied {
			o.denials++
		} else if _, isShell := o.commands[p.CallID]; isShell {
			o.commands[p.CallID] = true
		}
	case *protocol.ToolResult:
		o.returned = append(o.returned, p.CallID)
	case *protocol.Usage:
		o.usedModel, o.apiTrouble = true, ""
		for _, call := range o.returned {
			delete(o.commands, call)
		}
		o.returned = nil
	case *protocol.Warning:
		if p.Code == "API_RETRY" || p.Code == "API_ERROR" {
			o.apiTrouble = p.Message
		}
	case *protocol.AuthExpired:
		o.apiTrouble = cmp.Or(p.Detail, "the credential was refused")
	case *protocol.RateLimit:
		if optional.Value(p.Info.Status) == "rejected" && p.Info.ResetsAt != nil {
			o.resets = time.Unix(*p.Info.ResetsAt, 0)
		}
	case *protocol.SessionEnded:
		o.ended = *p
	case *protocol.StreamClosed:
		o.closed = p
	}
}

// status judges how the agent ended. Passed and Failed say only whether the agent
// finished; a check has the last word on those. ration is the part of the
// batch's budget that stood in for the run's own limit, if any did.
func (o outcome) status(ration float64) (Status, string) {
	code, reason, detail := o.closed.ExitCode, o.closed.Reason, optional.Value(o.closed.Detail)
	byModel := isModels(o.closed.Cause)
	// A solution has no floor, since no vendor runs.
	holds := o.solved || o.closed.Floor != nil && o.closed.Floor.Verdict == protocol.OK
	switch {
	case code == protocol.ExitRefused:
		return Errored, detail
	case code == protocol.ExitGap:
		return FloorBroken, detail
	case reason == protocol.Killed:
		return NotRun, detail
	case strings.HasPrefix(string(o.closed.Cause), "tape."):
		return Errored, detail
	case strings.HasPrefix(string(o.closed.Cause), "api."):
		return APIFailed, detail
	case reason == protocol.Errored && !byModel && (o.apiTrouble != "" || o.ended.APIErrorStatus != nil):
		return APIFailed, detail
	case reason == protocol.Budget && o.apiTrouble != "":
		return APIFailed, detail + ", while " + o.apiTrouble
	case reason == protocol.Budget && ration > 0 && optional.Value(o.ended.TotalCostUSD) >= ration:
		return NotRun, "the run used up its share of the batch's --max-budget-usd"
	case o.diedInShell():
		return Failed, detail
	case reason == protocol.Errored && !byModel && (code == protocol.ExitUnknown || optional.Value(o.ended.IsError) || o.solved):
		return Errored, detail
	case reason == protocol.Budget && !o.usedModel:
		return Errored, detail + ", before the model had answered"
	case !holds:
		return FloorBroken, cmp.Or(detail, "the floor is not known to hold")
	case code != protocol.ExitOK:
		return Failed, detail
	}
	return Passed, ""
}

// rateLimited reports whether a failed API asked us to come back later.
func (o outcome) rateLimited() bool {
	switch o.closed.Cause {
	case protocol.CauseRateLimit:
		return true
	case protocol.CauseAuth, protocol.CauseAPIError:
		return false
	}
	busy := []string{"429", "503", "529"}
	if o.ended.APIErrorStatus != nil {
		return slices.Contains(busy, *o.ended.APIErrorStatus)
	}
	return !o.resets.IsZero() || slices.ContainsFunc(strings.Fields(o.apiTrouble), func(word string) bool { return slices.Contains(busy, word) })
}
