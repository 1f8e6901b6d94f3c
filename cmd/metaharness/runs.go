package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/internal/view/runlist"
	"github.com/metaharness/metaharness/internal/view/watch"
)

type runsFlags struct {
	limit int
	json  bool
}

func runsCommand() *cobra.Command {
	f := &runsFlags{}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List past runs: id, time, outcome, cost and prompt",
		Long: `List past runs, the newest first. Wherever a record's folder is taken, so is
a run's id, its last eight characters, or "last".

A run with --retain-dir, as each run of a batch is, is not listed.`,
		Args: exactly(0),
		RunE: f.list,
	}
	cmd.Flags().IntVarP(&f.limit, "limit", "n", 20, "list the newest `N`; 0 is all")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.AddCommand(runsShowCommand(), runsPruneCommand())
	return withRole(harmless, cmd)
}

func (f *runsFlags) list(*cobra.Command, []string) error {
	if f.limit < 0 {
		return fmt.Errorf("--limit %d is negative; 0 lists all", f.limit)
	}
	dir, err := history.Dir(os.Getenv)
	if err != nil {
		return err
	}
	defer record.Hold(dir)()
	runs, err := history.List(dir)
	if err != nil {
		return err
	}
	var rows []runlist.Row
	for _, run := range runs {
		if len(rows) == f.limit && f.limit > 0 {
			break
		}
		row := runlist.Read(run.Dir)
		row.ID, row.Started = run.ID, run.Started // a damaged record may not know them
		rows = append(rows, row)
	}
	switch {
	case f.json:
		err = printJSON(os.Stdout, rows)
	case len(rows) == 0:
		fmt.Println("no runs yet; one with --retain-dir is not listed")
	default:
		err = runlist.Print(os.Stdout, rows)
	}
	if older := len(runs) - len(rows); older > 0 {
		complain(fmt.Sprintf("and %d older, which --limit 0 lists", older))
	}
	return err
}

func runsShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one run as the terminal did: its prompt, calls, answer and verdict",
		Long: `Show one run as the terminal did. ID may also be "last", or a record's folder.
A record that was cut off or changed is shown as such, and the exit code is still 0.`,
		Args:              exactly(1),
		ValidArgsFunction: completeRuns,
		RunE: func(_ *cobra.Command, args []string) error {
			release, err := takeRecords(&args[0])
			if err != nil {
				return err
			}
			defer release()
			row := runlist.Read(args[0])
			if row.Condition == recorded.Missing {
				return fmt.Errorf("%s is not a run's id or record; `metaharness runs` lists them", args[0])
			}
			if asJSON {
				return printJSON(os.Stdout, row)
			}
			return watch.View{Out: os.Stdout, Color: inColor()}.ShowPast(row)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print its summary as JSON")
	return withRole(harmless, cmd)
}

// takeRecords turns each id among the words into its record's folder, and keeps
// those records from being pruned until they are released.
func takeRecords(words ...*string) (release func(), err error) {
	for _, word := range words {
		if *word, err = history.Resolve(os.Getenv, *word); err != nil {
			return nil, err
		}
	}
	var releases []func()
	dir, _ := history.Dir(os.Getenv) // without one, nothing is pruned
	dir, _ = realpath.Abs(dir)
	for _, word := range words {
		if real, err := realpath.Abs(*word); err == nil && *word != "" && realpath.Within(dir, real) {
			releases = append(releases, record.Hold(real))
		}
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}, nil
}

// each points to every word of a list.
func each(words []string) (pointers []*string) {
	for i := range words {
		pointers = append(pointers, &words[i])
	}
	return pointers
}

// completeRuns offers the newest ids. Where none fits, the shell offers files.
func completeRuns(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	dir, _ := history.Dir(os.Getenv)
	runs, _ := history.List(dir) // a completion has nowhere to complain
	names := []cobra.Completion{history.Last}
	for _, run := range runs[:min(len(runs), 20)] {
		names = append(names, run.ID)
	}
	return names, cobra.ShellCompDirectiveKeepOrder
}
