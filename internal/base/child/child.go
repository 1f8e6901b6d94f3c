// Package child starts and ends child processes. What must leave no descendant
// behind, whatever it does, runs under package keeper instead.
package child

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
)

// Command builds a command that is killed when ctx ends. A nil env is this
// process's own. Once it has ended, a descendant that still holds its output
// is waited for only briefly.
func Command(ctx context.Context, dir string, env []string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	return cmd
}

// LookPath searches a given PATH, where exec searches ours. A relative folder
// starts from dir, and without one is passed over.
func LookPath(program, path, dir string) (string, error) {
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	return program, &exec.Error{Name: program, Err: exec.ErrNotFound}
}

// TiedGroup is [Tied] for a child that leads a process group of its own, which
// a terminal's ^C does not reach.
func TiedGroup(orphaned syscall.Signal) *syscall.SysProcAttr {
	attributes := Tied(orphaned)
	attributes.Setpgid = true
	return attributes
}

// Start starts cmd, and later sends the result of its Wait. One thread does
// both, since the parent that a [Tied] child dies with is a thread.
func Start(cmd *exec.Cmd) (ended <-chan error, err error) {
	results := make(chan error, 2)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		results <- err
		if err == nil {
			results <- cmd.Wait()
		}
	}()
	return results, <-results
}

// A Failure is how a command failed, and what it said.
type Failure struct {
	Err  error
	Said string // inert on a terminal
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Err.Error()+": "+f.Said, ": ") }
func (f *Failure) Unwrap() error { return f.Err }

// Run runs cmd to its end. Its error is a [*Failure], with the output for which
// cmd names no other place.
func Run(cmd *exec.Cmd) error {
	var said strings.Builder
	cmd.Stdout = cmp.Or[io.Writer](cmd.Stdout, &said)
	cmd.Stderr = cmp.Or[io.Writer](cmd.Stderr, &said)
	ended, err := Start(cmd)
	if err == nil {
		err = <-ended
	}
	if err != nil {
		return &Failure{err, text.Inert(strings.TrimSpace(said.String()))}
	}
	return nil
}

// Output is [Run] for a command whose stdout is wanted.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	err := Run(cmd)
	return stdout.Bytes(), err
}

// SignalGroup signals what is left of the process group that leader began.
func SignalGroup(leader int, sig syscall.Signal) {
	_ = syscall.Kill(-leader, sig) // they may all be gone
}

// Stat returns a process's fields in /proc from its state on, after its name,
// which may hold anything. A process that is gone has none.
func Stat(pid int) []string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// Alive reports whether /proc shows the process, and not as a zombie.
func Alive(pid int) bool {
	fields := Stat(pid)
	return len(fields) > 0 && fields[0] != "Z"
}

// ExitCode is the code as a shell gives it, and the signal if one ended the process.
func ExitCode(state *os.ProcessState) (code int, sig syscall.Signal) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), status.Signal()
	}
	return state.ExitCode(), 0
}
