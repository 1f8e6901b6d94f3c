package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/vendors"
)

var (
	tapeKind  = flag.String("kind", "claude", "the vendor, for the tape part")
	tapeTimes = flag.Bool("tape-times", true, "have the tape part time its runs; without that it makes one, for the sizes")
)

// A tapeCell is a vendor and a number of calls.
type tapeCell struct {
	*cell
	kind             string
	tape, transcript int64 // in bytes
}

// tapes sets a run with --tape beside the same one without, on the vendor's newest verified version.
func (b *bench) tapes(ctx context.Context) error {
	a, found := vendors.Find(*tapeKind)
	if !found {
		return fmt.Errorf("-kind takes one of %q", vendors.Kinds())
	}
	versions := a.Capabilities(false).VersionsPinned
	version := versions[len(versions)-1]
	vendor, err := vendortest.Install(ctx, a, version)
	if err != nil {
		return err
	}
	table("Tapes", "Vendor", "Calls", "Tape", "Transcript", "Against the transcript", "Without `--tape`", "With it", "Against without")
	for _, calls := range b.calls {
		c := &tapeCell{kind: a.Kind(), cell: &cell{calls: calls, metaharness: b.metaharness, vendor: vendor}}
		var times string
		if err := c.serve(ctx, b.dir, func(*cell) (err error) {
			times, err = b.measureTape(ctx, c)
			return err
		}); err != nil {
			return fmt.Errorf("with %d calls: %w", calls, err)
		}
		fmt.Printf("| %s %s | %d | %d KB | %d KB | %.2fx | %s |\n", a.Kind(), version, calls,
			c.tape/1000, c.transcript/1000, float64(c.tape)/float64(c.transcript), times)
	}
	return nil
}

// measureTape returns the row's last three columns.
func (b *bench) measureTape(ctx context.Context, c *tapeCell) (string, error) {
	trialOf := func(taped bool) trial {
		return b.trialInHome(func(home string, env []string) (time.Duration, error) {
			return c.run(ctx, taped, filepath.Join(home, "record"), env)
		})
	}
	if !*tapeTimes {
		_, err := trialOf(true)()
		return " | | ", err
	}
	times, err := interleave(b.rounds, trialOf(false), trialOf(true))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.0f ms | %.0f ms | %s", median(times[0]), median(times[1]), ratio(times[1], times[0])), nil
}

// run fails unless every call was decided, and a tape has every file's text.
func (c *tapeCell) run(ctx context.Context, taped bool, dir string, env []string) (time.Duration, error) {
	cmd := child.Command(ctx, "", env, c.metaharness, "run", c.kind, "--stock", "--hermetic", "--cwd", c.work, "--vendor-bin", c.vendor,
		"--allow", "shell", "--credentials", "none", "--model-endpoint", c.modelURL, "-p", prompt, "--retain-dir", dir, fmt.Sprint("--tape=", taped))
	began := time.Now()
	events, err := child.Output(cmd)
	took := time.Since(began)
	if decided := bytes.Count(events, []byte(decidedEvent)); err == nil && decided != c.calls {
		err = fmt.Errorf("%d calls were decided", decided)
	}
	if err == nil && taped {
		err = c.weigh(dir)
	}
	return took, err
}

func (c *tapeCell) weigh(dir string) error {
	stored, noTape := os.ReadFile(filepath.Join(dir, record.Tape))
	transcript, noTranscript := os.Stat(filepath.Join(dir, record.Transcript))
	read, damaged := tape.Read(bytes.NewReader(stored))
	if err := errors.Join(noTape, noTranscript, damaged); err != nil {
		return err
	}
	if len(read.Exchanges) <= c.calls {
		return fmt.Errorf("the tape has %d requests", len(read.Exchanges))
	}
	last := read.Exchanges[len(read.Exchanges)-1].Body.Join()
	for n := 1; n <= c.calls; n++ {
		if !bytes.Contains(last, []byte(canary(n))) {
			return fmt.Errorf("the tape's last request lacks file %d", n)
		}
	}
	c.tape, c.transcript = int64(len(stored)), transcript.Size()
	return nil
}
