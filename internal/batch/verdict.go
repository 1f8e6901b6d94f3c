package batch

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// A verdict is a Result without a key, and what the attempt took of the budget.
type verdict struct {
	Result  Result  `json:"result"`
	Charged float64 `json:"charged_usd"`
	// Gradable says that the agent's work is whole, so that no grade needs the agent again.
	Gradable bool `json:"gradable,omitzero"`
}

// charge is what the attempt takes of the budget: all that it was granted, if
// it used the model and nobody said what that cost.
func (a *attempt) charge(o outcome) float64 {
	if o.ended.TotalCostUSD == nil && o.usedModel {
		return a.Grant.USD
	}
	return optional.Value(o.ended.TotalCostUSD)
}

// conclude gives the attempt the verdict of its own record. status and detail
// are for a record that does not say how its agent ended.
func (a *attempt) conclude(o outcome, status Status, detail string) {
	a.judgeAgent(o, status, detail)
	if a.Verdict.Gradable && a.Checks {
		a.judgeWork(o.grade, recordName)
	}
}

// judgeAgent gives the verdict that a run with no check would have.
func (a *attempt) judgeAgent(o outcome, status Status, detail string) {
	r := Result{CostUSD: o.ended.TotalCostUSD, Seconds: o.seconds, Denials: o.denials, Rerun: o.rerun, Ended: time.Now().UTC()}
	if o.exists {
		r.Record = filepath.Join(a.folder, recordName)
	}
	r.SetupLog = a.fileIfThere(recordName, record.SetupLog)
	if o.closed != nil {
		status, detail = o.status(a.Grant.ration())
		r.ExitCode, r.Cause = new(o.closed.ExitCode), o.closed.Cause
		if o.closed.Floor != nil {
			r.Floor = new(o.closed.Floor.Verdict)
		}
	}
	a.Verdict = &verdict{Result: r, Charged: a.charge(o), Gradable: status.Judged()}
	if status == Failed && o.diedInShell() {
		a.Verdict.Gradable, a.Verdict.Result.Score = false, new(0.0)
		a.Verdict.Result.Flags = []protocol.Flag{{
			Code: "VENDOR_DIED", Detail: "the vendor died during a command of the agent's, so the run counts as failed, with no check",
		}}
	}
	if a.Verdict.Gradable && a.Ungraded {
		status = Ungraded
	}
	a.declare(status, detail)
}

// judgeWork gives the check the last word. Its record is in the attempt's folder, under a name.
func (a *attempt) judgeWork(grade *protocol.Grade, recordDir string) {
	r := &a.Verdict.Result
	if grade == nil || grade.Status == protocol.GradeInterrupted {
		a.declare(NotRun, "the agent is done, and the check is still to come")
		return
	}
	r.Score, r.Scores, r.Flags, r.CheckExitCode = grade.Score, grade.Scores, grade.Flags, grade.CheckExitCode
	r.CheckLog = a.fileIfThere(recordDir, record.CheckLog)
	switch {
	case grade.Status == protocol.GradeError:
		a.declare(Errored, grade.Detail)
	case grade.Status != protocol.GradePassed:
		a.declare(Failed, text.Clauses(grade.Detail, r.Detail))
	case optional.Value(r.ExitCode) == protocol.ExitCondition:
		r.Score, r.Scores = new(0.0), nil
		a.declare(Failed, text.Clauses(r.Detail, grade.Detail))
	default:
		a.declare(Passed, text.Clauses(r.Detail, grade.Detail))
	}
}

func (a *attempt) declare(status Status, detail string) {
	detail = strings.ReplaceAll(detail, a.out+"/", "") // the folder may be moved
	a.Verdict.Result.Status, a.Verdict.Result.Detail = status, text.Line(strings.ToValidUTF8(detail, "\ufffd"), 1000)
}

// fileIfThere returns a path within the batch's folder, or nothing.
func (a *attempt) fileIfThere(dir, name string) string {
	if !realpath.IsFile(a.path(filepath.Join(dir, name))) {
		return ""
	}
	return filepath.Join(a.folder, dir, name)
}
