package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/link"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

const (
	processName  = "metaharness-keeper"
	roleVariable = "METAHARNESS_KEEPER" // holds the mark
)

// How long a command that has an Undo gets to end by itself, and how long the Undo gets.
const (
	endPatience  = 1500 * time.Millisecond
	undoPatience = 10 * time.Second
)

// Taking over here lets any program that imports the runner be its own keeper.
func init() {
	mark, err := strconv.ParseUint(os.Getenv(roleVariable), 10, 64)
	if len(os.Args) != 2 || os.Args[0] != processName || err != nil {
		return
	}
	const ordersFD = 3
	if orders, err := link.Over(os.NewFile(ordersFD, "runner")); err == nil {
		Serve(orders, mark)
	}
	_ = scratch.Remove(os.Args[1]) // nobody is left to tell; the next run sweeps it
	syscall.Exit(0)
}

// A server is the keeper's own side.
type server struct {
	orders  *link.Link
	mark    uint64
	died    chan os.Signal
	running int // the command's process, or zero
	command order
	kept    map[int]bool // children that lasting commands have left
	groups  []int        // of those commands, for a system that has no subreaper
	atExit  []order
}

type received struct {
	order
	files []*os.File
}

// Serve carries out a [Client]'s orders until it is gone, and then kills all that
// is left. It takes this process's children over.
func Serve(orders *link.Link, mark uint64) {
	runtime.LockOSThread() // capabilities and the parent-death signal belong to a thread
	// Caught, not ignored: a command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	s := &server{orders: orders, mark: mark, died: make(chan os.Signal, 1)}
	signal.Notify(s.died, syscall.SIGCHLD)
	incoming := make(chan received)
	go func() {
		defer close(incoming)
		for {
			var next received
			var err error
			if next.files, err = orders.Receive(&next.order); err != nil {
				return
			}
			incoming <- next
		}
	}()
	for {
		select {
		case <-s.died:
			s.reap()
		case next, open := <-incoming:
			if !open {
				s.leave()
				return
			}
			s.obey(next)
		}
	}
}

// send leaves a failure to the next read, which shows that the runner is gone.
func (s *server) send(r report) { _ = s.orders.Send(r) }

func (s *server) obey(next received) {
	switch next.Kind {
	case launch:
		var started report
		if err := s.spawn(next); err != nil {
			started.Error = err.Error()
			errors.As(err, &started.Errno)
		}
		s.send(started)
	case kill:
		s.killRunning()
	case atExit:
		s.atExit = append(s.atExit, next.order)
	case killAll:
		s.killEverything()
		s.send(report{})
	}
}

func (s *server) spawn(next received) error {
	defer link.CloseAll(next.files)
	if err := becomeKeeper(s.mark); err != nil {
		return fmt.Errorf("setting up the keeper: %w", err)
	}
	var secret *os.File
	if next.Secret != "" {
		// The pipe is made here, so that it belongs to the user who will open it.
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		go func() {
			defer w.Close()
			_, _ = w.WriteString(next.Secret) // a vendor that didn't get it fails row h4
		}()
		defer r.Close()
		if next.User != nil {
			_ = r.Chown(int(next.User.Uid), int(next.User.Gid)) // as for the write
		}
		secret = r
	}
	system := child.TiedGroup(syscall.SIGKILL)
	system.Credential = next.User
	process, err := os.StartProcess(next.Argv[0], next.Argv, &os.ProcAttr{
		Dir: next.Dir, Env: append([]string{}, next.Env...), Sys: system,
		Files: slices.Insert(slices.Clone(next.files), adapter.SecretFD, secret),
	})
	if err != nil {
		return err
	}
	s.running, s.command = process.Pid, next.order
	return process.Release()
}

func (s *server) killRunning() {
	if s.running != 0 {
		_ = syscall.Kill(s.running, syscall.SIGKILL) // it may have exited
	}
}

// reap also collects the orphans that die while a command runs.
func (s *server) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		delete(s.kept, pid)
		if pid == s.running {
			s.ended(status)
		}
	}
}

func (s *server) ended(status syscall.WaitStatus) {
	if s.command.Undo != nil && status != 0 {
		undo(s.command.Undo, s.command.Env)
	}
	if s.command.Lasting {
		s.kept, s.groups = children(), append(s.groups, s.running)
	} else {
		killDescendants([]int{s.running}, s.kept)
	}
	s.running = 0
	s.send(report{Status: status, Left: len(s.kept) > 0 || slices.ContainsFunc(s.groups, hasMembers)})
}

func hasMembers(group int) bool { return runtime.GOOS != "linux" && syscall.Kill(-group, 0) == nil }

func undo(argv, env []string) {
	ctx, cancel := context.WithTimeout(context.Background(), undoPatience)
	defer cancel()
	_ = child.Run(child.Command(ctx, "/", env, argv...)) // there may be nothing to undo
}

func (s *server) killEverything() {
	killDescendants(s.groups, nil)
	s.kept, s.groups = nil, nil
}

// leave ends all once the runner is gone.
func (s *server) leave() {
	var wait time.Duration
	if s.command.Undo != nil {
		wait = endPatience
	}
	for overdue := time.After(wait); s.running != 0; {
		select {
		case <-s.died:
			s.reap()
		case <-overdue:
			s.killRunning()
		}
	}
	s.killEverything()
	for _, last := range slices.Backward(s.atExit) {
		undo(last.Argv, last.Env)
	}
}
