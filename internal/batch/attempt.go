package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/optional"
)

const (
	attemptFormat = "metaharness.attempt/1"

	attemptName = "attempt.json"
	recordName  = "record"
	runLog      = "run.log"
)

// An attempt is one try of an agent at a run. Its file is written before anything
// starts, and again with each verdict.
type attempt struct {
	Format  string   `json:"format"`
	Scratch string   `json:"scratch,omitzero"` // only an earlier release made one
	Grant   grant    `json:"grant"`
	Verdict *verdict `json:"verdict"`

	// An earlier release wrote none of these.
	Run         Key    `json:"run,omitzero"`
	AgentDigest string `json:"agent_digest,omitzero"`
	Digest      string `json:"digest,omitzero"`   // of the job, as it was for the verdict
	Checks      bool   `json:"checks,omitzero"`   // that job has a check
	Ungraded    bool   `json:"ungraded,omitzero"` // its benchmark's own grader is to judge it
	Regrades    int    `json:"regrades,omitzero"`

	out, folder string // the second is within the first
	adopted     bool   // in this start
}

func (a *attempt) path(name string) string { return filepath.Join(a.out, a.folder, name) }

func (a *attempt) save() error { return writeJSON(a.path(attemptName), a) }

// readAttempts returns those of a run's folder, in order.
func readAttempts(out, folder string) (attempts []*attempt, err error) {
	for {
		a := &attempt{out: out, folder: filepath.Join(folder, strconv.Itoa(len(attempts)+1))}
		if err := readTagged(a.path(attemptName), attemptFormat, a); errors.Is(err, fs.ErrNotExist) {
			return attempts, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w; remove %s to have that run again", err, filepath.Join(out, folder))
		}
		attempts = append(attempts, a)
	}
}

func beginAttempt(out string, r *run, number int, g grant) (*attempt, error) {
	a := &attempt{Format: attemptFormat, Grant: g, out: out, folder: filepath.Join(r.folder, strconv.Itoa(number))}
	a.assignTo(r)
	if err := errors.Join(os.RemoveAll(a.path("")), os.MkdirAll(a.path(""), 0o700)); err != nil {
		return nil, err
	}
	return a, a.save()
}

func (a *attempt) assignTo(r *run) {
	a.Run, a.AgentDigest, a.Digest, a.Checks = r.key(), r.agentDigest, r.digest, r.settings().checks()
	a.Ungraded = r.task.instance != nil && !a.Checks
}

// beginRegrade returns a new folder within the attempt's. The verdict stands until there is another.
func (a *attempt) beginRegrade() (string, error) {
	a.Regrades++
	name := "regrade-" + strconv.Itoa(a.Regrades)
	if err := errors.Join(os.RemoveAll(a.path(name)), os.Mkdir(a.path(name), 0o700)); err != nil {
		return "", err
	}
	return name, a.save()
}

// lockRunLog returns the file that is to be a run's stderr. Its lock lasts as
// long as that process, so this waits out a run that a killed batch left ending.
func lockRunLog(ctx context.Context, dir string) (*os.File, error) {
	log, err := os.OpenFile(filepath.Join(dir, runLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	err = filelock.Exclusive.Until(log, func(time.Duration) bool { return ctx.Err() != nil })
	if errors.Is(err, filelock.ErrHeld) {
		holders := filelock.HoldersOf(log)
		err := fmt.Errorf("the run of an earlier start, %s, still writes %s", holders, filepath.Join(dir, recordName))
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// costOf is nil if no attempt reported any.
func costOf(attempts []*attempt) (cost *float64) {
	for _, a := range attempts {
		if a.Verdict != nil {
			cost = optional.SumReported(cost, a.Verdict.Result.CostUSD)
		}
	}
	return cost
}

// resultOf is that of a run's last attempt, with the cost of all.
func resultOf(r *run, attempts []*attempt) Result {
	result := Result{Status: NotRun, Detail: "not begun"}
	if n := len(attempts); n > 0 {
		switch last := attempts[n-1]; {
		case last.Verdict == nil:
			result.Detail, result.Record = "begun, and not finished", filepath.Join(last.folder, recordName)
		case last.Digest != r.digest && last.Verdict.Gradable:
			result.Detail = "its grading has changed, and is still to be redone"
		default:
			result = last.Verdict.Result
		}
	}
	result.CostUSD, result.Attempts = costOf(attempts), len(attempts)
	return r.labelled(result)
}
