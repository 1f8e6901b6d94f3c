package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// The rules that a tool.decided event names in its "by".
const (
	RuleOperation = "frame.operations" // the frame does not admit the operation
	RulePath      = "frame.paths"      // a file lies outside the admitted folders
	RuleProtected = "protected.paths"  // no mode lets a file tool write there
	RuleKind      = "allowed.kind"     // [Run.AllowKind] was given an earlier call like it
	RuleTaped     = "tape.denial"      // before a fork, a call stays denied as it was
)

// A ruling is a decision, who made it, and by which rule.
type ruling struct {
	decision protocol.Decision
	by       protocol.Decider
	rule     string
}

func (v ruling) denies() bool { return v.decision.Kind == protocol.Denied }

var (
	runOver     = ruling{protocol.Deny("The run is ending, so this call was not run."), protocol.ByAdapter, ""}
	interrupted = ruling{protocol.Deny("The turn was interrupted, so this call was not run."), protocol.ByAdapter, ""}
	unrecorded  = ruling{protocol.Deny("The decision could not be recorded, so this call was not run."), protocol.ByAdapter, ""}
	inputClosed = ruling{protocol.Deny("Nobody is left to decide calls, so this one was not run. Finish without tools, and say what is left to do."), protocol.ByAdapter, ""}
	unanswered  = ruling{protocol.Deny("Nobody decided this call in time, so it was not run. Go on without it, or say what you needed it for."), protocol.ByDeadline, ""}
)

type heldCall struct {
	adapter.Call
	since    time.Time
	ruled    gate.Ruling
	withdraw func() // ends the wait for an answer

	atConsole bool // so nobody here may allow it
}

// hold announces a call, and decides it unless someone has to be asked.
func (r *Run) hold(call adapter.Call) {
	held := &heldCall{Call: call, since: time.Now(), ruled: r.gate.Judge(gate.Call{Call: call})}
	verdict, ask := r.judge(call)
	if ask && !r.inputClosed && r.isOfAllowedKind(held) {
		verdict, ask = r.byAsked(protocol.Allow(), RuleKind), false
	}
	abandoned := ask && r.inputClosed && r.req.Decide == nil
	wait := r.req.DecisionTimeout
	onlyConsoleIsAsked := !ask && r.gate.Approvers.AtConsole
	event, request := call.Requested(protocol.SeamHook)
	request.Findings = held.ruled.Findings
	switch {
	case verdict.denies() && !ask:
	case held.ruled.Decision == journal.Deny:
		ask, verdict = false, byGate(held.ruled)
	case held.ruled.Decision == journal.Ask:
		held.ruled.AskApproval()
		ask, wait = true, r.req.ApprovalTimeout
		request.ApprovalID = held.ruled.Approval.ID
	}
	if ask {
		request.DecisionRequired, request.DeadlineMS = !onlyConsoleIsAsked, new(wait.Milliseconds())
	}
	r.emit(event)
	switch {
	case !ask:
		r.resolve(held, verdict)
	case abandoned:
		r.resolve(held, inputClosed)
	case held.ruled.AwaitsApproval():
		if !r.awaitApproval(held) {
			r.resolve(held, unrecorded)
			return
		}
		r.held = append(r.held, held)
	default:
		r.held = append(r.held, held)
		deadline := time.AfterFunc(wait, func() {
			r.whileHeld(held, func() { r.resolve(r.takeHeld(held.ID), unanswered) })
		})
		held.withdraw = func() { deadline.Stop() }
	}
	if r.req.Decide != nil && slices.Contains(r.held, held) {
		r.askCallback(held, *request)
	}
}

// judge is the run's own ruling on a call, which the gate can only narrow.
// It also says whether the embedder is to be asked.
func (r *Run) judge(call adapter.Call) (verdict ruling, ask bool) {
	switch objection := cmp.Or(call.Objection, r.req.misfit(call)); {
	case r.done || r.stopped != nil:
		return runOver, false
	case objection != "":
		return ruling{protocol.Deny(objection), protocol.ByAdapter, ""}, false
	}
	if reason := r.deniedBeforeFork(call); reason != "" {
		return ruling{protocol.Deny(reason), protocol.ByAdapter, RuleTaped}, false
	}
	reached, reason := r.bounds.of(call).reach(call)
	switch {
	case reason != "":
		return ruling{protocol.Deny(reason), protocol.ByAdapter, RuleProtected}, false
	case r.req.Decisions == protocol.DecideByObserve:
		return ruling{protocol.Allow(), protocol.ByObserve, ""}, false
	}
	verdict = r.byAdmission(r.admits, call, reached)
	return verdict, r.req.Decisions == protocol.DecideByAsking && (!verdict.denies() || !r.admits.given)
}

func operationsOf(call adapter.Call) []protocol.Operation {
	operations := []protocol.Operation{call.Operation}
	for _, op := range call.Also {
		operations = append(operations, protocol.Operation{Op: op})
	}
	return operations
}

