package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/internal/view/report"
)

type reportFlags struct {
	out  string
	json bool
}

func reportCommand() *cobra.Command {
	f := &reportFlags{}
	cmd := &cobra.Command{
		Use:   "report DIR... -o FILE",
		Short: "Write one HTML page of a run, several runs or a batch",
		Long: `Write one HTML page of a run, several runs or a batch. It needs no other file and
uses no network.

Each DIR is a run's record or id, "last", a batch's folder, or a folder of records.
Batches are read together, as shards.
A record that was cut off or changed is shown as such,
and the exit code is still 0.`,
		RunE:              f.run,
		ValidArgsFunction: completeRuns,
	}
	cmd.Flags().StringVarP(&f.out, "out", "o", "", "the page's `FILE`, which is replaced; - is stdout")
	cmd.Flags().BoolVar(&f.json, "json", false, "say what was written as JSON")
	return withRole(harmless, cmd)
}

func (f *reportFlags) run(cmd *cobra.Command, dirs []string) error {
	if f.out == "" && len(dirs) > 0 {
		return errors.New("say where the page goes, as in -o report.html")
	}
	release, err := takeRecordsToWrite(cmd, dirs, f.out, f.json)
	if err != nil {
		return err
	}
	defer release()
	runs, err := report.Find(dirs...)
	if err != nil {
		return err
	}
	var outcome report.Outcome
	if f.out == "-" {
		outcome, err = runs.Write(os.Stdout)
	} else {
		outcome, err = runs.WriteFile(f.out)
	}
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(os.Stdout, struct {
			File string `json:"file"`
			report.Outcome
		}{f.out, outcome})
	}
	for _, damage := range outcome.Damaged {
		complain(damage.Record + " is " + recorded.Damage(damage.Condition, damage.Problems))
	}
	return tellWritten(f.out, outcome.Runs, outcome.Lacking)
}

// takeRecordsToWrite is [takeRecords] for a verb that writes them to out.
func takeRecordsToWrite(cmd *cobra.Command, dirs []string, out string, asJSON bool) (release func(), err error) {
	switch {
	case len(dirs) == 0:
		return nil, fmt.Errorf("name the folder of a run or a batch; usage: %s", cmd.UseLine())
	case out == "-" && asJSON:
		return nil, errors.New("--json and -o - would both write to stdout; give -o a file")
	}
	return takeRecords(each(dirs)...)
}

func tellWritten(path string, runs int, lacking string) error {
	if lacking != "" {
		complain(lacking)
	}
	if path == "-" {
		return nil
	}
	noun := "runs"
	if runs == 1 {
		noun = "run"
	}
	_, err := fmt.Printf("wrote %s (%d %s)\n", text.Inert(path), runs, noun)
	return err
}
