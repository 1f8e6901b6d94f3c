package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/child"
)

// A fakeRun is what one run on the fake vendor showed. Sizes are in bytes.
type fakeRun struct {
	vendorReport
	runnerPeak, keeperPeak, keeperOwn, pss float64
}

func (b *bench) memory(ctx context.Context) error {
	table("Our own memory, on a fake vendor that reads a 2 KB file in each call", "Calls", "Runner's peak", "Keeper's own pages", "Together", "Pss of both", "Keeper's peak, with the pages that it shares")
	for _, calls := range []int{1000, 10_000} {
		var runner, keeper, own, sum, shared []float64
		for range b.rounds {
			run, err := b.runFake(ctx, calls, 0)
			if err != nil {
				return err
			}
			runner, keeper = append(runner, run.runnerPeak), append(keeper, run.keeperPeak)
			own, sum, shared = append(own, run.keeperOwn), append(sum, run.runnerPeak+run.keeperOwn), append(shared, run.pss)
		}
		fmt.Printf("| %d | %s | %s | %s | %s | %s |\n", calls, megabytes(runner), megabytes(own), megabytes(sum), megabytes(shared), megabytes(keeper))
	}
	return nil
}

// decisions is measured twice. A hook's wait takes in our work on the call's
// announcement and, with no pause, on the last call's result too.
func (b *bench) decisions(ctx context.Context) error {
	const calls = 5000
	table(fmt.Sprintf("From a request being written to our reply being read, over %d calls", calls), "Seam", "Pause after each result", "p50", "p99")
	for _, pause := range []time.Duration{time.Millisecond, 0} {
		var p50, p99 [2][]float64
		for range b.rounds {
			run, err := b.runFake(ctx, calls, pause)
			if err != nil {
				return err
			}
			for seam, waits := range [][]float64{run.Hook, run.Permission} {
				p50[seam], p99[seam] = append(p50[seam], percentile(waits, 50)), append(p99[seam], percentile(waits, 99))
			}
		}
		for seam, name := range []string{"Hook: decided, judged by the policy, recorded and signed", "Permission prompt"} {
			fmt.Printf("| %s | %s | %.2f ms | %.2f ms |\n", name, pause, median(p50[seam])/1000, median(p99[seam])/1000)
		}
	}
	return nil
}

// runFake uses a session, which stays open while its memory is read.
func (b *bench) runFake(ctx context.Context, calls int, pause time.Duration) (run fakeRun, err error) {
	self, err := os.Executable()
	if err != nil {
		return run, err
	}
	err = b.inHome(func(home string, env []string) error {
		reportFile := filepath.Join(home, "report.json")
		cmd := child.Command(ctx, "", env, b.metaharness, "run", "claude", "--hermetic", "--session", "--credentials", "none", "--model-endpoint", "http://127.0.0.1:1",
			"--vendor-cmd", fmt.Sprintf("%q %s %d %s %q", self, vendorRole, calls, pause, reportFile), "-p", prompt)
		if err := drive(cmd, nil, decidedEvent, calls, func(pid int) error {
			keeper, err := onlyChild(pid)
			run.runnerPeak, run.keeperPeak, run.keeperOwn, run.pss = peakRSS(pid), peakRSS(keeper), private(keeper), pss(pid)+pss(keeper)
			return err
		}); err != nil {
			return err
		}
		report, err := os.ReadFile(reportFile)
		return errors.Join(err, json.Unmarshal(report, &run.vendorReport))
	})
	return run, err
}

// drive runs metaharness on input, and calls measure when the turn has ended and
// stdin is still open. It fails unless the counted event came so many times.
func drive(cmd *exec.Cmd, input io.Reader, counted string, times int, measure func(pid int) error) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, noStdin := cmd.StdinPipe()
	stdout, noStdout := cmd.StdoutPipe()
	if err := errors.Join(noStdin, noStdout); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if input != nil {
		go io.Copy(stdin, input) //nolint:errcheck // the count shows what was lost
	}
	seen, failure := 0, errors.New("the turn did not end")
	events := bufio.NewScanner(stdout)
	events.Buffer(make([]byte, 1<<20), 1<<30)
	for events.Scan() {
		switch head := events.Bytes()[:min(200, len(events.Bytes()))]; {
		case bytes.Contains(head, []byte(counted)):
			seen++
		case bytes.Contains(head, []byte(`"event":"turn.ended"`)):
			failure = errors.Join(measure(cmd.Process.Pid), stdin.Close())
		}
	}
	if err := errors.Join(cmd.Wait(), events.Err(), failure); err != nil {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	if seen != times {
		return fmt.Errorf("%s came %d times, not %d", counted, seen, times)
	}
	return nil
}
