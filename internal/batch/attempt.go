package batch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

const (
	attemptFormat = "metaharness.attempt/1"
	scratchPrefix = "mh-batch-" // short, since a socket's path goes through it

	attemptName = "attempt.json"
	recordName  = "record"
	setupLog    = "setup.log"
	runLog      = "run.log"
	checkLog    = "check.log"
)

// An attempt is one try at a run. Its file is written before anything starts,
// and again with the verdict once everything has ended.
type attempt struct {
	Format  string   `json:"format"`
	Scratch string   `json:"scratch"`
	Grant   grant    `json:"grant"`
	Verdict *verdict `json:"verdict"`

	out, folder string // the second is within the first
}

// A verdict is a Result without a key, and what the attempt took of the budget.
type verdict struct {
	Result  Result  `json:"result"`
	Charged float64 `json:"charged_usd"`
}

func (a *attempt) path(name string) string { return filepath.Join(a.out, a.folder, name) }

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

func beginAttempt(out, folder string, number int, g grant) (*attempt, error) {
	a := &attempt{Format: attemptFormat, Grant: g, out: out, folder: filepath.Join(folder, strconv.Itoa(number))}
	if err := errors.Join(os.RemoveAll(a.path("")), os.MkdirAll(a.path(""), 0o700)); err != nil {
		return nil, err
	}
	return a, a.newScratch()
}

// newScratch notes the folder's name first, so that no kill can leak it. It lies
// outside the batch's folder, where `..` leads an agent to no other run.
func (a *attempt) newScratch() error {
	temp, err := realpath.Abs(os.TempDir())
	if err != nil {
		return err
	}
	a.Scratch = filepath.Join(temp, scratchPrefix+strings.ToLower(rand.Text()[:8]))
	if err := writeJSON(a.path(attemptName), a); err != nil {
		return err
	}
	if err := os.Mkdir(a.Scratch, 0o700); err != nil {
		return fmt.Errorf("making a scratch folder: %w; set TMPDIR to a folder that you can write", err)
	}
	return nil
}

// hasScratch is false after a reboot, or on another machine.
func (a *attempt) hasScratch() bool {
	return strings.HasPrefix(filepath.Base(a.Scratch), scratchPrefix) && isOwnFolder(a.Scratch)
}

func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func (a *attempt) dropScratch() {
	if a.hasScratch() {
		_ = scratch.Remove(a.Scratch) // the next start tries again
	}
}

// lockRunLog returns the file that is to be the run's stderr. Its lock lasts as
// long as that process, so this waits out a run that a killed batch left ending.
func (a *attempt) lockRunLog(ctx context.Context) (*os.File, error) {
	log, err := os.OpenFile(a.path(runLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	for errors.Is(filelock.Exclusive.Try(log), filelock.ErrHeld) {
		if sleep(ctx, 20*time.Millisecond); ctx.Err() != nil {
			holders := filelock.HoldersOf(log)
			err := fmt.Errorf("the run of an earlier start, %s, still writes %s", holders, a.path(recordName))
			return nil, errors.Join(err, log.Close())
		}
	}
	return log, nil
}

// charge is what the attempt takes of the budget: all that it was granted, if
// it used the model and nobody said what that cost.
func (a *attempt) charge(o outcome) float64 {
	if o.ended.TotalCostUSD == nil && o.usedModel {
		return a.Grant.USD
	}
	return value(o.ended.TotalCostUSD)
}

// settle ends the attempt for good.
func (a *attempt) settle(o outcome, status Status, detail string, checkExit *int) error {
	r := Result{
		Status: status, Detail: text.Line(strings.ToValidUTF8(detail, "\ufffd"), 1000), CheckExitCode: checkExit,
		CostUSD: o.ended.TotalCostUSD, Seconds: o.seconds, Denials: o.denials, Ended: time.Now().UTC(),
	}
	if o.exists {
		r.Record = filepath.Join(a.folder, recordName)
	}
	if _, err := os.Stat(a.path(checkLog)); err == nil {
		r.CheckLog = filepath.Join(a.folder, checkLog)
	}
	if o.closed != nil {
		if r.ExitCode = new(o.closed.ExitCode); o.closed.Floor != nil {
			r.Floor = new(o.closed.Floor.Verdict)
		}
	}
	a.Verdict = &verdict{r, a.charge(o)}
	if err := writeJSON(a.path(attemptName), a); err != nil {
		return err
	}
	a.dropScratch()
	return nil
}

// resultOf is that of a run's last attempt, with the cost of all.
func resultOf(r run, attempts []*attempt) Result {
	result := Result{Status: NotRun, Detail: "not begun"}
	var cost *float64
	for _, a := range attempts {
		if a.Verdict == nil {
			result = Result{Status: NotRun, Detail: "the agent is done, and the check is still to come"}
			continue
		}
		if result = a.Verdict.Result; result.CostUSD != nil {
			cost = new(value(cost) + *result.CostUSD)
		}
	}
	result.Format, result.Key, result.Digest = ResultFormat, r.key(), r.digest
	result.CostUSD, result.Attempts = cost, len(attempts)
	return result
}
