package wrap

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/terminal"
)

// catchSignals leaves alone those that the caller ignores, as the command then does.
func catchSignals() chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed stdout is a write error
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// untilSignalled is cancelled by the next signal. Calling end stops the watch, and
// returns the signal if one came.
func untilSignalled(signals <-chan os.Signal) (ctx context.Context, end func() os.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	came := make(chan os.Signal, 1)
	go func() {
		defer close(came)
		select {
		case sig := <-signals:
			came <- sig
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() os.Signal {
		cancel()
		return <-came
	}
}

// passOn hands signals to the command until it has ended, and returns those that came.
func passOn(signals <-chan os.Signal, command *os.Process, ended <-chan error) (received map[os.Signal]bool) {
	received = map[os.Signal]bool{}
	for {
		select {
		case <-ended:
			return received
		case sig := <-signals:
			received[sig] = true
			// The terminal has sent these to the command too, and Terraform takes a second as "abort".
			typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT
			if !typed || !terminal.InForeground() {
				_ = command.Signal(sig) // it may be gone
			}
		}
	}
}

// Raise ends this process by SIGINT if that ended the command, or the wait for it.
// A shell stops a loop only for a child that really died of ^C.
func (e Ending) Raise() {
	if e.interrupted {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // if it is ignored, the code stands
		time.Sleep(time.Second)
	}
}
