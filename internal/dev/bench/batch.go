package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

var batchRuns = flag.Int("runs", 200, "how many runs the batch part has")

const batchScript = "- call: {op: dir.list}\n- text: Done.\n"

// A batchRig is a folder in which the same runs are started in two ways.
type batchRig struct {
	metaharness, vendor string
	dir                 string
	env                 []string
}

// batch makes one pass, whatever -rounds says: each figure is already a sum over many runs.
func (b *bench) batch(ctx context.Context) error {
	runs := *batchRuns
	if runs < 8 {
		return errors.New("-runs takes a number from 8")
	}
	vendor, err := vendortest.Install(ctx, claude.Adapter{}, "")
	if err != nil {
		return err
	}
	return b.inHome(func(home string, env []string) error {
		rig := batchRig{b.metaharness, vendor, home, env}
		if err := os.WriteFile(filepath.Join(home, "script.yaml"), []byte(batchScript), 0o600); err != nil {
			return err
		}
		// The small batch warms the caches, and xargs has a half on either side, against drift.
		_, smallPeak, errSmall := rig.batch(ctx, "small", runs/4, 0)
		before, errBefore := rig.xargs(ctx, 0, runs/4*2)
		took, peak, errWhole := rig.batch(ctx, "whole", runs, 0)
		after, errAfter := rig.xargs(ctx, runs/4*2, runs)
		if err := errors.Join(errSmall, errBefore, errWhole, errAfter); err != nil {
			return err
		}
		table("A batch, two runs at a time", "Runs", "`xargs -P2`", "`batch --jobs 2`", "Against xargs", "The batch's peak memory", fmt.Sprintf("With %d runs", runs/4))
		fmt.Printf("| %d | %.1f s | %.1f s | %.2fx | %s | %s |\n", runs, before+after, took, took/(before+after), megabytes([]float64{peak}), megabytes([]float64{smallPeak}))
		return rig.killHalfWay(ctx, runs)
	})
}

func (r batchRig) xargs(ctx context.Context, from, to int) (seconds float64, err error) {
	var ids strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&ids, i)
	}
	cmd := child.Command(ctx, r.dir, r.env, "xargs", "-P2", "-I{}", r.metaharness, "run", "claude", "--hermetic",
		"--vendor-bin", r.vendor, "--model-script", "script.yaml", "-p", "Task {}", "--retain-dir", "xargs/{}")
	cmd.Stdin, cmd.Stderr = strings.NewReader(ids.String()), os.Stderr
	began := time.Now()
	err = cmd.Run()
	return time.Since(began).Seconds(), err
}

// batch runs a suite to its end, or until killAt of its runs have ended.
func (r batchRig) batch(ctx context.Context, out string, runs, killAt int) (seconds, peak float64, err error) {
	var suite strings.Builder
	fmt.Fprintf(&suite, "defaults: {vendor-bin: %q, model-script: script.yaml}\ntasks:\n", r.vendor)
	for i := range runs {
		fmt.Fprintf(&suite, "- {id: t%d, prompt: Task %[1]d}\n", i)
	}
	if err := os.WriteFile(filepath.Join(r.dir, "suite.yaml"), []byte(suite.String()), 0o600); err != nil {
		return 0, 0, err
	}
	cmd := child.Command(ctx, r.dir, r.env, r.metaharness, "batch", "suite.yaml", "--out", out, "--jobs", "2")
	var said strings.Builder
	cmd.Stderr = writerFunc(func(line []byte) {
		said.Write(line)
		if now := peakRSS(cmd.Process.Pid); now > peak { // never so of a NaN
			peak = now
		}
		if killAt > 0 && strings.Count(said.String(), "\n") >= killAt {
			_ = cmd.Process.Kill() // it may be dead already
		}
	})
	began := time.Now()
	if err := cmd.Run(); err != nil && killAt == 0 {
		return 0, 0, fmt.Errorf("%w:\n%s", err, &said)
	}
	return time.Since(began).Seconds(), peak, nil
}

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) { w(p); return len(p), nil }

func (r batchRig) killHalfWay(ctx context.Context, runs int) error {
	var results [2][]batch.Result
	for i, killAt := range []int{runs / 2, 0} {
		_, _, err := r.batch(ctx, "killed", runs, killAt)
		if err == nil {
			results[i], err = batch.Read(filepath.Join(r.dir, "killed"))
		}
		if err != nil {
			return err
		}
	}
	var finished, repeated, cutOff int
	for i, first := range results[0] {
		last := results[1][i]
		cutOff += last.Attempts - 1
		if first.Status == batch.Passed {
			if finished++; last.Record != first.Record {
				repeated++
			}
		}
	}
	passed := batch.Summarize(results[1])[0].Counts[batch.Passed]
	table("A batch that gets SIGKILL half-way, and is started again", "Runs", "Finished before the kill", "Of those, repeated", "Cut off and run again", "Lost")
	fmt.Printf("| %d | %d | %d | %d | %d |\n", runs, finished, repeated, cutOff, runs-passed)
	return nil
}
