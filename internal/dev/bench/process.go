package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/live"
	"github.com/metaharness/metaharness/protocol"
)

const (
	prompt = "Read each file."
	answer = "All files were read."
)

var otherLaunches = flag.Bool("other-launches", true, "have the process part time more than the bare CLI, --stock, its seams alone and the SDK")

// A cell is one version and one number of calls, which every arm is run on.
type cell struct {
	calls                int
	metaharness          string
	version, vendor, sdk string
	client               string // the script of an embedder on ours
	work                 string // a repository that holds the files
	modelURL             string

	firstRequest atomic.Pointer[[]byte]
	lastRequest  atomic.Pointer[[]byte] // of those that hold the first file

	times         [armCount][]float64 // in milliseconds, by round
	firstRequests [armCount][]byte    // of the latest round
	peaks         [armCount][]float64 // of an embedder's own process
	ourPeak       []float64
}

// wholeProcess times each arm from its start to its exit.
func (b *bench) wholeProcess(ctx context.Context) error {
	table("Whole process", "Version", "Calls", "Bare CLI", "`--stock`", "Agent SDK", "Against bare", "The seams alone, against bare", "Against the SDK",
		"Our memory", "The SDK's")
	var cells []*cell
	if err := b.eachCell(ctx, func(c *cell) error {
		if err := b.measureCell(ctx, c); err != nil {
			return err
		}
		bare, ours, theirs := c.times[bareArm], c.times[stockArm], c.times[sdkArm]
		fmt.Printf("| %s | %d | %.0f ms | %.0f ms | %.0f ms | %s | %s | %s | %s | %s |\n", c.version, c.calls,
			median(bare), median(ours), median(theirs), ratio(ours, bare), ratio(c.times[seamsArm], bare), ratio(ours, theirs),
			megabytes(c.ourPeak), megabytes(c.peaks[sdkArm]))
		cells = append(cells, c)
		return nil
	}); err != nil {
		return err
	}
	if !*otherLaunches {
		return nil
	}
	table("Other launches", "Version", "Calls",
		"`--sandbox`, against `--stock`", "Without `--stock`, against bare", "First request: bare, SDK, without `--stock`")
	for _, c := range cells {
		size := func(arm int) int { return len(c.firstRequests[arm]) / 1000 }
		fmt.Printf("| %s | %d | %s | %s | %d, %d, %d KB |\n", c.version, c.calls,
			ratio(c.times[sandboxArm], c.times[stockArm]),
			ratio(c.times[defaultArm], c.times[bareArm]), size(bareArm), size(sdkArm), size(defaultArm))
	}
	return nil
}

func (b *bench) eachCell(ctx context.Context, measure func(*cell) error) error {
	for _, version := range b.versions {
		vendor, err := vendortest.Install(ctx, claude.Adapter{}, version)
		if err != nil {
			return err
		}
		sdk, err := installSDK(ctx, version)
		if err != nil {
			return err
		}
		for _, calls := range b.calls {
			c := &cell{calls: calls, metaharness: b.metaharness, version: version, vendor: vendor, sdk: sdk}
			if err := c.serve(ctx, b.dir, measure); err != nil {
				return fmt.Errorf("%s with %d calls: %w", version, calls, err)
			}
		}
	}
	return nil
}

// timeArms fails unless, in every round, --stock and the client ask the model what the bare CLI does.
func (b *bench) timeArms(ctx context.Context, c *cell, chosen ...int) error {
	trialOf := func(arm int) trial {
		return b.trialInHome(func(home string, env []string) (time.Duration, error) {
			took, err := c.runArm(ctx, arm, home, env)
			if err != nil {
				return 0, fmt.Errorf("%s: %w", arms[arm].name, err)
			}
			return took, nil
		})
	}
	if _, err := trialOf(bareArm)(); err != nil {
		return err
	}
	var trials []trial
	for _, arm := range chosen {
		trials = append(trials, trialOf(arm))
	}
	times, err := interleave(b.rounds, trials...)
	for i := range times {
		c.times[chosen[i]] = times[i]
	}
	return err
}

func (b *bench) measureCell(ctx context.Context, c *cell) error {
	chosen := []int{bareArm, stockArm, sdkArm, seamsArm}
	if *otherLaunches {
		chosen = append(chosen, sandboxArm, defaultArm)
	}
	if err := b.timeArms(ctx, c, chosen...); err != nil {
		return err
	}
	for range min(b.rounds, 5) {
		if err := b.inHome(func(_ string, env []string) error { return c.measureMemory(ctx, env) }); err != nil {
			return err
		}
	}
	return nil
}

