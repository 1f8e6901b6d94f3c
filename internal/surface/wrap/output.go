package wrap

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/terminal"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// A stream passes one of the command's outputs on, and hashes it on the way. A
// terminal is handed over as it is, and has no digest.
type stream struct {
	to, theirs, ours *os.File
	digest           chan *journal.Digest
}

type outputs struct{ stdout, stderr *stream }

// openOutputs gives the two one pipe when they lead to one place, which keeps their order.
func openOutputs() (o outputs, err error) {
	if o.stdout, err = openStream(os.Stdout); err != nil {
		return o, err
	}
	a, _ := os.Stdout.Stat() // SameFile says no to nil
	b, _ := os.Stderr.Stat()
	if o.stderr = o.stdout; !os.SameFile(a, b) || a.Mode()&os.ModeCharDevice != 0 {
		o.stderr, err = openStream(os.Stderr)
	}
	return o, err
}

func openStream(to *os.File) (s *stream, err error) {
	s = &stream{to: to, theirs: to, digest: make(chan *journal.Digest, 1)}
	if !terminal.Is(to) {
		s.ours, s.theirs, err = os.Pipe()
	}
	return s, err
}

func (o outputs) relay() {
	go o.stdout.relay()
	if o.stderr != o.stdout {
		go o.stderr.relay()
	}
}

// finish returns the digests once the command has exited.
func (o outputs) finish() (stdout, stderr *journal.Digest) {
	for _, s := range []*stream{o.stdout, o.stderr} {
		_ = s.ours.SetReadDeadline(time.Now().Add(200 * time.Millisecond)) // it may be nil, or closed
	}
	if stdout = <-o.stdout.digest; o.stderr != o.stdout {
		return stdout, <-o.stderr.digest
	}
	stdout.Merged = true
	return stdout, stdout
}

func (s *stream) relay() {
	if s.ours == nil {
		s.digest <- nil
		return
	}
	_ = s.theirs.Close() // the command has its own copy
	hash := sha256.New()
	both := io.MultiWriter(hash, s.to)
	size, err := io.Copy(both, struct{ io.Reader }{s.ours})
	digest := &journal.Digest{Bytes: size}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		rest, ended := s.drain(both)
		if digest.Bytes += rest; !ended {
			digest.Partial = true
			s.handOver()
		}
	}
	_ = s.ours.Close() // if our reader has left, the command now learns of it
	digest.SHA256 = hex.EncodeToString(hash.Sum(nil))
	s.digest <- digest
}

// drain takes what the pipe holds without waiting for more, since a slow reader
// may have kept the command's last words in it.
func (s *stream) drain(to io.Writer) (size int64, ended bool) {
	raw, err := s.ours.SyscallConn()
	buffer := make([]byte, 1<<20)
	for range 2 {
		n := -1
		if err != nil || raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) }) != nil || n <= 0 {
			return size, n == 0
		}
		size += int64(n)
		_, err = to.Write(buffer[:n])
	}
	return size, false
}

// handOver leaves a cat in our place for a process that outlives the command.
func (s *stream) handOver() {
	cat := exec.Command("/bin/cat")
	cat.Stdin, cat.Stdout = s.ours, s.to
	_ = cat.Start() // without it, that process gets a broken pipe
}
