// Package hookline carries a vendor's command hook to the runner. The hook's
// command is this program, which sends its stdin down a socket in the scratch
// folder, and then prints the reply or fails with it.
package hookline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/world/link"
)

const (
	role       = "--metaharness-hook"
	socketName = "hook.socket"

	maxLine        = 256 << 20
	maxConnections = 256
)

// Command is the hook's, for a run whose scratch folder is root. self starts this program.
func Command(self []string, root string) []string { return append(slices.Clone(self), role, root) }

// Socket is the file that the hook connects to.
func Socket(root string) string { return filepath.Join(root, socketName) }

func init() {
	if len(os.Args) != 3 || os.Args[1] != role {
		return
	}
	reply, err := Ask(os.Args[2], os.Stdin)
	if err != nil {
		reply.Failure = fmt.Sprintf("metaharness could not be asked about this call (%v), so it was not run.", err)
	}
	if reply.Failure != "" {
		fmt.Fprint(os.Stderr, reply.Failure)
		syscall.Exit(2)
	}
	if _, err := fmt.Print(reply.Output); err != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

var lenient = jsontext.AllowInvalidUTF8(true)

// Ask sends one event as a line, and waits for the runner's reply.
func Ask(root string, event io.Reader) (reply adapter.HookReply, err error) {
	line, err := io.ReadAll(event)
	if err != nil {
		return reply, err
	}
	err = link.WithAddress(root, socketName, func(address string) error {
		conn, err := net.Dial("unix", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.Write(append(bytes.ReplaceAll(line, []byte("\n"), []byte(" ")), '\n')); err != nil {
			return err
		}
		return json.UnmarshalRead(bufio.NewReader(conn), &reply, lenient)
	})
	return reply, err
}

// A Listener takes the hooks of one run.
type Listener struct {
	socket net.Listener

	mu          sync.Mutex
	connections map[int]net.Conn
}

// Listen makes the socket. Connections wait until [Listener.Serve].
func Listen(root string) (*Listener, error) {
	socket, err := link.Listen(root, socketName)
	if err != nil {
		return nil, fmt.Errorf("listening for the vendor's hook: %w; set TMPDIR to a short path on a local disk", err)
	}
	return &Listener{socket: socket, connections: map[int]net.Conn{}}, nil
}

// Serve calls line with each connection's one line, and closed when it has ended.
func (l *Listener) Serve(line func(connection int, line []byte), closed func(connection int)) {
	for id := 1; ; id++ {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || !l.admit(id, conn) {
			continue
		}
		go func() {
			if read, err := textfile.NewLines(conn, maxLine).Next(); err == nil {
				line(id, bytes.TrimSpace(read))
				_, _ = io.Copy(io.Discard, conn) // until it is answered, or the hook is killed
				closed(id)
			}
			l.take(id)
			_ = conn.Close() // a reply may have
		}()
	}
}

func (l *Listener) admit(id int, conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.connections) >= maxConnections {
		_ = conn.Close() // its hook fails, which blocks the call
		return false
	}
	l.connections[id] = conn
	return true
}

func (l *Listener) take(id int) net.Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	conn := l.connections[id]
	delete(l.connections, id)
	return conn
}

// Reply answers a connection without waiting for it.
func (l *Listener) Reply(reply adapter.HookReply) {
	if conn := l.take(reply.Connection); conn != nil {
		go func() { _, _ = json.MarshalWrite(conn, reply, lenient), conn.Close() }() // a hook that gets none fails
	}
}

// Close ends the listening. The connections end with their processes.
func (l *Listener) Close() { _ = l.socket.Close() }
