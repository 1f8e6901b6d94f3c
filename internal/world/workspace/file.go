package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A small file passes through memory. The kernel copies a larger one, by a
// reflink where the file system has them.
const smallFile = 256 << 10

var buffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// A stamp tells whether a file was touched. A program can put back a file's
// size and its time of modification, but not its time of change.
type stamp struct {
	changed, modified          unix.Timespec
	size                       int64
	inode                      uint64
	mode, device, owner, group uint32
}

func stampFrom(s *unix.Stat_t) stamp {
	//nolint:unconvert // the types differ between systems
	return stamp{s.Ctim, s.Mtim, s.Size, s.Ino, uint32(s.Mode), uint32(s.Dev), s.Uid, s.Gid}
}

func stampOf(path string) (stamp, error) { return anywhere.stampOf(path) }

func (s stamp) isLink() bool      { return s.mode&unix.S_IFMT == unix.S_IFLNK }
func (s stamp) isRegular() bool   { return s.mode&unix.S_IFMT == unix.S_IFREG }
func (s stamp) isFolder() bool    { return s.mode&unix.S_IFMT == unix.S_IFDIR }
func (s stamp) perm() fs.FileMode { return fs.FileMode(s.mode).Perm() }

// readRegular reads at most limit bytes of a regular file.
func readRegular(path string, limit int64) ([]byte, error) {
	file, is, err := anywhere.openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.close()
	return file.readInto(make([]byte, min(is.size, limit)))
}

// isBinary judges as git does.
func isBinary(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 }

// CopyFile copies a file's content. A target that it creates gets perm.
func CopyFile(path, target string, perm fs.FileMode) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	return errors.Join(copyData(to, from), to.Close())
}

// copyData copies a whole file into an empty one. Its holes stay holes.
func copyData(to, from *os.File) error {
	size, err := from.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	for at := int64(0); at < size; {
		start, end := nextData(from, at, size)
		_, errFrom := from.Seek(start, io.SeekStart)
		_, errTo := to.Seek(start, io.SeekStart)
		if err := errors.Join(errFrom, errTo); err != nil {
			return err
		}
		if _, err := io.Copy(to, io.LimitReader(from, end-start)); err != nil {
			return err
		}
		at = end
	}
	return to.Truncate(size)
}

// nextData finds the first stretch from at on that is no hole.
func nextData(file *os.File, at, size int64) (start, end int64) {
	start, err := file.Seek(at, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = file.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil || end <= start { // this file system doesn't tell
		return at, size
	}
	return start, end
}

func writeFile(path string, content []byte, perm fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, perm)
}

// replaceContent gives a file new content, with the mode and the time of like. It may be read-only.
func replaceContent(path string, content []byte, like stamp) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	if err := os.WriteFile(path, content, like.perm()); err != nil {
		return err
	}
	return anywhere.setTime(path, like.modified)
}
