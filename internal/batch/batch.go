package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Options are the flags of `metaharness batch`.
type Options struct {
	Out          string
	Jobs, Repeat int
	Shard        Shard
	MaxBudgetUSD float64 // zero: none
	Retries      int
	Backoff      time.Duration

	// Program starts metaharness. Empty means this program.
	Program string
}

// A Watcher hears of a batch's progress, from one goroutine at a time.
type Watcher interface {
	Ended(Result)
	Paused(cause Result, pause time.Duration)
}

// A Batch is a suite's runs, and the folder that it has locked for them.
type Batch struct {
	options Options
	runs    []run
	lock    *os.File
	budget  *budget
	backoff backoff

	mu      sync.Mutex
	results []Result // by run
	log     *os.File
	watcher Watcher
}

// Open checks all that can be checked without starting an agent, and takes up
// the folder where an earlier start left it.
func Open(ctx context.Context, suite *Suite, o Options) (_ *Batch, err error) {
	if o.Out, err = realpath.Abs(o.Out); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	_ = child.HideParent() // it may hold a credential; where this fails, every run is refused for it
	b := &Batch{options: o, budget: newBudget(o.MaxBudgetUSD), backoff: backoff{first: o.Backoff}}
	if b.runs, err = suite.plan(ctx, o); err != nil {
		return nil, err
	}
	if err := b.rehearse(ctx); err != nil {
		return nil, err
	}
	if b.lock, err = claim(o.Out, o.Shard); err != nil {
		return nil, err
	}
	if err := b.takeUp(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Close gives up the folder.
func (b *Batch) Close() error { return b.lock.Close() }

// takeUp ends the attempts that a kill cut off, and adds up what every attempt
// has cost, those at tasks that have since changed included.
func (b *Batch) takeUp(ctx context.Context) error {
	planned := make(map[string]int, len(b.runs))
	b.results = make([]Result, len(b.runs))
	for i, r := range b.runs {
		planned[r.folder()], b.results[i] = i, resultOf(r, nil)
	}
	folders, err := runFolders(b.options.Out)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		attempts, err := readAttempts(b.options.Out, folder)
		if err != nil {
			return err
		}
		i, isPlanned := planned[folder]
		for _, a := range attempts {
			charged, err := a.takeUp(ctx)
			if err != nil {
				return err
			}
			if b.budget.spent += charged; a.Verdict != nil || !isPlanned {
				a.dropScratch()
			}
		}
		if isPlanned {
			b.results[i] = resultOf(b.runs[i], attempts)
		}
	}
	return writeResults(b.options.Out, b.results)
}

// takeUp leaves an attempt without a verdict only if its agent's work is still to be judged.
func (a *attempt) takeUp(ctx context.Context) (charged float64, err error) {
	if a.Verdict != nil {
		return a.Verdict.Charged, nil
	}
	log, err := a.lockRunLog(ctx)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	o := readOutcome(a.path(recordName))
	status, detail := NotRun, "the batch was killed"
	if o.closed != nil {
		status, detail = o.status(a.Grant.ration())
	}
	if !status.Judged() {
		err = a.settle(o, status, detail, nil)
	}
	return a.charge(o), err
}

// Pending counts the runs that are still to be carried out, and all of them.
func (b *Batch) Pending() (pending, all int) {
	for _, r := range b.results {
		if !r.Status.final() {
			pending++
		}
	}
	return pending, len(b.results)
}

// Run carries out the pending runs until they are done or ctx is cancelled. An
// error means that the folder could not be written.
func (b *Batch) Run(ctx context.Context, watcher Watcher) (_ []Result, err error) {
	out := b.options.Out
	if b.log, err = os.OpenFile(filepath.Join(out, resultsName), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return nil, err
	}
	defer b.log.Close()
	pending, _ := b.Pending()
	b.watcher, b.budget.jobs = watcher, min(b.options.Jobs, pending)

	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(b.options.Jobs)
	for i := 0; i < len(b.runs) && ctx.Err() == nil; i++ {
		if !b.results[i].Status.final() {
			jobs.Go(func() error { return b.carryOut(ctx, i) })
		}
	}
	failure := jobs.Wait()
	if err := cmp.Or(failure, writeResults(out, b.results)); err != nil {
		return nil, fmt.Errorf("%w; what was finished is kept, and the same command goes on from there", err)
	}
	for i := range b.results {
		if err := b.results[i].locate(out); err != nil {
			return nil, err
		}
	}
	return b.results, WriteJUnit(filepath.Join(out, junitName), b.results)
}

// carryOut makes attempts at a run until one is not stopped by a rate limit.
func (b *Batch) carryOut(ctx context.Context, i int) error {
	r := b.runs[i]
	attempts, err := readAttempts(b.options.Out, r.folder())
	if err != nil {
		return err
	}
	if n := len(attempts); n > 0 && attempts[n-1].Verdict == nil {
		w := b.work(r, attempts[n-1])
		if err := w.judge(ctx, readOutcome(w.path(recordName))); err != nil {
			return err
		}
		return b.report(i, resultOf(r, attempts))
	}
	own, _ := strconv.ParseFloat(r.settings().text("max-budget-usd"), 64) // zero when there is none
	for retry := 0; ; retry++ {
		b.backoff.wait(ctx)
		g, affordable := b.budget.take(own)
		if !affordable {
			result := resultOf(r, attempts)
			result.Status, result.Detail = NotRun, "the batch's --max-budget-usd is spent"
			return b.report(i, result)
		}
		if ctx.Err() != nil {
			b.budget.giveBack(g, 0)
			break
		}
		a, err := beginAttempt(b.options.Out, r.folder(), len(attempts)+1, g)
		if err != nil {
			b.budget.giveBack(g, 0)
			return err
		}
		attempts = append(attempts, a)
		if err := b.noteBegun(resultOf(r, attempts), a); err != nil {
			b.budget.giveBack(g, 0)
			return err
		}
		o, err := b.work(r, a).do(ctx, func(cost float64) { b.budget.giveBack(g, cost) })
		if err != nil {
			return err
		}
		result := resultOf(r, attempts)
		if result.Status != APIFailed || !o.rateLimited() || retry == b.options.Retries {
			break
		}
		pause := b.backoff.extend(retry, o.resets)
		b.mu.Lock()
		b.watcher.Paused(result, pause)
		b.mu.Unlock()
	}
	return b.report(i, resultOf(r, attempts))
}

// noteBegun lets a reader of a killed batch find the record that was cut off.
func (b *Batch) noteBegun(result Result, a *attempt) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	result.Detail, result.Record = "begun, and not finished", filepath.Join(a.folder, recordName)
	return writeLine(b.log, result)
}

func (b *Batch) report(i int, result Result) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.results[i] = result
	defer b.watcher.Ended(result)
	return writeLine(b.log, result)
}
