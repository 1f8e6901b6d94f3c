package batch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
)

// killWhen starts the batch as a process, and sends it SIGKILL.
func (f fixture) killWhen(what string, reached func() bool) {
	f.Helper()
	if runtime.GOOS != "linux" {
		f.Skip("needs a parent-death signal")
	}
	cmd := exec.CommandContext(f.Context(), child.Self(), "batch", f.dir)
	cmd.Stderr = os.Stderr
	testkit.Must(f, cmd.Start())
	testkit.Eventually(f, what, reached)
	_ = cmd.Process.Kill() // it may have finished
	_ = cmd.Wait()
}

func (f fixture) awaitDeath(pidFile string) {
	f.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(f.read(pidFile)))
	testkit.Must(f, err)
	testkit.Eventually(f, "the end of "+pidFile, func() bool { return !child.Alive(pid) })
}

func TestKilledAtAnyInstant(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const tasks = 12
	suite := []byte("defaults: {setup: touch set-up, prompt: touch done, check: mv done checked}\ntasks:\n")
	for i := range tasks {
		suite = fmt.Appendf(suite, "  - id: t%d\n", i)
	}
	f := newFixture(t, string(suite))
	for round := range 25 {
		deadline := time.Now().Add(time.Duration(round) * 9 * time.Millisecond)
		f.killWhen("the instant", func() bool { return time.Now().After(deadline) })
		if Holds(f.path("out")) {
			_, err := Read(f.path("out"))
			testkit.Must(f, err)
		}
	}
	results := f.run(Options{Jobs: 2})
	if row := Summarize(results)[0]; row.Counts[Passed] != tasks {
		t.Errorf("lost runs: %+v", results)
	}
	for _, r := range results {
		folder, _ := filepath.Rel(f.path("out"), filepath.Dir(filepath.Dir(r.Record)))
		attempts, err := readAttempts(f.path("out"), folder)
		testkit.Must(f, err)
		finished := 0
		for _, a := range attempts {
			if o := readOutcome(a.path(recordName)); o.closed != nil && o.closed.ExitCode == 0 {
				finished++
			}
		}
		if finished != 1 {
			t.Errorf("%s was finished %d times", r.describe(), finished)
		}
	}
}

func TestTheAgentDiesWithTheBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: a, prompt: 'test -f $SUITE/pid || { echo $$ > $SUITE/pid; exec sleep 600; }'}]")
	f.killWhen("the agent", func() bool { return f.read("pid") != "" })
	f.awaitDeath("pid")
	if results := f.run(Options{}); results[0].Status != Passed || results[0].Attempts != 2 {
		t.Errorf("results: %+v", results)
	}
}

// The check spoils the workspace, and hangs the first time.
const hangingCheck = `
tasks:
  - id: a
    prompt: echo >> $SUITE/agents; touch made; echo done 2
    check: |
      rm made
      test -f $SUITE/pid || { echo $$ > $SUITE/pid; exec sleep 600; }
`

func TestAKillDuringTheCheckRepeatsOnlyTheCheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t, hangingCheck)
	f.killWhen("the check", func() bool { return f.read("pid") != "" })
	f.awaitDeath("pid")
	results := f.run(Options{MaxBudgetUSD: 1})
	f.want(results, Passed)
	if r := results[0]; f.read("agents") != "\n" || *r.CostUSD != 2 {
		t.Errorf("%d agents: %+v", len(f.read("agents")), r)
	}
	manifest, err := record.Open(results[0].Record)
	testkit.Must(f, err)
	if problem, _ := manifest.Problem(); problem != "" {
		t.Error(problem)
	}
}

func TestARunThatDiesInItsCheckIsGradedAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `tasks: [{id: a, prompt: echo >> $SUITE/agents; echo done 2, check: 'test -f $SUITE/died || { touch $SUITE/died; kill -9 $RUN; }'}]`)
	results := f.run(Options{})
	if f.want(results, Passed); f.read("agents") != "\n" || *results[0].CostUSD != 2 {
		t.Errorf("%d agents: %+v", len(f.read("agents")), results[0])
	}
}

func TestAnInterruptedCheckIsNoFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t, hangingCheck)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for f.read("pid") == "" && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	results, err := carryOutSuite(ctx, f.dir, Options{})
	testkit.Must(f, err)
	f.want(results, NotRun)
	if f.want(f.run(Options{}), Passed); f.read("agents") != "\n" {
		t.Error("the agent ran again")
	}
}

func TestALostOrTornResultLineCostsNoRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: a, prompt: echo >> $SUITE/agents}]")
	f.run(Options{Repeat: 2})
	whole := f.read("out/results.jsonl")
	f.write("out/results.jsonl", whole[:len(whole)-20])
	if results, err := Read(f.path("out")); err != nil || len(results) != 1 {
		t.Errorf("read %d results of a torn file: %v", len(results), err)
	}
	if f.run(Options{Repeat: 2}); f.read("out/results.jsonl") != whole || f.read("agents") != "\n\n" {
		t.Errorf("%d agents, and\n%s", len(f.read("agents")), f.read("out/results.jsonl"))
	}
}
