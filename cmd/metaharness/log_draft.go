package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/rejudge"
)

// draftView judges the selected calls again under --policy.
func (f *logFlags) draftView(out io.Writer) (logView, error) {
	loaded, err := policy.Load(f.policy)
	if err != nil {
		return logView{}, err
	}
	if !realpath.IsFile(f.policy) {
		return logView{}, errors.New("--policy must be a regular file, since it is read for each folder in the journal")
	}
	here, _ := realpath.Abs(".") // only a warning's wording depends on it
	for _, warning := range loaded.Warnings(here) {
		complain(warning)
	}
	draft := rejudge.New(attach.PolicySearch{Named: f.policy, Environ: os.Environ()}.Find, os.Environ())
	return logView{
		learn: draft.Learn,
		add: func(e journal.Entry, _ journal.Line) error {
			draft.Judge(e)
			return nil
		},
		end: func() error {
			if f.json {
				return printJSON(out, draft.Summary)
			}
			return printDraft(out, draft.Summary)
		},
	}, nil
}

func printDraft(out io.Writer, sum rejudge.Summary) error {
	fmt.Fprintf(out, "Of %d calls judged again, this policy would have blocked %d and held %d for approval.\n",
		sum.Judged, sum.Blocked, sum.Held)
	fmt.Fprintf(out, "Against the verdicts on record, it stops %d more and lets %d more pass.\n",
		sum.NewlyStopped, sum.NewlyPassed)
	if sum.FolderGone > 0 {
		fmt.Fprintf(out, "%d were made in a folder that is not here, and were judged without its files.\n", sum.FolderGone)
	}
	for _, gap := range sum.NotJudged {
		fmt.Fprintf(out, "%d more could not be judged again: %s.\n", gap.Calls, gap.Reason)
	}
	if len(sum.Rules) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nCALLS\tNEW\tVERDICT\tRULE\tLATEST\n")
	for _, r := range sum.Rules {
		rule := r.Code
		if r.Rule != "" {
			rule += ": " + r.Rule
		}
		fmt.Fprintf(table, "%d\t%d\t%s\t%s\t%s\n", r.Calls, r.New, r.Verdict, text.Line(rule, 100), text.Line(r.Latest, 80))
	}
	return table.Flush()
}
