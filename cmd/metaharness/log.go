package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

type logFlags struct {
	since, until, run, session     string
	journal, policy                string
	users, tools, codes            []string
	surfaces, verdicts             []string
	json, follow, wouldBlock, tree bool
}

func logCommand() *cobra.Command {
	f := &logFlags{}
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print the journal: what was asked, the verdict, who decided, and the outcome",
		Example: `  metaharness log --since 2h --verdict BLOCK
  metaharness log --would-block --since 7d
  metaharness log --would-block --since 7d --policy draft.yaml
  metaharness log --json --follow`,
		Args: exactly(0),
		RunE: f.print,
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&f.since, "since", "", "from `TIME`: how long ago (90m, 7d), a date, or an RFC 3339 time")
	set.StringVar(&f.until, "until", "", "before `TIME`")
	set.StringSliceVar(&f.surfaces, "surface", nil, "of these `SURFACES`: "+text.List(journal.Surfaces()))
	set.StringSliceVar(&f.verdicts, "verdict", nil, "with these `VERDICTS`: "+text.List(protocol.PolicyVerdicts()))
	set.StringVar(&f.run, "run", "", "of the run or session whose id begins with `ID`, or of the last run")
	set.StringVar(&f.session, "session", "", "the same as --run `ID`")
	set.StringSliceVar(&f.users, "user", nil, "of these `USERS`: accounts, or principals")
	set.StringSliceVar(&f.tools, "tool", nil, "of these `TOOLS`, as in Bash or 'mcp__db__*'")
	set.StringSliceVar(&f.codes, "code", nil, "with a finding of these reason `CODES`")
	set.StringVar(&f.journal, "journal", "", "read the journal in `DIR`, such as a copy from another machine")
	set.BoolVar(&f.wouldBlock, "would-block", false, "sum up what enforcing would have stopped")
	set.StringVar(&f.policy, "policy", "", "with --would-block, judge the calls again under the policy in `FILE`")
	set.BoolVar(&f.tree, "tree", false, "show each session's calls, with a subagent's under the call that started it")
	set.BoolVarP(&f.follow, "follow", "f", false, "go on printing entries as they come")
	set.BoolVar(&f.json, "json", false, "print JSON Lines, as stored")
	cmd.AddCommand(logRotateCommand(), logPruneCommand())
	return withRole(harmless, cmd)
}

func (f *logFlags) filter() (filter audit.Filter, err error) {
	if f.run != "" && f.session != "" {
		return filter, errors.New("--run and --session are one filter; give one of them")
	}
	for _, pattern := range slices.Concat(f.tools, f.codes) {
		if _, err := path.Match(pattern, ""); err != nil {
			return filter, fmt.Errorf("--tool or --code %q: %w; write a name, with * for any text", pattern, err)
		}
	}
	for _, list := range [][]string{f.users, f.tools, f.codes} {
		if list != nil && len(list) == 0 || slices.Contains(list, "") {
			return filter, errors.New("--user, --tool or --code is empty, or has an empty item; give it a value, or leave it out")
		}
	}
	var problems [4]error
	if f.run != "" {
		run, err := history.Find(os.Getenv, f.run)
		if err != nil && f.run == history.Last {
			return filter, err
		}
		f.run = cmp.Or(run.ID, f.run) // the journal also has runs whose record is elsewhere
	}
	filter = audit.Filter{Run: cmp.Or(f.run, f.session), Users: f.users, Tools: f.tools, Codes: f.codes}
	filter.Since, problems[0] = parseTime("--since", f.since)
	filter.Until, problems[1] = parseTime("--until", f.until)
	filter.Surfaces, problems[2] = among("--surface", f.surfaces, journal.Surfaces())
	filter.Verdicts, problems[3] = among("--verdict", f.verdicts, protocol.PolicyVerdicts())
	return filter, cmp.Or(problems[:]...)
}

func parseTime(flag, value string) (time.Time, error) {
	at, err := audit.ParseTime(value, time.Now())
	if value == "" || err == nil {
		return at, nil
	}
	return at, fmt.Errorf("%s: %w", flag, err)
}

