// Package link carries messages and open files between two of our own processes,
// over a Unix socket.
package link

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Limits on one message.
const (
	maxSize  = 64 << 20
	maxFiles = 200
)

// A Link is one end. One goroutine may send while another receives.
type Link struct {
	conn *net.UnixConn

	sending sync.Mutex
	out     bytes.Buffer
	encoder *gob.Encoder // which, unlike JSON, carries a path that is not UTF-8

	in      bytes.Buffer
	decoder *gob.Decoder
}

// Pair returns two connected sockets. Ours takes deadlines, and its Close ends a Read.
func Pair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	err = syscall.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs"), err
}

// Over takes a socket over, and closes the file.
func Over(socket *os.File) (*Link, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return New(conn.(*net.UnixConn)), nil
}

// New takes a connection over.
func New(conn *net.UnixConn) *Link {
	l := &Link{conn: conn}
	l.encoder, l.decoder = gob.NewEncoder(&l.out), gob.NewDecoder(&l.in)
	return l
}

// Send leaves the files open.
func (l *Link) Send(message any, files ...*os.File) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	defer l.out.Reset()
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		var fds []int
		for _, file := range files {
			fds = append(fds, int(file.Fd()))
		}
		rights = syscall.UnixRights(fds...)
	}
	size := binary.BigEndian.AppendUint32(nil, uint32(l.out.Len()))
	if _, _, err := l.conn.WriteMsgUnix(size, rights, nil); err != nil {
		return err
	}
	_, err := l.conn.Write(l.out.Bytes())
	return err
}

// Receive fills in a message that is zero. The caller closes the files.
func (l *Link) Receive(message any) (files []*os.File, err error) {
	head, control := make([]byte, 4), make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, controlSize, _, _, err := l.conn.ReadMsgUnix(head, control)
	if err != nil || n < len(head) {
		return nil, cmp.Or(err, io.EOF)
	}
	parts, _ := syscall.ParseSocketControlMessage(control[:controlSize]) // then files are missing, which the caller sees
	for _, part := range parts {
		fds, _ := syscall.ParseUnixRights(&part)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	size := binary.BigEndian.Uint32(head)
	if size > maxSize {
		err = errors.New("a message is too large")
	} else if _, err = io.CopyN(&l.in, l.conn, int64(size)); err == nil {
		err = l.decoder.Decode(message)
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

// Within bounds all waiting from now on. Zero lifts the bound.
func (l *Link) Within(limit time.Duration) {
	var deadline time.Time
	if limit > 0 {
		deadline = time.Now().Add(limit)
	}
	_ = l.conn.SetDeadline(deadline) // a closed link fails anyway
}

// Close ends the other side's Receive.
func (l *Link) Close() { _ = l.conn.Close() }

// CloseAll is for files that were only read, or passed on.
func CloseAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// WithAddress gets around the short limit on a socket's path.
func WithAddress(dir, name string, use func(address string) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if runtime.GOOS == "linux" {
		dir = fmt.Sprintf("/proc/self/fd/%d", folder.Fd())
	}
	return use(filepath.Join(dir, name))
}

// Listen makes a socket in a folder.
func Listen(dir, name string) (socket *net.UnixListener, err error) {
	err = WithAddress(dir, name, func(address string) error {
		if socket, err = net.ListenUnix("unix", &net.UnixAddr{Name: address}); err == nil {
			socket.SetUnlinkOnClose(false) // that address will lead elsewhere by then
		}
		return err
	})
	return socket, err
}
