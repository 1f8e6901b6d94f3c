package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/protocol"
)

const (
	prompt = "Read each file."
	answer = "All files were read."
)

// A cell is one version and one number of calls, which every arm is run on.
type cell struct {
	calls       int
	metaharness string
	vendor, sdk string
	work        string // holds the files
	modelURL    string
	lastRequest atomic.Pointer[[]byte] // of those that hold the first file
}

// wholeProcess times each arm from its start to its exit.
func (b *bench) wholeProcess(ctx context.Context) error {
	table("Whole process", "Version", "Calls", "Bare CLI", "metaharness", "Agent SDK", "Our launch, uncontrolled", "Against bare", "Against SDK", "Against uncontrolled", "SDK's own peak", "`--sandbox` against without")
	store := install.NewStore(claude.Adapter{}.Distribution(), os.Environ())
	for _, version := range b.versions {
		vendor, err := store.Install(ctx, version, os.Stderr)
		if err != nil {
			return err
		}
		sdk, err := installSDK(ctx, version)
		if err != nil {
			return err
		}
		for _, calls := range b.calls {
			times, sdkPeaks, err := b.measureCell(ctx, &cell{calls: calls, metaharness: b.metaharness, vendor: vendor, sdk: sdk})
			if err != nil {
				return fmt.Errorf("%s with %d calls: %w", version, calls, err)
			}
			ours := times[ourArm]
			fmt.Printf("| %s | %d | %.0f ms | %.0f ms | %.0f ms | %.0f ms | %s | %s | %s | %s | %s |\n",
				version, calls, median(times[bareArm]), median(ours), median(times[sdkArm]), median(times[uncontrolledArm]),
				ratio(ours, times[bareArm]), ratio(ours, times[sdkArm]), ratio(ours, times[uncontrolledArm]), megabytes(sdkPeaks), ratio(times[sandboxArm], ours))
		}
	}
	return nil
}

func (b *bench) measureCell(ctx context.Context, c *cell) (times [len(arms)][]float64, sdkPeaks []float64, err error) {
	server, err := c.serve(b.dir)
	if err != nil {
		return times, nil, err
	}
	defer server.Close()
	// Round 0 only fills the page cache.
	for round := range b.rounds + 1 {
		for _, arm := range rand.Perm(len(arms)) {
			if err := b.inHome(func(home string, env []string) error {
				took, report, err := c.runArm(ctx, arm, home, env)
				if round > 0 {
					if times[arm] = append(times[arm], took.Seconds()*1000); arm == sdkArm {
						sdkPeaks = append(sdkPeaks, report.Peak)
					}
				}
				return err
			}); err != nil {
				return times, nil, fmt.Errorf("%s: %w", arms[arm].name, err)
			}
		}
	}
	return times, sdkPeaks, nil
}

func canary(n int) string { return fmt.Sprintf("[the text of file %d]", n) }

// serve writes the files, and starts the model that all arms share.
func (c *cell) serve(parent string) (server *model.Server, err error) {
	if c.work, err = os.MkdirTemp(parent, "work-"); err != nil {
		return nil, err
	}
	for n := 1; n <= c.calls; n++ {
		content := canary(n) + strings.Repeat("\nAn ordinary line of an ordinary file.", 25)
		if err := os.WriteFile(filepath.Join(c.work, fmt.Sprintf("%d.txt", n)), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	server, err = model.Serve(&model.Script{Turns: []model.Turn{
		{Calls: []model.Call{{Op: protocol.FileRead, Path: filepath.Join(c.work, "{n}.txt")}}, Repeat: c.calls},
		{Text: answer},
	}}, func(request model.Request) {
		if bytes.Contains(request.Body, []byte(canary(1))) {
			c.lastRequest.Store(&request.Body)
		}
	})
	if err == nil {
		c.modelURL = server.URL
	}
	return server, err
}

// runArm fails unless every file's text reached the model, and a controlled arm
// decided every call.
func (c *cell) runArm(ctx context.Context, arm int, home string, env []string) (took time.Duration, report sdkReport, err error) {
	cmd, err := arms[arm].command(c, ctx, home, env)
	if err != nil {
		return 0, report, err
	}
	for _, file := range cmd.ExtraFiles {
		defer file.Close()
	}
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.work, &stdout, &stderr
	c.lastRequest.Store(new([]byte))
	began := time.Now()
	err = cmd.Run()
	took = time.Since(began)
	if err != nil {
		return 0, report, fmt.Errorf("%w: %s", err, &stderr)
	}
	if !bytes.Contains(stdout.Bytes(), []byte(answer)) {
		return 0, report, fmt.Errorf("it did not end with the model's answer: %.500s", &stdout)
	}
	for n := 1; n <= c.calls; n++ {
		if !bytes.Contains(*c.lastRequest.Load(), []byte(canary(n))) {
			return 0, report, fmt.Errorf("file %d did not reach the model", n)
		}
	}
	decided := c.calls
	switch arm {
	case ourArm, sandboxArm:
		decided = bytes.Count(stdout.Bytes(), []byte(decidedEvent))
	case sdkArm:
		report, err = readSDKReport(stdout.Bytes())
		decided = report.Hooks
	}
	if err == nil && decided != c.calls {
		err = fmt.Errorf("%d calls were decided", decided)
	}
	return took, report, err
}
