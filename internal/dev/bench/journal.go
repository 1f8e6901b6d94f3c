package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// journal appends to a short journal and a long one in turn, each time from a
// newly opened one, as a hook's process does.
func (b *bench) journal(ctx context.Context) error {
	return b.inHome(func(_ string, short []string) error {
		return b.inHome(func(_ string, long []string) error {
			if err := errors.Join(appendTo(ctx, short, 100), appendTo(ctx, long, 1_000_000)); err != nil {
				return err
			}
			times, err := interleave(10*b.rounds,
				timed(func() error { return appendTo(ctx, short, 1) }),
				timed(func() error { return appendTo(ctx, long, 1) }))
			if err != nil {
				return err
			}
			table("Opening the journal and appending one entry, apart from the sync", "From 100 entries", "From 1,000,000 entries", "Ratio")
			fmt.Printf("| %.3f ms | %.3f ms | %.2fx |\n", median(times[0]), median(times[1]), median(times[1])/median(times[0]))
			return nil
		})
	})
}

func appendTo(ctx context.Context, env []string, entries int) error {
	j, err := journal.Open(env)
	if err != nil {
		return err
	}
	defer j.Close()
	allowed := journal.Entry{
		Surface: journal.Hook, Kind: journal.Decided, Asked: journal.Asked{Tool: "Bash", Command: "go test ./..."},
		Verdict: protocol.VerdictAllow, Enforced: new(true),
	}
	for ; entries > 0 && err == nil; entries-- {
		if err = ctx.Err(); err == nil {
			err = j.Append(allowed)
		}
	}
	return err
}
