package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

const (
	processName  = "metaharness-keeper"
	roleVariable = "METAHARNESS_KEEPER"
)

// Taking over here lets any program that imports the runner be its own keeper.
func init() {
	if len(os.Args) == 2 && os.Args[0] == processName && os.Getenv(roleVariable) == "1" {
		keep(os.Args[1])
		syscall.Exit(0)
	}
}

// keep is the keeper's whole life.
func keep(scratchRoot string) {
	const controlFD = 3
	runtime.LockOSThread() // capabilities and the parent-death signal belong to a thread
	// Caught, not ignored: the vendor would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	for fd := controlFD; fd < controlFD+sockets; fd++ {
		syscall.CloseOnExec(fd)
	}
	control := os.NewFile(controlFD, "runner")
	orders := jsontext.NewDecoder(control)
	// A failed write means that the runner is gone, which the next read shows.
	send := func(r report) { _ = json.MarshalWrite(control, r) }
	defer func() { _ = scratch.Remove(scratchRoot) }() // nobody is left to tell; the next run sweeps it

	var command wireCommand
	if json.UnmarshalDecode(orders, &command) != nil {
		return
	}
	vendor, err := spawn(command, controlFD+1)
	if err != nil {
		send(report{Error: err.Error()})
		return
	}
	send(report{})

	runnerGone := make(chan struct{})
	go func() {
		for err := error(nil); err == nil; {
			_, err = orders.ReadValue() // the only order is to kill
			_ = vendor.Kill()           // it may have exited
		}
		close(runnerGone)
	}()
	process := reapUntil(vendor.Pid)
	killDescendants(vendor.Pid)
	send(report{Process: process})
	<-runnerGone
}

func spawn(c wireCommand, firstFD int) (*os.Process, error) {
	if err := becomeKeeper(c.Mark); err != nil {
		return nil, fmt.Errorf("setting up the keeper: %w", err)
	}
	files := make([]*os.File, SelfFD+1)
	for i, at := range []int{0, 1, 2, SideFD} {
		files[at] = os.NewFile(uintptr(firstFD+i), "socket")
	}
	for _, f := range files {
		defer f.Close()
	}
	if !c.Sandboxed {
		files = files[:SideFD]
	} else if self, err := os.Open(child.Self()); err == nil {
		defer self.Close()
		files[SelfFD] = self
	}
	if len(c.Secret) > 0 {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		go func() {
			defer w.Close()
			_, _ = w.Write(c.Secret) // a vendor that didn't get it fails row h4
		}()
		defer r.Close()
		files[adapter.SecretFD] = r
	}
	argv := convert[string](c.Argv)
	return os.StartProcess(argv[0], argv, &os.ProcAttr{
		Dir: string(c.Dir), Env: convert[string](c.Env), Files: files, Sys: child.TiedGroup(syscall.SIGKILL),
	})
}

// reapUntil also collects the orphans that die while the vendor runs.
func reapUntil(vendor int) protocol.Process {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return protocol.Process{Kind: "unknown"}
		case pid != vendor:
		case status.Signaled():
			return protocol.Process{Kind: "signaled", Signal: new(int(status.Signal()))}
		default:
			return protocol.Process{Kind: "exited", Code: new(status.ExitStatus())}
		}
	}
}
