// Package wrap puts one command through the gate, and runs it as if it had been
// started directly.
package wrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// The exit codes that are not the command's own.
const (
	ExitOutputLost = 1
	ExitStopped    = 20
	ExitNotStarted = 127
)

// An Ending is how this process is to end, in the command's place.
type Ending struct {
	Code        int
	interrupted bool
}

// Exec judges a command, and runs it if it may.
func Exec(g *gate.Gate, dir string, argv []string) Ending {
	signals := catchSignals()
	defer signal.Stop(signals)

	ctx, endWait := untilSignalled(signals)
	cmd := exec.Command(argv[0], argv[1:]...)
	ruling, held, refusal := decide(ctx, g, cmd, dir)
	sig := endWait()
	if refusal != "" {
		g.Tell(refusal)
	}
	if refusal != "" || sig != nil {
		return Ending{Code: ExitStopped, interrupted: sig == syscall.SIGINT}
	}

	returned := ruling.Next(journal.Returned)
	outcome, err := run(cmd, held, signals)
	returned.Outcome = outcome
	if err != nil {
		returned.Detail = err.Error()
		g.Tell(returned.Detail)
	}
	if err := g.Commit(returned); err != nil {
		g.ReportLoss(fmt.Errorf("the command's outcome, since %w", err))
	}
	return Ending{Code: *outcome.ExitCode, interrupted: outcome.Signal == int(syscall.SIGINT)}
}

// decide puts the command through the gate, with the plan or the script that it would read.
func decide(ctx context.Context, g *gate.Gate, cmd *exec.Cmd, dir string) (r gate.Ruling, held backlog, refusal string) {
	call := gate.Call{Call: adapter.Call{ID: approval.NewID(), Dir: dir}, Argv: cmd.Args}
	if call, refusal = withPlan(ctx, g, cmd, call); refusal != "" {
		return r, held, refusal
	}
	r, held = judgeWithStdin(ctx, g, call)
	return r, held, g.Pass(ctx, r)
}

// start gives a script with no #! line to the shell, as execvp does.
func start(cmd *exec.Cmd) (started *exec.Cmd, ended <-chan error, err error) {
	if ended, err = child.Start(cmd); !errors.Is(err, syscall.ENOEXEC) {
		return cmd, ended, err
	}
	sh := exec.Command("/bin/sh", append([]string{"--", cmd.Path}, cmd.Args[1:]...)...)
	sh.Stdin, sh.Stdout, sh.Stderr, sh.SysProcAttr = cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr
	ended, err = child.Start(sh)
	return sh, ended, err
}

// run always returns an outcome. Its error says what kept the command from
// starting, or its output from arriving.
func run(cmd *exec.Cmd, held backlog, signals <-chan os.Signal) (*journal.Outcome, error) {
	name := cmd.Args[0]
	notStarted := func(cause error) (*journal.Outcome, error) {
		return &journal.Outcome{Failed: true, ExitCode: new(ExitNotStarted)},
			fmt.Errorf("%s could not be started: %w; check its name and PATH", name, cause)
	}
	out, err := openOutputs()
	if err != nil {
		return notStarted(err)
	}
	stdin, err := replayStdin(held)
	if err != nil {
		return notStarted(err)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, out.stdout.theirs, out.stderr.theirs
	cmd.SysProcAttr = child.Tied(syscall.SIGKILL)
	began := time.Now()
	cmd, ended, err := start(cmd)
	if err != nil {
		return notStarted(err)
	}
	if stdin != os.Stdin {
		_ = stdin.Close() // the command has its own copy
	}
	out.relay()
	received := passOn(signals, cmd.Process, ended)

	code, sig := child.ExitCode(cmd.ProcessState)
	outcome := &journal.Outcome{DurationMS: new(time.Since(began).Milliseconds()), ExitCode: &code, Signal: int(sig)}
	toldToEnd := received[syscall.SIGTERM] || received[sig]
	lost := out.finish(outcome, signals, toldToEnd)
	// The broken pipe that ended it was our doing.
	if lost != nil && (code == 0 || sig == syscall.SIGPIPE) {
		code, outcome.Signal = ExitOutputLost, 0
	}
	outcome.Failed = code != 0
	if lost != nil {
		return outcome, fmt.Errorf("some of the output of %s was lost: %w", name, lost)
	}
	return outcome, nil
}