func among[S ~string](flag string, values []string, known []S) (chosen []S, err error) {
	for _, value := range values {
		i := slices.IndexFunc(known, func(k S) bool { return strings.EqualFold(string(k), value) })
		if i < 0 {
			return nil, fmt.Errorf("%s: unknown value %q; use one of %s", flag, value, text.List(known))
		}
		chosen = append(chosen, known[i])
	}
	return chosen, nil
}

// A logView takes the selected entries, and ends when they have.
type logView struct {
	add func(journal.Entry, journal.Line) error
	end func() error
	// learn, if set, takes every entry.
	learn func(journal.Entry)
}

func (f *logFlags) view(out io.Writer) (logView, error) {
	switch {
	case f.wouldBlock && f.tree, (f.wouldBlock || f.tree) && f.follow:
		return logView{}, errors.New("--would-block and --tree each sum up what is there; give one of them, and no --follow")
	case f.policy != "" && !f.wouldBlock:
		return logView{}, errors.New("--policy is the draft for --would-block; give that too")
	case f.policy != "":
		return f.draftView(out)
	case f.tree:
		var tree audit.Tree
		return logView{add: func(e journal.Entry, _ journal.Line) error { tree.Add(e); return nil }, end: func() error {
			if tree.Link(); f.json {
				return printJSON(out, tree)
			}
			tree.Print(out)
			return nil
		}}, nil
	case f.wouldBlock:
		var sum audit.WouldBlock
		return logView{
			add: func(e journal.Entry, _ journal.Line) error { sum.Add(e); return nil },
			end: func() error { return f.printWouldBlock(out, sum) },
		}, nil
	}
	return logView{add: func(e journal.Entry, line journal.Line) error {
		if !f.json {
			line = journal.Line(audit.Line(e) + "\n")
		}
		_, err := out.Write(line)
		return err
	}, end: func() error { return nil }}, nil
}

// folder takes a journal's own folder, or the one that holds it.
func (f *logFlags) folder() (string, error) {
	if f.journal == "" {
		state, err := xdg.State(os.Getenv)
		return journal.Dir(state), err
	}
	for _, dir := range []string{f.journal, journal.Dir(f.journal)} {
		if journal.Holds(dir) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("--journal %s is not a journal; name the folder that has %s", f.journal, journal.EntriesName)
}

func (f *logFlags) print(cmd *cobra.Command, _ []string) error {
	out := bufio.NewWriter(os.Stdout)
	filter, badFilter := f.filter()
	view, badView := f.view(out)
	dir, noJournal := f.folder()
	if err := cmp.Or(refuseEmpty(cmd.Flags()), badFilter, badView, noJournal); err != nil {
		return err
	}
	var caughtUp func() error
	if f.follow {
		caughtUp = out.Flush
	}
	damaged := false
	visit := func(place journal.Place, line journal.Line) error {
		entry, err := line.Entry()
		if err != nil {
			damaged = true
			complain(fmt.Sprintf("%s: %v", place, err))
			return nil
		}
		if view.learn != nil {
			view.learn(entry)
		}
		if !filter.Selects(entry) {
			return nil
		}
		return view.add(entry, line)
	}
	reader := journal.Reader{Dir: dir, Since: filter.Since, Visit: visit, CaughtUp: caughtUp}
	err := reader.Run(cmd.Context())
	if err = cmp.Or(err, view.end(), out.Flush()); err == nil && damaged {
		return checkFailed
	}
	return err
}

func (f *logFlags) printWouldBlock(out io.Writer, sum audit.WouldBlock) error {
	if f.json {
		return printJSON(out, sum)
	}
	fmt.Fprintf(out, "Of %d calls that were only observed, enforcing would have blocked %d and held %d for approval.\n", sum.Observed, sum.Blocked, sum.Held)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, c := range sum.Codes {
		if i == 0 {
			fmt.Fprint(table, "\nCALLS\tVERDICT\tCODE\tRESOURCE\tLATEST\n")
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", c.Calls, text.Line(string(c.Verdict), 20), text.Line(c.Code, 60), text.Line(c.Resource, 60), text.Line(c.Latest, 80))
	}
	return table.Flush()
}
