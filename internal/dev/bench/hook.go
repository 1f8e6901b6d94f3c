package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/child"
)

var otherBuild = flag.String("beside", "", "the `BINARY` of another build, for the hook part")

// hookBeside sets whole processes of two builds side by side.
func (b *bench) hookBeside(ctx context.Context) error {
	if *otherBuild == "" {
		return errors.New("name the other build with -beside")
	}
	return b.inHome(func(home string, env []string) error {
		// How a binary was written to disk changes its start by several percent, so both are written alike.
		const copyBoth = `cp "$1" other && cp "$2" ours`
		other, err := filepath.Abs(*otherBuild)
		if err = errors.Join(err, child.Run(child.Command(ctx, home, env, "sh", "-c", copyBoth, "sh", other, b.metaharness))); err != nil {
			return err
		}
		table("The hook, beside another build's", "Event", "The other", "This one", "Against the other")
		for _, event := range []string{"MessageDisplay", "PreToolUse"} { // the first does nothing but start
			trialOf := func(program string) trial {
				return timed(func() error {
					cmd := child.Command(ctx, home, env, filepath.Join(home, program), "hook", "claude", "--enforce")
					cmd.Stdin = hookEvent(event, home, "git status")
					if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
						return fmt.Errorf("%s printed %q, and ended as %s", program, out, cmd.ProcessState)
					}
					return nil
				})
			}
			times, err := interleave(25*b.rounds, trialOf("other"), trialOf("ours"))
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %.2f ms | %.2f ms | %s |\n", event, median(times[0]), median(times[1]), ratio(times[1], times[0]))
		}
		return nil
	})
}
