package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/terminal"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

type batchFlags struct {
	batch.Options
	junit       string
	merge, json bool

	dryRun, validates, tapes bool
	rerun, failOn            string
}

func batchCommand() *cobra.Command {
	f := &batchFlags{}
	cmd := &cobra.Command{
		Use:   "batch SUITE|PATH --out DIR [-- RUN-FLAGS]",
		Short: "Run a suite of tasks under several variants, and compare them",
		Long: `Run a suite of tasks under several variants, and compare them.

PATH is a Harbor task or a folder of them, which then needs no suite.
Started again on the same folder, it goes on where it was. The exit code is
  0  every run was carried out with its isolation checks passed, whatever the pass rate
  1  some run was not, or --validate found a check that can't be trusted
  2  refused, or metaharness itself failed
  5  a rerun diverged, under --fail-on divergence`,
		Example: `  metaharness batch suite.yaml --out results --jobs 4 --repeat 3
  metaharness batch tasks/ --out results -- codex --credentials api-key
  metaharness batch suite.yaml --validate
  metaharness batch suite.yaml --out results --tag python --dry-run
  metaharness batch suite.yaml --out results/1 --shard 1/8
  metaharness batch --merge results/*
  metaharness batch --rerun results --out again -- --policy new.yaml --enforce`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.merge {
				return f.showMerged(cmd.Flags(), args)
			}
			var runFlags []string
			if dash := cmd.ArgsLenAtDash(); dash > 0 || dash == 0 && f.rerun != "" {
				args, runFlags = args[:dash], args[dash:]
			}
			if f.rerun != "" && len(args) == 0 {
				args = []string{""} // the folder knows its suite
			}
			if err := cmp.Or(exactly(1)(cmd, args), f.validate(cmd.Flags())); err != nil {
				return err
			}
			return f.run(cmd, args[0], runFlags)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&f.Out, "out", "", "keep the records and results in `DIR`")
	set.IntVar(&f.Jobs, "jobs", 1, "carry out `N` runs at a time")
	set.IntVar(&f.Repeat, "repeat", 1, "run each task `N` times under each variant")
	set.StringArrayVar(&f.Tasks, "task", nil, "take only the task `NAME`, which may be a glob (repeatable)")
	set.StringArrayVar(&f.Variants, "variant", nil, "take only the variant `NAME` (repeatable)")
	set.StringSliceVar(&f.Tags, "tag", nil, "take only the tasks that have the tag `NAME` (repeatable)")
	set.BoolVar(&f.dryRun, "dry-run", false, "list what would be run, regraded or kept, and change nothing")
	set.BoolVar(&f.Regrade, "regrade", false, "check every finished run again, from its record")
	set.BoolVar(&f.validates, "validate", false, "with no model, see that each check passes after its solution and fails after nothing")
	set.BoolVar(&f.tapes, "tape", false, "tape every run, so that the batch can be repeated for free")
	set.StringVar(&f.rerun, "rerun", "", "repeat the taped batch in `DIR` with no model, under its suite as that is now and the flags after --")
	set.StringVar(&f.failOn, "fail-on", "", "exit 5 on `CONDITION`, which is divergence: a rerun differs from its tape")
	set.Var(&f.Shard, "shard", "carry out only part `I/N` of the runs, with I from 1")
	set.Float64Var(&f.MaxBudgetUSD, "max-budget-usd", 0, "let all the runs in the folder cost `USD` together")
	set.IntVar(&f.Retries, "retries", 5, "try a run again up to `N` times after a rate limit")
	set.DurationVar(&f.Backoff, "backoff", 30*time.Second, "the first pause after a rate limit; it doubles, up to 10m")
	set.BoolVar(&f.merge, "merge", false, "run nothing, and show the table of the folders that are named instead of a suite")
	set.StringVar(&f.junit, "junit", "", "write the JUnit XML to `FILE` too")
	set.BoolVar(&f.json, "json", false, "print the table as JSON")
	return withRole(harmless, cmd)
}

func suiteVocabulary() batch.Vocabulary {
	return batch.Vocabulary{Kinds: vendors.Kinds(), Flags: func() *pflag.FlagSet {
		set := pflag.NewFlagSet("run", pflag.ContinueOnError)
		new(runFlags).register(set)
		return set
	}}
}

func (f *batchFlags) validate(set *pflag.FlagSet) error {
	switch {
	case f.validates && (f.dryRun || f.Regrade || f.junit != "" || set.Changed("max-budget-usd") || set.Changed("shard")):
		return errors.New("--validate runs no agent, and always starts afresh; leave out --dry-run, --regrade, --junit, --max-budget-usd and --shard")
	case set.Changed("rerun") && f.rerun == "":
		return errors.New("--rerun is empty; name the folder of a taped batch")
	case f.validates && (f.tapes || f.rerun != ""):
		return errors.New("--validate asks no model; leave out --tape and --rerun")
	case f.rerun != "" && (set.Changed("repeat") || set.Changed("max-budget-usd")):
		return errors.New("--rerun repeats each taped run once, for free; leave out --repeat and --max-budget-usd")
	case set.Changed("fail-on") && (f.failOn != string(runner.OnDivergence) || f.rerun == ""):
		return errors.New("a batch's --fail-on takes divergence, with --rerun; a run's conditions go in the suite")
	case f.dryRun && f.junit != "":
		return errors.New("--dry-run has no results to write; leave out --junit")
	case f.Out == "" && !f.dryRun && !f.validates:
		return errors.New("--out is missing; name a folder for the records and results")
	case f.Jobs < 1 || f.Repeat < 1 || f.Repeat > 100_000:
		return errors.New("--jobs and --repeat take a number from 1, and --repeat at most 100000")
	case f.Retries < 0 || f.Backoff <= 0:
		return errors.New("--retries takes a number from 0, and --backoff a duration such as 30s")
	case set.Changed("max-budget-usd") && (!(f.MaxBudgetUSD > 0) || math.IsInf(f.MaxBudgetUSD, 0)):
		return errors.New("--max-budget-usd must be a positive amount, such as 2.50")
	}
	return nil
}

