package main

import (
	"context"
	"fmt"
	"time"

	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// journal appends to a short journal and a long one in turn, each time from a
// newly opened one, as a hook's process does.
func (b *bench) journal(ctx context.Context) error {
	return b.inHome(func(_ string, short []string) error {
		return b.inHome(func(_ string, long []string) error {
			sizes, envs := [2]int{100, 1_000_000}, [2][]string{short, long}
			var times [2][]float64
			for i, env := range envs {
				if err := appendTo(ctx, env, sizes[i]); err != nil {
					return err
				}
			}
			for range 10 * b.rounds {
				for i, env := range envs {
					began := time.Now()
					if err := appendTo(ctx, env, 1); err != nil {
						return err
					}
					times[i] = append(times[i], time.Since(began).Seconds()*1000)
				}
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
