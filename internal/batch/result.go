// Package batch carries out a suite of tasks as many ordinary runs, and reads
// their results.
//
// [Load] a suite, [Open] a batch on a folder and [Batch.Run] it. [Read] and
// [Summarize] need only the folder.
//
// The folder's truth is one folder per attempt, each of which says how far it
// got. results.jsonl is made from those at every start, so that no kill can
// leave the two at odds.
package batch

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// ResultFormat tags a line of results.jsonl.
const ResultFormat = "metaharness.result/1"

// A Status says what became of a run.
type Status string

// Only the first two say anything about the agent, so only they make the pass rate.
const (
	Passed      Status = "passed"
	Failed      Status = "failed"       // the check failed, or without one the agent did not finish
	APIFailed   Status = "api_failed"   // the model's API failed, retries included
	FloorBroken Status = "floor_broken" // a required check is a gap, or is not known to hold
	Errored     Status = "error"        // a failed setup, a refused run, a vendor that died
	NotRun      Status = "not_run"      // not begun, or cut short by a signal or the batch's budget
)

// Statuses lists them in the order of the table.
func Statuses() []Status { return []Status{Passed, Failed, APIFailed, FloorBroken, Errored, NotRun} }

// Judged reports whether the run counts toward the pass rate.
func (s Status) Judged() bool { return s == Passed || s == Failed }

// final reports whether a new start leaves the run alone. A broken floor stays:
// trying until it holds would hide it.
func (s Status) final() bool { return s.carriedOut() || s == FloorBroken }

// A Key names a run within a suite.
type Key struct {
	Task    string `json:"task,omitzero"`
	Variant string `json:"variant,omitzero"`
	Repeat  int    `json:"repeat,omitzero"` // from 1
}

// A Result is one line of results.jsonl. What nobody reported is nil.
type Result struct {
	Format string `json:"format,omitzero"`
	Key
	Status Status `json:"status"`
	Detail string `json:"detail"` // why, unless it plainly passed; it may quote a model or a tool

	// Score is nil unless the run was judged, and in the results of an earlier release. [Result.Points] covers both.
	Score  *float64           `json:"score,omitzero"`
	Scores map[string]float64 `json:"scores,omitzero"`
	Flags  []protocol.Flag    `json:"flags,omitzero"`
	// Cause says what ended an agent that did not finish. It may have passed all the same.
	Cause protocol.Cause `json:"cause,omitzero"`

	// Rerun is set for a run that a tape answered.
	Rerun *protocol.Rerun `json:"rerun,omitzero"`

	Tags     []string       `json:"tags,omitzero"`
	Metadata jsontext.Value `json:"metadata,omitzero"` // an object, as the task has it

	// SupersededUSD is what this run cost before its task was changed. CostUSD does not hold it.
	SupersededUSD float64 `json:"superseded_usd,omitzero"`

	CostUSD  *float64          `json:"cost_usd"` // of all attempts
	Seconds  float64           `json:"seconds"`  // of the last attempt's agent, without setup and check
	Denials  int               `json:"denials"`
	Floor    *protocol.Verdict `json:"floor"`
	ExitCode *int              `json:"exit_code"`
	// CheckExitCode is nil too when the check ran out of time or was killed.
	CheckExitCode *int `json:"check_exit_code"`
	Attempts      int  `json:"attempts"`

	// These are relative to the batch's folder, or empty when
	// there is none. [Read] makes them absolute.
	Record   string `json:"record"`
	CheckLog string `json:"check_log"`
	SetupLog string `json:"setup_log,omitzero"`

	Digest string    `json:"digest,omitzero"` // of all that defines the run
	Ended  time.Time `json:"ended,omitzero"`

	// Live is set by [Read] when a batch is at work in the result's folder.
	Live bool `json:"-"`
}

// Points is the score of a judged run.
func (r Result) Points() float64 {
	if r.Score == nil && r.Status == Passed {
		return 1
	}
	return optional.Value(r.Score)
}
