package wire

import (
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// What the model is told of a call that a seam stops by itself.
const (
	Unreadable  = "metaharness could not read this call, so it was not run."
	DuplicateID = "Another call has this call's id, so it was not run. Send it again."
	NoSuchCall  = "There is no such call."
	NotAllowed  = "This call was not allowed, so it was not run."
	RunOver     = "The run is over, so this call was not run."
	TurnOver    = "The turn is over, so this call was not run."
	PastTheHook = "This call got past the hook unseen, so it was not run and the run is being stopped."
)

// Problem notes a reason why the handshake does not show both seams.
func (s *Steps) Problem(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// EndHandshake judges the gates by its problems.
func (s *Steps) EndHandshake() {
	s.Step.Ready = true
	if len(s.problems) > 0 {
		s.gatesAre(protocol.Gap, strings.Join(s.problems, "; "))
		return
	}
	s.gatesAre(protocol.OK, "the hook and the permission prompt were registered, and every call that ran was decided")
}

// gatesAre keeps the first gap.
func (s *Steps) gatesAre(verdict protocol.Verdict, detail string) {
	if s.Seen.Gates != protocol.Gap {
		s.Seen.Gates, s.Seen.GatesDetail = verdict, detail
	}
}

// CoverageGap stops a run in which a call got past a seam.
func (s *Steps) CoverageGap(format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	s.gatesAre(protocol.Gap, detail)
	s.Warn("COVERAGE_GAP", "%s", detail)
	s.Abort(protocol.Errored, protocol.CauseError, "COVERAGE_GAP: "+detail)
}

// CoverageUnknown notes an undecided call that may have run.
func (s *Steps) CoverageUnknown(format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	s.gatesAre(protocol.Unknown, detail)
	s.Warn("COVERAGE_UNKNOWN", "%s", detail)
}

// DenyUnseen records the denial of a call that reached the permission prompt and not the hook, and stops the run.
func (s *Steps) DenyUnseen(call adapter.Call) {
	s.Step.Events = append(s.Step.Events, call.Event(&protocol.ToolDecided{
		CallID: call.ID, Decision: protocol.Deny(PastTheHook), DecidedBy: protocol.ByAdapter, Seam: protocol.SeamControlRequest,
	}))
	s.CoverageGap("the %s call %s reached the permission prompt unseen by the hook", call.Name, call.ID)
}
