// Package inside is our own program within a sandbox or a container, and the way to
// speak to it. It is the first process there. It keeps the world's commands, as a
// keeper does on the host, and it looks at files and listens on ports for the runner.
// When the runner is gone it exits, and the world ends with it.
package inside

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/link"
)

const role = "--metaharness-inside"

// SocketName is that of the socket which a container's first process connects to.
const SocketName = "runner.socket"

// A sandbox's first process has its socket, and the program's own file, as these descriptors.
const (
	socketFD  = 4
	programFD = 5
)

// ByDescriptors is the command line that starts a sandbox's first process, whose
// program then need not be there. [Descriptors] are what it must be given.
func ByDescriptors() []string { return []string{"/proc/self/fd/" + strconv.Itoa(programFD), role, "-"} }

// Descriptors returns the files for [keeper.Command.Extra].
func Descriptors(socket *os.File) ([]*os.File, error) {
	program, err := os.Open(child.Self())
	return []*os.File{socket, program}, err
}

// BySocket is the command line for a container, in which dir holds [SocketName].
func BySocket(program []string, dir string) []string { return append(slices.Clone(program), role, dir) }

func init() {
	if len(os.Args) != 3 || os.Args[1] != role {
		return
	}
	if err := serve(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(127)
	}
	syscall.Exit(0)
}

// A Greeting is the first message, and says who the world's commands run as.
type Greeting struct {
	Home string // that user's own, if it can be written
}

type question struct {
	Ask       verb
	Path      string
	Paths     []string
	Entry     Entry
	Look      look
	Addresses []string
}

type verb int

const (
	askStat verb = iota
	askLstat
	askOpen
	askList
	askPut
	askRemove
	askListen
	askLook
	askShare
	askTakeBack
	askResume
	askBecome
	askPorts
	askDial
)

type answer struct {
	Error   string
	Errno   syscall.Errno
	Entries []Entry
	Sight   sight
	Account account
	Ports   []string
}

type server struct {
	// shared are the host's folders that are written in here, and owner says whose they must be afterwards.
	shared []string
	owner  Owner
	// user is whose they are in between, if that is not this process's own.
	user *Owner
}

func connect(dir string) (*link.Link, error) {
	if dir == "-" {
		syscall.CloseOnExec(programFD)
		return link.Over(os.NewFile(socketFD, "runner"))
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: filepath.Join(dir, SocketName)})
	if err != nil {
		return nil, fmt.Errorf("reaching metaharness from the container: %w", err)
	}
	return link.New(conn), nil
}

func serve(dir string) error {
	if err := child.HideParent(); err != nil {
		return err
	}
	runner, err := connect(dir)
	if err != nil {
		return err
	}
	ours, theirs, err := link.Pair()
	if err != nil {
		return err
	}
	err = errors.Join(runner.Send(Greeting{Home: ownHome()}, theirs), theirs.Close())
	if err != nil {
		return err
	}
	orders, err := link.Over(ours)
	if err != nil {
		return err
	}
	s := &server{owner: OwnerOf(dir)}
	var answering sync.WaitGroup
	answering.Go(func() { s.answerAll(runner) })
	keeper.Serve(orders, 0)
	answering.Wait()
	s.giveBack() // so that the runner's keeper can remove them
	return nil
}

// ownHome takes the engine's word, which comes from the image.
func ownHome() string {
	home := os.Getenv("HOME")
	if len(home) <= len("/") || unix.Access(home, unix.W_OK) != nil {
		return ""
	}
	return home
}

func (s *server) answerAll(runner *link.Link) {
	for {
		var q question
		given, err := runner.Receive(&q)
		if err != nil {
			return
		}
		a, files, err := s.answer(q, given)
		if err != nil {
			a.Error = err.Error()
			errors.As(err, &a.Errno)
		}
		_ = runner.Send(a, files...) // the next Receive shows a runner that is gone
		link.CloseAll(slices.Concat(given, files))
	}
}

func (s *server) answer(q question, given []*os.File) (a answer, files []*os.File, err error) {
	var here local
	switch q.Ask {
	case askStat, askLstat:
		var entry Entry
		entry, err = entryAt(q.Path, q.Ask == askStat)
		a.Entries = []Entry{entry}
	case askOpen:
		var file *os.File
		if file, err = here.open(q.Path); err == nil {
			files = append(files, file)
		}
	case askList:
		a.Entries, err = here.list(q.Path)
	case askPut:
		err = s.put(q.Path, q.Entry, append(given, nil)[0])
	case askRemove:
		err = here.Remove(q.Path)
	case askListen:
		files, err = listen(q.Addresses)
	case askPorts:
		a.Ports = listeningPorts()
	case askDial:
		files, err = dial(q.Path)
	case askLook:
		a.Sight, err = q.Look.around()
	case askShare:
		s.shared = q.Paths
	case askBecome:
		a.Account, err = s.become(q.Path)
	case askResume:
		s.lend()
		signalAll(syscall.SIGCONT)
	case askTakeBack:
		signalAll(syscall.SIGSTOP)
		s.giveBack()
	}
	return a, files, err
}

// signalAll does nothing unless this is the first process, so it can't reach beyond the world.
func signalAll(signal syscall.Signal) {
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, signal) // there may be none
	}
}

func listen(addresses []string) (sockets []*os.File, err error) {
	for _, address := range addresses {
		listener, err := net.Listen("tcp4", address)
		if err != nil {
			return sockets, err
		}
		socket, err := listener.(*net.TCPListener).File()
		if err = errors.Join(err, listener.Close()); err != nil {
			return sockets, err
		}
		sockets = append(sockets, socket)
	}
	return sockets, nil
}