func loadSuite(path string, runFlags []string) (*batch.Suite, error) {
	switch {
	case batch.Holds(path):
		return nil, fmt.Errorf("%s is the folder of a batch; name its suite, or add --merge to see its table", path)
	case realpath.IsFolder(path):
		return batch.OfHarbor(path, runFlags, suiteVocabulary())
	case filepath.Base(path) == "task.toml":
		return batch.OfHarbor(filepath.Dir(path), runFlags, suiteVocabulary())
	case len(runFlags) > 0 && realpath.Exists(path):
		return nil, fmt.Errorf("the flags after -- are for a folder of Harbor tasks, and %s is a suite; put them in its defaults", path)
	}
	return batch.Load(path, suiteVocabulary())
}

// suite is what is to be carried out. The path is empty for a rerun that names none.
func (f *batchFlags) suite(path string, runFlags []string) (suite *batch.Suite, err error) {
	if f.rerun == "" {
		if suite, err = loadSuite(path, runFlags); err == nil && f.tapes {
			suite.Tape()
		}
		return suite, err
	}
	if path == "" {
		if path, err = batch.SuiteOf(f.rerun); err != nil {
			return nil, err
		}
		fmt.Fprintf(os.Stderr, "what the agents may do comes from %s, as it is now\n", text.Line(path, 1000))
	}
	if suite, err = loadSuite(path, nil); err != nil {
		return nil, err
	}
	return batch.OfRerun(f.rerun, f.Out, suite, runFlags, suiteVocabulary())
}

func (f *batchFlags) run(cmd *cobra.Command, path string, runFlags []string) error {
	suite, err := f.suite(path, runFlags)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled(cmd)
	defer stop()
	switch {
	case f.dryRun:
		return f.showSteps(ctx, suite)
	case f.validates:
		return f.validateChecks(ctx, suite)
	}
	b, err := whileLookingUp(func() (*batch.Batch, error) { return batch.Open(ctx, suite, f.Options) })
	if err != nil {
		return err
	}
	results, err := carryOut(ctx, b)
	if err != nil {
		return err
	}
	return f.show(results, nil)
}

// whileLookingUp explains a wait, as for the digest of a large workspace.
func whileLookingUp[T any](work func() (T, error)) (T, error) {
	defer time.AfterFunc(time.Second, func() { fmt.Fprintln(os.Stderr, "looking up the files, commits and flags that the suite names") }).Stop()
	return work()
}

func carryOut(ctx context.Context, b *batch.Batch) ([]batch.Result, error) {
	defer b.Close()
	for _, notice := range b.Notices() {
		fmt.Fprintln(os.Stderr, notice)
	}
	pending, all := b.Pending()
	progress := batch.NewProgress(os.Stderr, barWidth(), pending, all)
	results, err := b.Run(ctx, progress)
	progress.Close()
	if err == nil && ctx.Err() != nil {
		complain("stopped; the same command goes on from here")
	}
	return results, err
}

func barWidth() func() int {
	if !terminal.Is(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		width, _, _ := term.GetSize(int(os.Stderr.Fd())) // zero when it is not known
		return cmp.Or(max(width, 0), 80)
	}
}

func (f *batchFlags) showMerged(set *pflag.FlagSet, dirs []string) (err error) {
	if len(dirs) == 0 {
		return errors.New("--merge needs the folders of a batch or its shards")
	}
	set.Visit(func(flag *pflag.Flag) {
		if flag.Name != "merge" && flag.Name != "junit" && flag.Name != "json" {
			err = fmt.Errorf("--merge runs nothing and only reads its folders; drop --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	results, err := batch.Read(dirs...)
	if err != nil {
		return err
	}
	return f.show(results, batch.CheckShards(dirs...))
}

func (f *batchFlags) show(results []batch.Result, missingShard error) (err error) {
	whole := batch.Whole(results) && missingShard == nil
	if f.json {
		err = printJSON(os.Stdout, struct {
			Format string `json:"format"`
			Whole  bool   `json:"whole"`
			batch.Summary
		}{"metaharness.summary/1", whole, batch.NewSummary(results)})
	} else {
		err = batch.PrintTable(os.Stdout, results)
	}
	if err == nil && f.junit != "" {
		err = batch.WriteJUnit(f.junit, results)
	}
	if missingShard != nil {
		complain(missingShard.Error())
	}
	if err == nil && !whole {
		return checkFailed
	}
	if err == nil && f.failOn != "" && slices.ContainsFunc(results, batch.Result.Diverged) {
		return exitStatus(protocol.ExitCondition)
	}
	return err
}
