package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

func replayCommand() *cobra.Command {
	return withRole(harmless, alwaysJSON(&cobra.Command{
		Use:   "replay KIND FILE",
		Short: "Print a recorded vendor transcript as events; - is stdin",
		Long: `Print a recorded vendor transcript as events; - is stdin. A run's id, or "last", stands for its transcript.

The transcript is JSON Lines, a JSON array or indented objects. One that has no record of
KIND's is refused. Nothing is decided and no isolation check is made.
The exit code is 0 once the whole transcript is read; how the recorded run ended is in stream.closed.`,
		Args: exactly(2),
		RunE: withAdapter(func(_ *cobra.Command, a adapter.Adapter, args []string) (err error) {
			transcript := os.Stdin
			if dir, err := history.Resolve(os.Getenv, args[0]); err != nil {
				return err
			} else if dir != args[0] {
				args[0] = filepath.Join(dir, record.Transcript)
			}
			if args[0] != "-" {
				if transcript, err = os.Open(args[0]); err != nil {
					return textfile.Explain(args[0], err)
				}
				defer transcript.Close()
			}
			if info, err := transcript.Stat(); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a folder; a run's record has the vendor's output in transcript.jsonl", args[0])
			}
			var start transcriptStart
			_, err = runner.Replay(a, io.TeeReader(transcript, &start), os.Stdout)
			if errors.Is(err, runner.ErrForeignTranscript) {
				return advice.With(err, start.whatToDo())
			}
			return err
		}),
	}))
}

// A transcriptStart keeps enough of what is written to it to tell whose it is.
type transcriptStart []byte

func (t *transcriptStart) Write(p []byte) (int, error) {
	const enough = 256 << 10
	*t = append(*t, p[:min(len(p), enough-len(*t))]...)
	return len(p), nil
}

func (t *transcriptStart) whatToDo() string {
	if bytes.Contains(*t, []byte(`"`+protocol.EventFormat+`"`)) {
		return "these are metaharness's own events; the vendor's output is beside them, in transcript.jsonl"
	}
	for _, vendor := range vendors.All {
		if _, err := runner.Replay(vendor, bytes.NewReader(*t), io.Discard); !errors.Is(err, runner.ErrForeignTranscript) {
			return fmt.Sprintf("it is a transcript of %s, so use `metaharness replay %[1]s`", vendor.Kind())
		}
	}
	return "give the vendor's JSON output, such as the transcript.jsonl of a run's record"
}