func (r *Run) byAdmission(admits admission, call adapter.Call, reached []adapter.PathUse) ruling {
	refused := slices.DeleteFunc(operationsOf(call), admits.covers)
	var reason string
	rule := RuleOperation
	switch {
	case call.Answer:
	case slices.Contains(admits.tools, call.Name):
		reason, rule = r.bounds.of(call).outside(call, reached), RulePath
	case call.Operation.Op == "":
		reason = fmt.Sprintf("The %s tool is not available in this run. Use what is admitted: %s.", call.Name, admits)
	case len(refused) > 0:
		reason = fmt.Sprintf("This run does not admit %s, so the %s call was not run. Do without it, using what is admitted (%s), or say what you needed it for.", refused[0], call.Name, admits)
	default:
		reason, rule = r.bounds.of(call).outside(call, reached), RulePath
	}
	if reason != "" {
		return ruling{protocol.Deny(reason), protocol.ByFrame, rule}
	}
	return ruling{protocol.Allow(), protocol.ByFrame, ""}
}

// answer applies someone's decision, with their note for the journal, and returns
// why it did not stand, if it did not. The call is judged anew, since files may
// have moved meanwhile.
func (r *Run) answer(held *heldCall, asked ruling, note string) (overruled string) {
	kind := asked.decision.Kind
	if asked.denies() {
		if held.ruled.AwaitsApproval() {
			held.ruled = r.gate.Settle(held.ruled, approval.Answer{State: journal.Declined, Reason: note})
		}
		asked.decision = protocol.Deny(asked.decision.Reason)
		return r.resolve(held, asked)
	}
	if kind == protocol.Replaced {
		held.Call = r.session.Describe(held.ID, asked.decision.Input)
		asked.decision = protocol.Replace(held.Input)
	}
	verdict, open := r.judge(held.Call)
	if kind == protocol.Abstained {
		r.census.Abstained++
	} else if open || !verdict.denies() {
		verdict = asked
	}
	if kind == protocol.Allowed && held.ruled.AwaitsApproval() && !verdict.denies() {
		held.ruled = r.gate.Settle(held.ruled, approval.Answer{State: journal.Consumed, Reason: note})
	} else {
		held.ruled = r.gate.Review(held.ruled, gate.Call{Call: held.Call})
	}
	if held.ruled.Decision == journal.Deny && !verdict.denies() {
		verdict = byGate(held.ruled)
	}
	if verdict.denies() && kind != protocol.Abstained {
		overruled = verdict.decision.Reason
	}
	return cmp.Or(overruled, r.resolve(held, verdict))
}

// resolve releases a call only after its decision is in the record. It returns
// why an allow became a denial, if it did.
func (r *Run) resolve(held *heldCall, verdict ruling) (overruled string) {
	if !r.journalDecision(held, verdict) && !verdict.denies() {
		verdict, overruled = unrecorded, unrecorded.decision.Reason
	}
	decided := &protocol.ToolDecided{
		CallID: held.ID, Decision: verdict.decision, DecidedBy: verdict.by, By: verdict.rule,
		Seam: protocol.SeamHook, LatencyMS: time.Since(held.since).Milliseconds(),
		Invoke: r.invocationOf(held.Call, verdict),
	}
	entry, recorded := r.write(held.Event(decided))
	if !recorded && !verdict.denies() {
		r.resolve(held, unrecorded)
		return unrecorded.decision.Reason
	}
	if !verdict.denies() {
		r.running[held.ID] = held.ruled.Next(journal.Returned)
	}
	r.publish(entry)
	r.count(decided)
	r.apply(r.session.Decide(held.ID, verdict.decision))
	if decided.Invoke != nil {
		r.invoke(held.ID, *decided.Invoke)
	}
	return overruled
}

func (r *Run) count(decided *protocol.ToolDecided) {
	r.decided.Add(decided.CallID)
	r.census.BySeam[decided.Seam]++
	r.census.ByDecider[decided.DecidedBy]++
	switch decided.Decision.Kind {
	case protocol.Allowed:
		r.census.Allowed++
	case protocol.Replaced:
		r.census.Replaced++
	default:
		r.census.Denied++
	}
}

// whileHeld takes the lock, and does the work unless the call has been decided meanwhile.
func (r *Run) whileHeld(held *heldCall, work func()) {
	r.locked(func() {
		if slices.Contains(r.held, held) {
			work()
		}
	})
}

func (r *Run) takeHeld(callID string) *heldCall {
	i := slices.IndexFunc(r.held, func(h *heldCall) bool { return h.ID == callID })
	if i < 0 {
		return nil
	}
	held := r.held[i]
	r.held = slices.Delete(r.held, i, i+1)
	held.withdraw()
	return held
}

func (r *Run) denyHeld(verdict ruling) {
	for len(r.held) > 0 {
		r.resolve(r.takeHeld(r.held[0].ID), verdict)
	}
}
