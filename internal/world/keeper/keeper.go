// Package keeper runs commands so that nothing outlives the run.
//
// The keeper is this program, started again. It is each command's parent and a
// child subreaper, so every descendant ends up as its child, whatever session
// it moved to. It holds a socket from the runner: when that closes, it kills
// them all and removes the scratch folder.
//
// Should the keeper itself be killed, the runner finds the run's processes by
// a mark that each inherits.
package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/link"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// How long a keeper gets to do its part before the runner does it instead.
const patience = time.Second

// A Keeper holds one run's scratch folder and processes.
type Keeper struct {
	*Client
	Scratch *scratch.Dir

	cmd   *exec.Cmd
	swept sync.WaitGroup
}

// Start makes a scratch folder and starts its keeper.
func Start() (_ *Keeper, err error) {
	if err := child.HideParent(); err != nil {
		return nil, fmt.Errorf("closing this process to /proc: %w", err)
	}
	k, mark := &Keeper{}, newMark()
	if k.Scratch, err = scratch.New(mark); err != nil {
		return nil, err
	}
	k.swept.Go(func() { scratch.Sweep(killMarked) })
	k.cmd = &exec.Cmd{
		Path: child.Self(), Args: []string{processName, k.Scratch.Root}, Dir: "/",
		Env: []string{roleVariable + "=" + strconv.FormatUint(mark, 10), "GOMAXPROCS=1"},
		// A keeper that has been stopped must wake to clean up after us.
		SysProcAttr: child.Tied(syscall.SIGCONT),
	}
	k.cmd.SysProcAttr.Setsid = true // so that a terminal's ^C reaches the runner alone
	orders, err := k.start()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the keeper: %w", err), k.Scratch.Close())
	}
	k.Client = NewClient(orders, func() {
		_ = k.cmd.Process.Kill() // it may be gone, or only stopped
		killMarked(mark)
	})
	return k, nil
}

func (k *Keeper) start() (*link.Link, error) {
	ours, theirs, err := link.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	k.cmd.ExtraFiles = []*os.File{theirs}
	if err := k.cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return link.Over(ours)
}

// Close kills whatever still runs, and removes the scratch folder.
func (k *Keeper) Close() error {
	k.KillAll()
	// The keeper stays until the folder is gone, in case we are killed on the way.
	err := k.Scratch.Close()
	_ = k.cmd.Process.Kill() // it has nothing left to do
	k.Disconnect()
	_ = k.cmd.Wait()
	k.swept.Wait()
	return err
}
