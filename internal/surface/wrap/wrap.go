// Package wrap puts one command through the gate, and runs it as if it had been
// started directly.
package wrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/terminal"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// The exit codes that are not the command's own.
const (
	ExitStopped    = 20
	ExitNotStarted = 127
)

// Exec returns the exit code. ctx ends the wait for a verdict, and is released
// before the command starts, whose signals are its own.
func Exec(ctx context.Context, release func(), g *gate.Gate, dir string, argv []string) int {
	cmd := exec.Command(argv[0], argv[1:]...)
	call := gate.Call{Call: adapter.Call{ID: approval.NewID(), Dir: dir}, Argv: argv, Plan: showPlan(ctx, g, cmd)}
	ruling, held := judgeWithStdin(ctx, g, call)
	if refusal := g.Pass(ctx, ruling); refusal != "" {
		g.Tell(refusal)
		return ExitStopped
	}
	signals := catchSignals()
	if ctx.Err() != nil {
		return ExitStopped
	}
	release()
	returned := ruling.Next(journal.Returned)
	outcome, err := run(cmd, held, signals)
	if returned.Outcome = outcome; err != nil {
		returned.Detail = fmt.Sprintf("%s could not be started: %v", argv[0], err)
		g.Tell(returned.Detail + "; check its name and PATH")
	}
	if err := g.Commit(returned); err != nil {
		g.Tell(fmt.Sprintf("the command's outcome is not recorded: %v", err))
	}
	return *outcome.ExitCode
}

// showPlan asks the very binary that is about to apply a saved plan for its JSON.
func showPlan(ctx context.Context, g *gate.Gate, apply *exec.Cmd) []byte {
	args, ok := terraform.ShowArgs(apply.Args)
	if !ok || apply.Err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	show := exec.CommandContext(ctx, apply.Path, args...)
	show.Stderr, show.WaitDelay = &stderr, time.Second
	plan, err := show.Output()
	if err != nil {
		g.Tell(fmt.Sprintf("the plan could not be read (%v): %s", err, text.Line(stderr.String(), 300)))
		return nil
	}
	return plan
}

// catchSignals leaves alone those that the caller ignores, as the command then does.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// start gives a script with no #! line to the shell, as execvp does.
func start(cmd *exec.Cmd) (*exec.Cmd, error) {
	if err := cmd.Start(); !errors.Is(err, syscall.ENOEXEC) {
		return cmd, err
	}
	sh := exec.Command("/bin/sh", append([]string{"--", cmd.Path}, cmd.Args[1:]...)...)
	sh.Stdin, sh.Stdout, sh.Stderr, sh.SysProcAttr = cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr
	return sh, sh.Start()
}

func run(cmd *exec.Cmd, held backlog, signals chan os.Signal) (*journal.Outcome, error) {
	outcome := &journal.Outcome{Failed: true, ExitCode: new(ExitNotStarted)}
	out, err := openOutputs()
	if err != nil {
		return outcome, err
	}
	stdin, err := replayStdin(held)
	if err != nil {
		return outcome, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdin, out.stdout.theirs, out.stderr.theirs, child.Tied(syscall.SIGKILL)
	runtime.LockOSThread() // the parent that the kernel watches is this thread
	defer runtime.UnlockOSThread()
	began := time.Now()
	if cmd, err = start(cmd); err != nil {
		return outcome, err
	}
	if stdin != os.Stdin {
		_ = stdin.Close() // the command has its own copy
	}
	out.relay()
	go func() {
		for sig := range signals {
			// The terminal has sent these to the command too, and Terraform takes a second as "abort".
			if typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT; !typed || !terminal.InForeground() {
				_ = cmd.Process.Signal(sig) // it may be gone
			}
		}
	}()
	_ = cmd.Wait() // its state says how it ended
	outcome.DurationMS = new(time.Since(began).Milliseconds())
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if *outcome.ExitCode = status.ExitStatus(); status.Signaled() {
		outcome.Signal, *outcome.ExitCode = int(status.Signal()), 128+int(status.Signal())
	}
	outcome.Failed = *outcome.ExitCode != 0
	signal.Stop(signals) // a reader that has stalled must not make us deaf
	outcome.Stdout, outcome.Stderr = out.finish()
	return outcome, nil
}
