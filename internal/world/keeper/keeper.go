// Package keeper runs the vendor so that nothing outlives the run.
//
// The keeper is this program, started again. It is the vendor's parent and a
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
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// A Command is the vendor's process.
type Command struct {
	Argv, Env []string
	Dir       string
	Secret    string // on a pipe, as descriptor 3
	// Sandboxed also hands it the two descriptors below.
	Sandboxed bool
}

// A sandbox's first program talks to the runner on SideFD, and is started from SelfFD.
const (
	SideFD = 4
	SelfFD = 5
)

// sockets are the keeper's own, the vendor's stdio, and the side one.
const sockets = 5

// wireCommand carries bytes, since a path or a variable need not be UTF-8.
type wireCommand struct {
	Argv, Env   [][]byte
	Dir, Secret []byte
	Mark        uint64
	Sandboxed   bool
}

// A report comes once the vendor has started, and again when it and all its
// descendants are dead.
type report struct {
	Error   string
	Process protocol.Process
}

// How long a keeper gets to do its part before the runner does it instead.
const patience = time.Second

// A Keeper holds one run's scratch folder and processes.
type Keeper struct {
	Scratch *scratch.Dir

	// The vendor's stdio are sockets: unlike pipes, they can't be opened
	// through /proc. Its output ends when its processes are gone.
	Stdin          *os.File
	Stdout, Stderr io.Reader
	Side           *os.File // the other end of SideFD

	cmd     *exec.Cmd
	control *os.File
	ends    []*os.File
	mark    uint64
	reports *jsontext.Decoder
	swept   sync.WaitGroup

	launched bool
	gone     chan struct{}
	dead     atomic.Bool
	process  protocol.Process
}

// Start makes a scratch folder and starts its keeper.
func Start() (_ *Keeper, err error) {
	if err := child.HideParent(); err != nil {
		return nil, fmt.Errorf("closing this process to /proc: %w", err)
	}
	k := &Keeper{mark: newMark(), gone: make(chan struct{}), process: protocol.Process{Kind: "unknown"}}
	if k.Scratch, err = scratch.New(k.mark); err != nil {
		return nil, err
	}
	k.swept.Go(func() { scratch.Sweep(killMarked) })
	k.cmd = &exec.Cmd{
		Path: child.Self(), Args: []string{processName, k.Scratch.Root}, Dir: "/",
		Env: []string{roleVariable + "=1", "GOMAXPROCS=1"},
		// In its own session, so that a terminal's ^C reaches the runner alone.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := k.start(); err != nil {
		k.closeEnds()
		return nil, errors.Join(fmt.Errorf("starting the keeper: %w", err), k.Scratch.Close())
	}
	k.control, k.Stdin, k.Side = k.ends[0], k.ends[1], k.ends[4]
	k.Stdout, k.Stderr = output{k.ends[2], k}, output{k.ends[3], k}
	k.reports = jsontext.NewDecoder(k.control)
	return k, nil
}

func (k *Keeper) start() error {
	for range sockets {
		ours, theirs, err := socketPair()
		if err != nil {
			return err
		}
		defer theirs.Close()
		k.ends, k.cmd.ExtraFiles = append(k.ends, ours), append(k.cmd.ExtraFiles, theirs)
	}
	return k.cmd.Start()
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	err = syscall.SetNonblock(fds[0], true) // for deadlines, and for Close to end a Read
	return os.NewFile(uintptr(fds[0]), "vendor"), os.NewFile(uintptr(fds[1]), "runner"), err
}

// Launch starts the vendor.
func (k *Keeper) Launch(c Command) error {
	wire := wireCommand{Argv: convert[[]byte](c.Argv), Env: convert[[]byte](c.Env), Dir: []byte(c.Dir), Secret: []byte(c.Secret), Mark: k.mark, Sandboxed: c.Sandboxed}
	_ = blankInProc(wire.Secret) // some sandboxes have no /proc/self/mem, and root's reach is a stated limit
	var started report
	err := json.MarshalWrite(k.control, wire)
	if err == nil {
		err = json.UnmarshalDecode(k.reports, &started)
	}
	if err != nil {
		killMarked(k.mark)
		return fmt.Errorf("the keeper did not answer: %w", err)
	}
	if started.Error != "" {
		return errors.New(started.Error)
	}
	k.launched = true
	go k.watch()
	return nil
}

func convert[To, From string | []byte](list []From) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = To(item)
	}
	return converted
}

func (k *Keeper) watch() {
	var ended report
	if err := json.UnmarshalDecode(k.reports, &ended); err == nil {
		k.process = ended.Process
	} else {
		killMarked(k.mark)
	}
	k.dead.Store(true)
	for _, end := range k.ends[2:] {
		_ = end.SetReadDeadline(time.Now().Add(patience)) // fails only once it is closed
	}
	close(k.gone)
}

// output ends even if some process that we could not kill holds the socket.
type output struct {
	socket *os.File
	keeper *Keeper
}

func (o output) Read(p []byte) (int, error) {
	if o.keeper.dead.Load() {
		_ = o.socket.SetReadDeadline(time.Now().Add(patience)) // as in watch
	}
	n, err := o.socket.Read(p)
	if err != nil {
		err = io.EOF // a reset, too, only says that the vendor is gone
	}
	return n, err
}

// Kill ends the vendor and all its descendants. It does not wait.
func (k *Keeper) Kill() {
	_, _ = k.control.WriteString("\n{}") // a keeper that is gone has been seen by watch
	go k.replaceIfStuck(k.gone)
}

// replaceIfStuck covers a keeper that the agent has stopped.
func (k *Keeper) replaceIfStuck(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(patience):
		_ = k.cmd.Process.Kill() // it may have just exited
	}
}

// Gone is closed when the vendor and all its descendants are dead.
func (k *Keeper) Gone() <-chan struct{} { return k.gone }

// Process says how the vendor ended, once it is gone.
func (k *Keeper) Process() protocol.Process {
	<-k.gone
	return k.process
}

// Close kills whatever still runs, and removes the scratch folder.
func (k *Keeper) Close() error {
	if k.launched {
		k.Kill()
		<-k.gone
	}
	// The keeper stays until the folder is gone, in case we are killed on the way.
	err := k.Scratch.Close()
	k.closeEnds()
	_ = k.cmd.Process.Kill() // it has nothing left to do
	_ = k.cmd.Wait()
	k.swept.Wait()
	return err
}

func (k *Keeper) closeEnds() {
	for _, end := range k.ends {
		_ = end.Close() // stdin may be closed already
	}
}