// measureMemory takes a run of its own: a session, which stays open while its memory is read.
func (c *cell) measureMemory(ctx context.Context, env []string) error {
	return drive(c.ours(ctx, env, "--stock", "--session"), nil, decidedEvent, c.calls, func(pid int) error {
		keeper, err := onlyChild(pid)
		c.ourPeak = append(c.ourPeak, peakRSS(pid)+private(keeper))
		return err
	})
}

// commit makes the folder a repository with an instruction file, as an agent's usually is.
func (c *cell) commit(ctx context.Context) error {
	err := os.WriteFile(filepath.Join(c.work, "CLAUDE.md"), []byte("Keep your answers short.\n"), 0o600)
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return errors.Join(err, child.Run(child.Command(ctx, c.work, env, "sh", "-c", commitAll)))
}

func canary(n int) string { return fmt.Sprintf("[the text of file %d]", n) }

func (c *cell) writeFiles(ctx context.Context, parent string) (err error) {
	if c.work, err = os.MkdirTemp(parent, "work-"); err != nil {
		return err
	}
	for n := 1; n <= c.calls; n++ {
		content := canary(n) + strings.Repeat("\nAn ordinary line of an ordinary file.", 25)
		if err := os.WriteFile(filepath.Join(c.work, fmt.Sprintf("%d.txt", n)), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return c.commit(ctx)
}

// serve writes the files, and measures with a model that all arms share.
func (c *cell) serve(ctx context.Context, parent string, measure func(*cell) error) error {
	if err := c.writeFiles(ctx, parent); err != nil {
		return err
	}
	server, err := model.Serve(&model.Script{Turns: []model.Turn{
		{Calls: []model.Call{{Op: protocol.FileRead, Path: filepath.Join(c.work, "{n}.txt")}}, Repeat: c.calls},
		{Text: answer},
	}}, func(request model.Request) {
		c.firstRequest.CompareAndSwap(nil, &request.Body)
		if bytes.Contains(request.Body, []byte(canary(1))) {
			c.lastRequest.Store(&request.Body)
		}
	})
	if err != nil {
		return err
	}
	defer server.Close()
	c.modelURL = server.URL
	return measure(c)
}

// runArm fails unless every file's text reached the model, and a controlled arm
// decided every call.
func (c *cell) runArm(ctx context.Context, arm int, home string, env []string) (time.Duration, error) {
	cmd, err := arms[arm].command(c, ctx, home, env)
	if err != nil {
		return 0, err
	}
	for _, file := range cmd.ExtraFiles {
		defer file.Close()
	}
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.work, io.MultiWriter(cmp.Or(cmd.Stdout, io.Discard), &stdout), &stderr
	c.firstRequest.Store(nil)
	c.lastRequest.Store(new([]byte))
	took, err := timed(cmd.Run)()
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, &stderr)
	}
	if !bytes.Contains(stdout.Bytes(), []byte(answer)) {
		return 0, fmt.Errorf("it did not end with the model's answer: %.500s", &stdout)
	}
	for n := 1; n <= c.calls; n++ {
		if !bytes.Contains(*c.lastRequest.Load(), []byte(canary(n))) {
			return 0, fmt.Errorf("file %d did not reach the model", n)
		}
	}
	c.firstRequests[arm] = *c.firstRequest.Load()
	if arm == stockArm || arm == clientArm {
		if err := live.SameRequest(c.firstRequests[bareArm], c.firstRequests[arm]); err != nil {
			return 0, fmt.Errorf("the comparison is not fair: %w", err)
		}
	}
	decided := c.calls
	switch arm {
	case stockArm, sandboxArm, defaultArm:
		decided = bytes.Count(stdout.Bytes(), []byte(decidedEvent))
	case seamsArm:
		decided = min(bytes.Count(stdout.Bytes(), []byte(hookCallback)), bytes.Count(stdout.Bytes(), []byte(permissionPrompt)))
	case sdkArm, clientArm:
		var report sdkReport
		err = json.Unmarshal(stdout.Bytes(), &report)
		decided = report.Hooks
		c.peaks[arm] = append(c.peaks[arm], report.Peak)
	}
	if err == nil && decided != c.calls {
		err = fmt.Errorf("%d calls were decided", decided)
	}
	return took, err
}
