package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

func replayCommand() *cobra.Command {
	return withRole(harmless, alwaysJSON(&cobra.Command{
		Use:   "replay KIND FILE",
		Short: "Print a recorded vendor transcript as events; - is stdin",
		Long: `Print a recorded vendor transcript as events; - is stdin.

Nothing is decided and no isolation check is made. The exit code is 0 once the whole
transcript is read; how the recorded run ended is in stream.closed.`,
		Args: exactly(2),
		RunE: withAdapter(func(_ *cobra.Command, a adapter.Adapter, args []string) (err error) {
			transcript := os.Stdin
			if args[0] != "-" {
				if transcript, err = os.Open(args[0]); err != nil {
					return textfile.Explain(args[0], err)
				}
				defer transcript.Close()
			}
			if info, err := transcript.Stat(); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a folder; a run's record has the vendor's output in transcript.jsonl", args[0])
			}
			_, err = runner.Replay(a, transcript, os.Stdout)
			return err
		}),
	}))
}
