package workspace

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// A store keeps the content of a baseline. Nothing is hashed, and the small files
// lie end to end in one file. It tells where it put something by a number: the
// offset in that file, or a negative one for a large file that is kept apart.
type store struct {
	dir string

	mu    sync.Mutex
	small *os.File // the garbage collector closes it
	out   *bufio.Writer
	size  int64
	large int64
}

func (w *Workspace) openStore() error {
	dir := filepath.Join(w.ledger.dir, "baseline")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	small, err := os.Create(filepath.Join(dir, "small"))
	w.store = &store{dir: dir, small: small, out: bufio.NewWriterSize(small, 1<<20)}
	return err
}

func (s *store) add(content []byte) (at int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at = s.size
	s.size += int64(len(content))
	_, err = s.out.Write(content)
	return at, err
}

func (s *store) addLarge(file handle) (at int64, err error) {
	s.mu.Lock()
	s.large--
	at = s.large
	s.mu.Unlock()
	own, err := anywhere.open(s.largeFile(at), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	return at, errors.Join(own.copyFrom(file), own.close())
}

func (s *store) largeFile(at int64) string { return filepath.Join(s.dir, strconv.FormatInt(-at, 10)) }

// flush makes what was added readable.
func (s *store) flush() error { return s.out.Flush() }

func (s *store) read(at, size int64) ([]byte, error) {
	if at < 0 {
		return readRegular(s.largeFile(at), size)
	}
	content := make([]byte, size)
	_, err := s.small.ReadAt(content, at)
	return content, err
}

// now reads the file system's clock.
func (s *store) now() (unix.Timespec, error) {
	clock := filepath.Join(s.dir, "clock")
	if err := os.WriteFile(clock, []byte{0}, 0o600); err != nil {
		return unix.Timespec{}, err
	}
	is, err := stampOf(clock)
	return is.changed, err
}
