package keeper

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/world/link"
	"github.com/metaharness/metaharness/protocol"
)

// A Command is a program for a keeper to start.
type Command struct {
	Argv, Env []string
	Dir       string
	Secret    string              // on a pipe, as descriptor 3
	User      *syscall.Credential // nil: the keeper's own
	// Lasting lets the processes that it leaves live on, until [Client.KillAll].
	Lasting bool
	// Undo is a command that runs after it, unless it exits 0. A command that has
	// one gets a moment to end by itself when the runner is gone.
	Undo []string

	// Output, if it is set, is its stdout and stderr, and its stdin is empty.
	Output *os.File
	// Extra are its descriptors from 4 on.
	Extra []*os.File
}

// An order is sent to a keeper, with a command's files.
type order struct {
	Kind            orderKind
	Argv, Env, Undo []string
	Dir, Secret     string
	Lasting         bool
	User            *syscall.Credential
}

type orderKind int

const (
	launch  orderKind = iota // is answered once it has started, and again once it has ended
	kill                     // the running command
	killAll                  // is answered
	atExit                   // a command to run once the runner is gone
)

type report struct {
	Error string
	Errno syscall.Errno
	// Status is the wait status of a command that has ended, with all that it may not leave.
	Status syscall.WaitStatus
	Left   bool // processes that live on
}

// A Client gives orders to a keeper, on this machine or inside a world. It runs one command at a time.
type Client struct {
	orders *link.Link
	// replace does the work of a keeper that is lost or stuck, and ends it.
	replace func()
	last    *Process
	lasting bool // some command may have left processes
}

// NewClient takes the link to a process that calls [Serve].
func NewClient(orders *link.Link, replace func()) *Client {
	return &Client{orders: orders, replace: sync.OnceFunc(replace)}
}

// A StartError is the kernel's reason for not starting a command.
type StartError struct {
	Errno   syscall.Errno
	message string
}

func (e *StartError) Error() string { return e.message }

// Launch starts a command, once the one before it has ended.
func (c *Client) Launch(command Command) (_ *Process, err error) {
	c.endLast()
	_ = blankInProc([]byte(command.Secret)) // some sandboxes have no /proc/self/mem, and root's reach is a stated limit
	p := &Process{client: c, gone: make(chan struct{}), ending: protocol.Process{Kind: "unknown"}, patience: patience}
	if command.Undo != nil {
		p.patience += undoPatience
	}
	stdio, err := p.openStdio(command.Output)
	defer link.CloseAll(stdio)
	if err == nil {
		err = c.start(command, append(stdio, command.Extra...))
	}
	if err != nil {
		link.CloseAll(p.ends)
		return nil, err
	}
	c.last, c.lasting = p, c.lasting || command.Lasting
	go p.watch()
	return p, nil
}

func (c *Client) start(command Command, files []*os.File) error {
	o := order{launch, command.Argv, command.Env, command.Undo, command.Dir, command.Secret, command.Lasting, command.User}
	started, err := c.ask(o, time.Minute, files...)
	switch {
	case err != nil:
		return fmt.Errorf("the keeper did not answer: %w", err)
	case started.Error != "":
		return &StartError{started.Errno, started.Error}
	}
	return nil
}

func (c *Client) ask(o order, limit time.Duration, files ...*os.File) (answer report, err error) {
	c.orders.Within(limit)
	defer c.orders.Within(0)
	if err = c.orders.Send(o, files...); err == nil {
		_, err = c.orders.Receive(&answer)
	}
	if err != nil {
		c.replace()
	}
	return answer, err
}

func (c *Client) endLast() {
	if c.last != nil {
		c.last.Kill()
		<-c.last.gone
		link.CloseAll(c.last.ends)
		c.last = nil
	}
}

// HasLeftovers reports whether processes lived on when the last command ended.
func (c *Client) HasLeftovers() bool { return c.last != nil && c.last.Left() }

// KillAll ends the running command, and all that earlier ones have left.
func (c *Client) KillAll() {
	c.endLast()
	if c.lasting {
		c.lasting = false
		_, _ = c.ask(order{Kind: killAll}, 2*patience) // one that doesn't answer is replaced
	}
}

// AtExit has a command run if the runner dies.
func (c *Client) AtExit(argv, env []string) {
	_ = c.orders.Send(order{Kind: atExit, Argv: argv, Env: env}) // a keeper that is gone shows at its next command
}

// Disconnect has the keeper clean up and exit.
func (c *Client) Disconnect() { c.orders.Close() }
