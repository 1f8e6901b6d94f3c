package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Options are the flags of `metaharness batch`.
type Options struct {
	Selection
	Out          string
	Jobs, Repeat int
	Shard        Shard
	MaxBudgetUSD float64 // zero: none
	Retries      int
	Backoff      time.Duration
	Regrade      bool // every finished run, whether or not its grading has changed

	// Program starts metaharness. Empty means this program.
	Program string
}

// A Watcher hears of a batch's progress, from one goroutine at a time.
type Watcher interface {
	Ended(Result)
	// Preparing gets each line of an image's pull or build.
	Preparing(line string)
	Paused(cause Result, pause time.Duration)
}

// A Batch is a suite's runs, and the folder that it has locked for them.
type Batch struct {
	options Options
	runs    []*run
	lock    *os.File
	budget  *budget
	backoff backoff
	images  sync.Map // a function that has readied some, by what names them
	others  []Result // of the runs that are not selected, as an earlier start left them

	mu      sync.Mutex
	results []Result // by run
	log     *os.File
	watcher Watcher
}

// DryRun says what a start would do about each run. It changes nothing, and starts no run.
func DryRun(ctx context.Context, suite *Suite, o Options) ([]Step, error) {
	jobs, err := o.choose(suite.jobs())
	if err != nil {
		return nil, err
	}
	b, err := prepare(ctx, jobs, o)
	if err != nil {
		return nil, err
	}
	return b.steps(), nil
}

func prepare(ctx context.Context, jobs []*job, o Options) (b *Batch, err error) {
	if o.Out != "" {
		if o.Out, err = realpath.Abs(o.Out); err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
	}
	b = &Batch{options: o, budget: newBudget(o.MaxBudgetUSD), backoff: backoff{first: o.Backoff}}
	if b.runs, err = plan(ctx, jobs, o); err != nil {
		return nil, err
	}
	_, err = (&surveyor{Options: o}).survey(ctx, b.runs)
	return b, err
}

// Open checks all that can be checked without starting an agent, and takes up
// the folder where an earlier start left it.
func Open(ctx context.Context, suite *Suite, o Options) (*Batch, error) {
	jobs, err := o.choose(suite.jobs())
	if err != nil {
		return nil, err
	}
	return open(ctx, suite, jobs, o)
}

func open(ctx context.Context, suite *Suite, jobs []*job, o Options) (*Batch, error) {
	_ = child.HideParent() // it may hold a credential; where this fails, every run is refused for it
	b, err := prepare(ctx, jobs, o)
	if err != nil {
		return nil, err
	}
	if err := rehearse(ctx, b.runs, b.options); err != nil {
		return nil, err
	}
	if err := checkEngines(ctx, b.runs); err != nil {
		return nil, err
	}
	if b.lock, err = claim(b.options.Out, o.Shard); err != nil {
		return nil, err
	}
	if err := b.takeUp(ctx, suite, jobs); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Close gives up the folder.
func (b *Batch) Close() error {
	filelock.Unlock(b.lock) // a child that is just being started has the file too
	return b.lock.Close()
}

// takeUp looks at the folder again, now that nobody else can change it.
func (b *Batch) takeUp(ctx context.Context, suite *Suite, chosen []*job) (err error) {
	earlier := surveyor{Options: b.options, writes: true}
	if b.results, err = earlier.survey(ctx, b.runs); err != nil {
		return err
	}
	b.budget.spent = earlier.spent
	b.others = unchosenResults(b.options.Out, suite, chosen)
	if slices.ContainsFunc(chosen, func(j *job) bool { return j.settings().wouldWorkInSuite() }) {
		if err := os.MkdirAll(b.emptyFolder(), 0o700); err != nil {
			return err
		}
	}
	if err := b.noteSuite(suite, chosen); err != nil {
		return err
	}
	return writeResults(b.options.Out, slices.Concat(b.others, b.results))
}

// emptyFolder is the workspace of a run that would otherwise work in the suite's folder.
func (b *Batch) emptyFolder() string { return filepath.Join(b.options.Out, emptyName) }

func (b *Batch) steps() []Step {
	steps := make([]Step, len(b.runs))
	for i, r := range b.runs {
		steps[i] = r.step
	}
	return steps
}

// Pending counts the runs that are still to be carried out, and all that are not skipped.
func (b *Batch) Pending() (pending, all int) {
	for _, r := range b.runs {
		if r.step.Action.isPending() {
			pending++
		}
		if r.step.Action != Skip {
			all++
		}
	}
	return pending, all
}

// Notices tell, before any run starts, of what is skipped or ignored, and of work that was paid for already.
func (b *Batch) Notices() []string { return append(notices(b.steps()), ignoredKeys(b.runs)...) }

// Run carries out the pending runs until they are done or ctx is cancelled, and returns
// the results of the selected ones. An error means that the folder could not be written.
func (b *Batch) Run(ctx context.Context, watcher Watcher) (_ []Result, err error) {
	out := b.options.Out
	if b.log, err = os.OpenFile(filepath.Join(out, ResultsName), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return nil, err
	}
	defer b.log.Close()
	pending, _ := b.Pending()
	b.watcher, b.budget.jobs = watcher, min(b.options.Jobs, pending)

	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(b.options.Jobs)
	for i := 0; i < len(b.runs) && ctx.Err() == nil; i++ {
		if b.runs[i].step.Action.isPending() {
			jobs.Go(func() error { return b.carryOut(ctx, i) })
		}
	}
	failure := jobs.Wait()
	all := slices.Concat(b.others, b.results)
	if err := cmp.Or(failure, writeResults(out, all)); err != nil {
		return nil, fmt.Errorf("%w; what was finished is kept, and the same command goes on from there", err)
	}
	for i := range all {
		if err := all[i].locate(out); err != nil {
			return nil, err
		}
	}
	return all[len(b.others):], WriteJUnit(filepath.Join(out, junitName), all)
}

// note lets a reader see a run that is under way, or find the record that a kill cut off.
func (b *Batch) note(result Result) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return writeLine(b.log, result)
}

func (b *Batch) report(i int, result Result) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.results[i] = result
	defer b.watcher.Ended(result)
	return writeLine(b.log, result)
}

// inParallel calls work with each number below count, as many at a time as there are cores.
func inParallel(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
