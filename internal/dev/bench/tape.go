package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/protocol"
)

var (
	tapeKind  = flag.String("kind", "claude", "the vendor, for the tape part")
	tapeTimes = flag.Bool("tape-times", true, "have the tape part time its runs; without that it makes one, for the sizes")
)

// A tapeCell is a vendor and a number of calls.
type tapeCell struct {
	cell
	kind             string
	plain, taped     []float64 // in milliseconds, by round
	tape, transcript int64     // in bytes
}

// tapes sets a run with --tape beside the same one without, on the vendor's newest verified version.
func (b *bench) tapes(ctx context.Context) error {
	i := slices.Index(vendors.Kinds(), *tapeKind)
	if i < 0 {
		return fmt.Errorf("-kind takes one of %q", vendors.Kinds())
	}
	a := vendors.All[i]
	versions := a.Capabilities(false).VersionsPinned
	version := versions[len(versions)-1]
	vendor, err := install.NewStore(a.Distribution(), os.Environ()).Install(ctx, version, os.Stderr)
	if err != nil {
		return err
	}
	table("Tapes", "Vendor", "Calls", "Tape", "Transcript", "Against the transcript", "Without `--tape`", "With it", "Against without")
	for _, calls := range b.calls {
		c := &tapeCell{kind: a.Kind(), cell: cell{calls: calls, metaharness: b.metaharness, vendor: vendor}}
		if err := b.measureTape(ctx, c); err != nil {
			return fmt.Errorf("with %d calls: %w", calls, err)
		}
		times := " | | "
		if *tapeTimes {
			times = fmt.Sprintf("%.0f ms | %.0f ms | %s", median(c.plain), median(c.taped), ratio(c.taped, c.plain))
		}
		fmt.Printf("| %s %s | %d | %d KB | %d KB | %.2fx | %s |\n", a.Kind(), version, calls,
			c.tape/1000, c.transcript/1000, float64(c.tape)/float64(c.transcript), times)
	}
	return nil
}

func (b *bench) measureTape(ctx context.Context, c *tapeCell) error {
	if err := c.writeFiles(ctx, b.dir); err != nil {
		return err
	}
	server, err := model.Serve(&model.Script{Turns: []model.Turn{
		{Calls: []model.Call{{Op: protocol.FileRead, Path: filepath.Join(c.work, "{n}.txt")}}, Repeat: c.calls},
		{Text: answer},
	}}, nil)
	if err != nil {
		return err
	}
	defer server.Close()
	c.modelURL = server.URL
	run := func(taped bool) error {
		return b.inHome(func(home string, env []string) error { return c.run(ctx, taped, filepath.Join(home, "record"), env) })
	}
	if err := run(true); err != nil || !*tapeTimes { // which also fills the page cache
		return err
	}
	c.taped = nil
	for range b.rounds {
		tapedFirst := rand.IntN(2) == 0
		if err := errors.Join(run(tapedFirst), run(!tapedFirst)); err != nil {
			return err
		}
	}
	return nil
}

// run fails unless every call was decided, and a tape has every file's text.
func (c *tapeCell) run(ctx context.Context, taped bool, dir string, env []string) error {
	cmd := child.Command(ctx, "", env, c.metaharness, "run", c.kind, "--stock", "--hermetic", "--cwd", c.work, "--vendor-bin", c.vendor,
		"--allow", "shell", "--credentials", "none", "--model-endpoint", c.modelURL, "-p", prompt, "--retain-dir", dir, fmt.Sprint("--tape=", taped))
	began := time.Now()
	events, err := child.Output(cmd)
	took := time.Since(began).Seconds() * 1000
	if err != nil {
		return err
	}
	if decided := bytes.Count(events, []byte(decidedEvent)); decided != c.calls {
		return fmt.Errorf("%d calls were decided", decided)
	}
	if !taped {
		c.plain = append(c.plain, took)
		return nil
	}
	c.taped = append(c.taped, took)
	return c.weigh(dir)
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
