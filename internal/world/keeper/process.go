package keeper

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/world/link"
	"github.com/metaharness/metaharness/protocol"
)

// A Process is a command that has started.
type Process struct {
	// Its stdio are sockets: unlike pipes, they can't be opened through /proc. Its
	// output ends when it is gone. They are nil for a command with an Output.
	Stdin          *os.File
	Stdout, Stderr io.Reader

	client   *Client
	patience time.Duration
	ends     []*os.File
	gone     chan struct{}
	ending   protocol.Process
	left     bool
}

// openStdio returns the command's own ends.
func (p *Process) openStdio(to *os.File) (theirs []*os.File, err error) {
	if to != nil {
		for _, open := range []func() (*os.File, error){func() (*os.File, error) { return os.Open(os.DevNull) }, duplicate(to), duplicate(to)} {
			file, err := open()
			if err != nil {
				return theirs, err
			}
			theirs = append(theirs, file)
		}
		return theirs, nil
	}
	for range 3 {
		ours, other, err := link.Pair()
		if err != nil {
			return theirs, err
		}
		p.ends, theirs = append(p.ends, ours), append(theirs, other)
	}
	p.Stdin, p.Stdout, p.Stderr = p.ends[0], output{p.ends[1], p}, output{p.ends[2], p}
	return theirs, nil
}

func duplicate(file *os.File) func() (*os.File, error) {
	return func() (*os.File, error) {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		return os.NewFile(uintptr(fd), file.Name()), err
	}
}

func (p *Process) watch() {
	var ended report
	_, err := p.client.orders.Receive(&ended)
	p.left = ended.Left
	switch status := ended.Status; {
	case err != nil:
		p.client.replace()
	case status.Signaled():
		p.ending = protocol.Process{Kind: "signaled", Signal: new(int(status.Signal()))}
	default:
		p.ending = protocol.Process{Kind: "exited", Code: new(status.ExitStatus())}
	}
	for _, end := range p.ends {
		_ = end.SetReadDeadline(time.Now().Add(patience)) // fails only once it is closed
	}
	close(p.gone)
}

func (p *Process) isGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// output ends even if some process that we could not kill holds the socket.
type output struct {
	socket  *os.File
	process *Process
}

func (o output) Read(p []byte) (int, error) {
	if o.process.isGone() {
		_ = o.socket.SetReadDeadline(time.Now().Add(patience)) // as in watch
	}
	n, err := o.socket.Read(p)
	if err != nil {
		err = io.EOF // a reset, too, only says that the command is gone
	}
	return n, err
}

// Kill ends the command, with all that it may not leave. It does not wait.
func (p *Process) Kill() {
	if p.isGone() {
		return
	}
	_ = p.client.orders.Send(order{Kind: kill}) // a keeper that is gone has been seen by watch
	go func() {
		select {
		case <-p.gone:
		case <-time.After(p.patience): // the agent may have stopped the keeper
			p.client.replace()
			p.client.Disconnect()
		}
	}()
}

// Gone is closed when the command is dead, with all that it may not leave.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Wait says how the command ended.
func (p *Process) Wait() protocol.Process {
	<-p.gone
	return p.ending
}

// Left waits for the command, and reports whether processes of it, or of an earlier one, live on.
func (p *Process) Left() bool {
	<-p.gone
	return p.left
}
