package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/export"
)

// mostRemarks is how many runs stderr names. A batch that has hardly begun leaves out thousands.
const mostRemarks = 20

type exportFlags struct {
	export.Options
	json bool
}

func exportCommand() *cobra.Command {
	f := &exportFlags{}
	cmd := &cobra.Command{
		Use:   "export RECORD... --as FORMAT -o OUT",
		Short: "Write runs or a batch as ATIF, SWE-bench predictions, OpenTelemetry spans or CSV",
		Long: `Write runs or a batch in a format that other tools read:
  atif      a folder with a trial for each run, as Harbor lays one out
  swebench  predictions: JSON Lines, or a list if OUT ends in .json
  otlp      spans: JSON, or protobuf if OUT ends in .pb
  csv       a row for each run

Each RECORD is a run's record or id, "last", a batch's folder, or a folder of records. A run that
is left out is named on stderr. The exit code is 1 if a record was changed or is missing.`,
		Example:           `  metaharness export results --as atif -o trials`,
		RunE:              f.run,
		ValidArgsFunction: completeRuns,
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar((*string)(&f.Format), "as", "", "the `FORMAT`: "+text.List(export.Formats()))
	set.StringVarP(&f.Out, "out", "o", "", "the `FILE`, which is replaced, or the folder for atif; - is stdout")
	set.StringVar(&f.Variant, "variant", "", "of a batch, take only the variant with this `NAME`")
	set.IntVar(&f.Repeat, "repeat", 0, "of a batch, take only repeat `N`")
	set.BoolVar(&f.Content, "content", false, "for otlp: put prompts, answers, and calls' inputs and results in the spans")
	set.StringVar(&f.InstanceID, "instance-id", "", "for swebench: the `ID` of the instance that a single run was for")
	set.BoolVar(&f.json, "json", false, "say what was written as JSON")
	return withRole(harmless, cmd)
}

func (f *exportFlags) run(cmd *cobra.Command, dirs []string) error {
	release, err := takeRecordsToWrite(cmd, dirs, f.Out, f.json)
	if err != nil {
		return err
	}
	defer release()
	f.Stdout = os.Stdout
	outcome, err := export.Write(dirs, f.Options)
	if err == nil {
		err = f.tell(outcome)
	}
	return failsIf(outcome.Damaged > 0, err)
}

func (f *exportFlags) tell(outcome export.Outcome) error {
	if f.json {
		return printJSON(os.Stdout, struct {
			Out string `json:"out"`
			export.Outcome
		}{f.Out, outcome})
	}
	remark(outcome.LeftOut, "%s is left out: %s")
	remark(outcome.Notes, "%s: %s")
	return tellWritten(f.Out, outcome.Runs, outcome.Lacking)
}

func remark(remarks []export.Remark, format string) {
	for i, r := range remarks {
		if i == mostRemarks {
			complain(fmt.Sprintf("and %d more, which --json lists", len(remarks)-i))
			return
		}
		complain(fmt.Sprintf(format, r.Run, r.Why))
	}
}
