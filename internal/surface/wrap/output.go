package wrap

import (
	"cmp"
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

	done   chan struct{} // closed once the rest is set
	digest *journal.Digest
	lost   error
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
	s = &stream{to: to, theirs: to, done: make(chan struct{})}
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

// grace is how long output is waited for, where it may never come or go.
const grace = 200 * time.Millisecond

// finish adds the digests once the command has exited, and says why output was lost.
// It waits for a slow reader, but not after this process was told to end.
func (o outputs) finish(outcome *journal.Outcome, signals <-chan os.Signal, toldToEnd bool) (lost error) {
	streams := []*stream{o.stdout, o.stderr}
	for _, s := range streams {
		_ = s.ours.SetReadDeadline(time.Now().Add(grace)) // it may be nil, or closed
	}
	var giveUp <-chan time.Time
	for len(streams) > 0 {
		if toldToEnd && giveUp == nil {
			giveUp = time.After(2 * grace)
		}
		select {
		case <-streams[0].done:
			streams = streams[1:]
		case <-signals:
			toldToEnd = true
		case <-giveUp:
			return errors.New("a signal came while its reader was not reading")
		}
	}
	outcome.Stdout, outcome.Stderr = o.stdout.digest, o.stderr.digest
	if o.stdout == o.stderr {
		outcome.Stdout.Merged = true
	}
	return cmp.Or(o.stdout.lost, o.stderr.lost)
}

// Write notes a failure. That a reader has left is none, and the command learns of it as usual.
func (s *stream) Write(data []byte) (int, error) {
	n, err := s.to.Write(data)
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		s.lost = err
	}
	return n, err
}

func (s *stream) relay() {
	defer close(s.done)
	if s.ours == nil {
		return
	}
	_ = s.theirs.Close() // the command has its own copy
	hash := sha256.New()
	both := io.MultiWriter(hash, s)
	size, err := io.Copy(both, struct{ io.Reader }{s.ours})
	s.digest = &journal.Digest{Bytes: size}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		rest, ended := s.drain(both)
		s.digest.Bytes += rest
		if !ended {
			s.digest.Partial = true
			s.handOver()
		}
	}
	_ = s.ours.Close() // if our reader has left, the command now learns of it
	s.digest.SHA256 = hex.EncodeToString(hash.Sum(nil))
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
