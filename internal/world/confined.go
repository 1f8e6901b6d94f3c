package world

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/inside"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/link"
)

// A Confined world is a sandbox or a container. Our own program is its first process.
type Confined struct {
	*inside.Client
	// Argv is the command that holds it: bubblewrap's, or the engine's.
	Argv []string
	// Self starts this program in a container.
	Self []string

	holder *keeper.Process
	said   func() string
	user   inside.Owner // by the host's numbering
	shared []string     // the host's folders that it writes
}

// A NotOpenedError has what bubblewrap or the engine said.
type NotOpenedError struct{ Said string }

func (e *NotOpenedError) Error() string { return e.Said }

// hold starts the command that holds a world.
func hold(k *keeper.Keeper, command keeper.Command) (*Confined, error) {
	holder, err := k.Launch(command)
	if err != nil {
		return nil, err
	}
	var said text.Tail
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(&said, holder.Stderr) }) // its output only ends
	lastWords := func() string {
		reading.Wait()
		return text.Line(said.String(), len(said))
	}
	return &Confined{Argv: command.Argv, holder: holder, said: lastWords}, nil
}

func (c *Confined) greet(ctx context.Context, questions *link.Link) (err error) {
	defer context.AfterFunc(ctx, c.holder.Kill)()
	if c.Client, err = inside.Greet(questions, c.holder.Kill); err != nil {
		return c.failed(err)
	}
	return nil
}

func (c *Confined) failed(cause error) error {
	c.holder.Kill()
	return &NotOpenedError{cmp.Or(c.said(), cause.Error())}
}

// Sandbox opens the one that [sandbox.Plan] has planned.
func Sandbox(ctx context.Context, k *keeper.Keeper, box *adapter.Sandbox) (*Confined, error) {
	ours, theirs, err := link.Pair()
	if err != nil {
		return nil, err
	}
	questions, unusable := link.Over(ours)
	files, err := inside.Descriptors(theirs)
	var c *Confined
	if err = cmp.Or(unusable, err); err == nil {
		c, err = hold(k, keeper.Command{Argv: box.Argv, Dir: "/", Extra: files})
	}
	link.CloseAll(files)
	if err != nil {
		return nil, err
	}
	return c, c.greet(ctx, questions)
}

// Container opens one. shared are the folders of ours that it writes.
func Container(ctx context.Context, k *keeper.Keeper, o container.Options, shared ...container.Mount) (*Confined, error) {
	socketDir := filepath.Join(k.Scratch.Root, "socket")
	socket, err := listenForAnyUser(socketDir)
	if err != nil {
		return nil, err
	}
	defer socket.Close() // so nothing that runs in there later can connect
	o.Mounts = slices.Concat(shared, o.Mounts)
	start, err := o.Start(socketDir)
	if err != nil {
		return nil, err
	}
	c, err := hold(k, start.Command)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.holder.Kill)()
	go func() {
		<-c.holder.Gone()
		_ = socket.Close() // it may be closed
	}()
	_ = socket.SetDeadline(time.Now().Add(startPatience)) // it was just made
	conn, err := socket.AcceptUnix()
	if err != nil {
		return nil, c.failed(fmt.Errorf("it did not start within %s", startPatience))
	}
	c.Self, c.user = start.Self, peerOf(conn)
	if err := c.greet(ctx, link.New(conn)); err != nil {
		return nil, err
	}
	var paths []string
	for _, mount := range shared {
		c.shared, paths = append(c.shared, mount.From), append(paths, mount.To)
	}
	return c, c.Share(paths...)
}

// startPatience leaves room for an engine that copies a large image for each container.
const startPatience = 5 * time.Minute

// listenForAnyUser is safe, since only the operator can enter the scratch folder around it.
func listenForAnyUser(dir string) (*net.UnixListener, error) {
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return nil, err
	}
	socket, err := link.Listen(dir, inside.SocketName)
	if err != nil {
		return nil, err
	}
	return socket, os.Chmod(filepath.Join(dir, inside.SocketName), 0o666)
}

// Files implements [World].
func (c *Confined) Files() realpath.View { return realpath.View{FS: c.Client} }

// Lend implements [World].
func (c *Confined) Lend() {
	c.user.Give(c.shared)
	c.Resume()
}

// closePatience is how long a world gets to end by itself.
const closePatience = 3 * time.Second

// Close implements [World].
func (c *Confined) Close() {
	c.Leave()
	select {
	case <-c.holder.Gone():
	case <-time.After(closePatience):
		c.holder.Kill()
		<-c.holder.Gone()
	}
}

// WasKilled reports whether a SIGKILL has ended the whole world, as when it runs out of memory.
func (c *Confined) WasKilled() bool {
	select {
	case <-c.holder.Gone():
		code := c.holder.Wait().Code
		return code != nil && *code == 128+int(syscall.SIGKILL)
	case <-time.After(closePatience):
		return false
	}
}
