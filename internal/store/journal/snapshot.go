package journal

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A snapshot is a journal's folder at one instant, between two appends. Where a
// rotation was killed in its handover, it is the folder as that will leave it.
type snapshot struct {
	dir         string
	handingOver bool

	entries, hashes *os.File // nil if gone
	length          int64
	current, next   []byte
	begun           bool

	publicKey, index []byte
	folders          []int // of closed segments
}

func lockToRead(entries *os.File) error { return lockPatiently(entries, filelock.Shared) }

// takeSnapshot leaves out the closed segments if the current one is still the known file.
func takeSnapshot(dir string, lock func(*os.File) error, known *os.File) (*snapshot, error) {
	path := filepath.Join(dir, EntriesName)
	for range mostReopenings {
		held, err := filelock.Open(path, os.O_RDONLY|syscall.O_NONBLOCK, lock)
		if realpath.IsAbsent(err) {
			return takeSnapshotUnlocked(dir, lock, known)
		}
		if err != nil {
			return nil, err
		}
		if isAt(held, path) {
			s, err := readSnapshot(dir, known)
			return s, errors.Join(err, held.Close())
		}
		_ = held.Close() // it was replaced during the wait
	}
	return nil, errRestless
}

// takeSnapshotUnlocked is for a folder with no entries, and so no lock.
func takeSnapshotUnlocked(dir string, lock func(*os.File) error, known *os.File) (*snapshot, error) {
	s, err := readSnapshot(dir, known)
	if err != nil || !realpath.Leads(filepath.Join(dir, EntriesName)) {
		return s, err
	}
	s.close() // a first writer came meanwhile
	return takeSnapshot(dir, lock, known)
}

// readSnapshot needs the lock.
func readSnapshot(dir string, known *os.File) (*snapshot, error) {
	s := &snapshot{dir: dir}
	var errs [8]error
	s.current, errs[0] = s.read(checkpointName)
	s.handingOver = handoverBegun(dir, s.current)
	if s.handingOver {
		s.current, errs[1] = s.read(checkpointName)
	}
	s.begun = len(s.current) > 0 || begun(dir)
	s.next, errs[2] = s.read(nextName)
	s.hashes, errs[3] = s.open(hashesName)
	s.entries, errs[4] = s.open(EntriesName)
	s.length, errs[5] = lengthOf(s.entries)
	if !sameFile(known, s.entries) {
		s.publicKey, errs[6] = s.read(publicKeyName)
		s.index, errs[7] = s.read(indexName)
		s.folders = segmentsIn(dir)
		if s.handingOver {
			s.folders = append(s.folders, segmentsIn(stagingDir(dir))...)
		}
	}
	if err := cmp.Or(errs[:]...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) close() {
	_ = s.entries.Close() // both were only read, and may be nil
	_ = s.hashes.Close()
}

// open returns nil for a file that is gone.
func (s *snapshot) open(name string) (*os.File, error) {
	dirs := []string{s.dir}
	if s.handingOver {
		dirs = []string{stagingDir(s.dir), s.dir} // in the order that a file moves in
	}
	for _, dir := range dirs {
		if f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDONLY|syscall.O_NONBLOCK, 0); !realpath.IsAbsent(err) {
			return f, err
		}
	}
	return nil, nil
}

// read takes a file that is gone for an empty one.
func (s *snapshot) read(name string) ([]byte, error) {
	f, err := s.open(name)
	if f == nil {
		return nil, err
	}
	defer f.Close()
	return readAll(f)
}

// closedSegments are those that have a folder or are listed, in order.
func (s *snapshot) closedSegments(listed index) []int {
	numbers := slices.Clone(s.folders)
	for _, segment := range listed.Segments {
		numbers = append(numbers, segment.Number)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// after numbers the segment that follows the closed ones.
func after(closed []int) int {
	if len(closed) == 0 {
		return 1
	}
	return slices.Max(closed) + 1
}

// acknowledged is the length without an unfinished append.
func (s *snapshot) acknowledged(parse func([]byte) (checkpoint, error)) int64 {
	current, noCurrent := parse(s.current)
	next, noNext := parse(s.next)
	if noCurrent == nil && noNext == nil && current.unfinished(next, s.length) {
		return current.length
	}
	return s.length
}

// The rest take nil for an empty file.

func lengthOf(f *os.File) (int64, error) {
	if f == nil {
		return 0, nil
	}
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func readAll(f *os.File) ([]byte, error) {
	length, err := lengthOf(f)
	if length == 0 {
		return nil, err
	}
	data := make([]byte, length)
	n, err := f.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

func sameFile(a, b *os.File) bool {
	first, noFirst := a.Stat()
	second, noSecond := b.Stat()
	return noFirst == nil && noSecond == nil && os.SameFile(first, second)
}
