package mcpproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
)

// A process is a running server. It leads a process group, because a launcher
// such as npx passes no signal on. Reading it gives its stdout.
type process struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
	exited        chan struct{}

	drained  int
	draining time.Duration
}

// What a descendant that left the group can make us wait for, and read, after
// the server's end. No pipe holds more.
const (
	drainPause = 250 * time.Millisecond
	drainBytes = 1 << 20
)

func start(cmd *exec.Cmd) (*process, error) {
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	p := &process{cmd: cmd, stdin: stdin, stdout: stdout, exited: make(chan struct{})}
	var ended <-chan error
	err := cmp.Or(inErr, outErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.WaitDelay = theirIn, theirOut, drainPause
		cmd.SysProcAttr = child.TiedGroup(syscall.SIGKILL)
		ended, err = child.Start(cmd)
	}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("the server could not be started: %w; check its command and PATH", err)
	}
	go func() {
		<-ended // its state says how
		p.signal(syscall.SIGKILL)
		close(p.exited)
		_ = p.stdout.SetReadDeadline(time.Now()) // wakes Read, which looks again
	}()
	return p, nil
}

func (p *process) signal(sig syscall.Signal) { child.SignalGroup(p.cmd.Process.Pid, sig) }

func (p *process) ended() <-chan struct{} { return p.exited }

func (*process) ending(exitCode int) string {
	return fmt.Sprintf("the server ended with exit code %d", exitCode)
}

func (p *process) Read(b []byte) (int, error) {
	if p.drained > drainBytes || p.draining > termGrace {
		return 0, io.EOF
	}
	n, err := p.stdout.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	began := time.Now()
	_ = p.stdout.SetReadDeadline(began.Add(drainPause)) // it has just taken one
	n, err = p.stdout.Read(b)
	_ = p.stdout.SetReadDeadline(time.Now())
	p.drained, p.draining = p.drained+n, p.draining+time.Since(began)
	return n, err
}

// stop follows the specification once stdin is closed: a wait, SIGTERM, then
// SIGKILL. ctx cuts the first wait short. It returns the exit code as a shell does.
func (p *process) stop(ctx context.Context, grace time.Duration) int {
	if !endsWithin(p.exited, grace, ctx.Done()) {
		if p.signal(syscall.SIGTERM); !endsWithin(p.exited, termGrace, nil) {
			p.signal(syscall.SIGKILL)
			_ = p.cmd.Process.Kill() // in case it has left its group
			<-p.exited
		}
	}
	code, _ := child.ExitCode(p.cmd.ProcessState)
	return code
}

func (p *process) close() {
	_, _ = p.stdin.Close(), p.stdout.Close() // pipes hold nothing back
}
