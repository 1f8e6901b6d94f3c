package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// log times the whole process of each filter, in turn, on one long journal.
func (b *bench) log(ctx context.Context) error {
	const entries = 100_000
	filters := []struct {
		flags string
		lines int
	}{
		{"--verdict BLOCK", entries / 100}, {"--code GIT_FORCE_PUSH", entries / 100}, {"--session session-7-", 1000},
		{"--tool Read", entries / 10}, {"--user nobody-of-that-name", 0}, {"--since 1d", entries},
	}
	return b.inHome(func(home string, env []string) error {
		if err := fillJournal(ctx, env, home, entries); err != nil {
			return err
		}
		var trials []trial
		for _, filter := range filters {
			argv := slices.Concat([]string{b.metaharness, "log"}, strings.Fields(filter.flags))
			trials = append(trials, timed(func() error {
				out, err := child.Output(child.Command(ctx, home, env, argv...))
				if lines := bytes.Count(out, []byte("\n")); err == nil && lines != filter.lines {
					err = fmt.Errorf("log %s printed %d lines, not %d", filter.flags, lines, filter.lines)
				}
				return err
			}))
		}
		times, err := interleave(b.rounds, trials...)
		if err != nil {
			return err
		}
		table("log on 100,000 entries", "Filter", "Entries printed", "Time")
		for i, filter := range filters {
			fmt.Printf("| `%s` | %d | %.0f ms |\n", filter.flags, filter.lines, median(times[i]))
		}
		return nil
	})
}

// fillJournal writes decisions, which are the longest of a session's entries.
func fillJournal(ctx context.Context, env []string, home string, entries int) error {
	j, err := journal.Open(env)
	if err != nil {
		return err
	}
	defer j.Close()
	for n := 0; n < entries && err == nil && ctx.Err() == nil; n++ {
		e := journal.Entry{
			Surface: journal.Hook, Kind: journal.Decided, Run: fmt.Sprintf("session-%d-%024d", n/1000, 0),
			Call: fmt.Sprintf("toolu_%024d", n), Verdict: protocol.VerdictAllow, Enforced: new(false),
			Decision: journal.Allow, DecidedBy: protocol.ByObserve,
			Asked: journal.Asked{Resource: "tool:Bash", Tool: "Bash", Dir: home, Command: fmt.Sprintf("go test ./pkg%d/... | tail", n)},
		}
		switch {
		case n%100 == 0:
			e.Command, e.Verdict = "git push -f", protocol.VerdictBlock
			e.Findings = protocol.Findings{{Code: "GIT_FORCE_PUSH", Verdict: e.Verdict, Message: "it rewrites a remote", Part: e.Command}}
		case n%10 == 1:
			e.Asked = journal.Asked{Resource: "tool:Read", Tool: "Read", Dir: home, Paths: []string{filepath.Join(home, "main.go")}}
		}
		err = j.Append(e)
	}
	return cmp.Or(err, ctx.Err())
}
