package inside

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/world/scratch"
)

// An Entry describes a file. Two are equal only if the file has not changed.
type Entry struct {
	Base              string
	Kind              fs.FileMode
	Bytes             int64
	Modified, Changed int64 // in nanoseconds
	Inode             uint64
	Link              string
}

// Name implements [fs.FileInfo].
func (e Entry) Name() string { return e.Base }

// Size implements [fs.FileInfo].
func (e Entry) Size() int64 { return e.Bytes }

// Mode implements [fs.FileInfo].
func (e Entry) Mode() fs.FileMode { return e.Kind }

// ModTime implements [fs.FileInfo].
func (e Entry) ModTime() time.Time { return time.Unix(0, e.Modified) }

// IsDir implements [fs.FileInfo].
func (e Entry) IsDir() bool { return e.Kind.IsDir() }

// Sys implements [fs.FileInfo].
func (Entry) Sys() any { return nil }

func entryAt(path string, follow bool) (Entry, error) {
	look := unix.Lstat
	if follow {
		look = unix.Stat
	}
	var stat unix.Stat_t
	if err := look(path, &stat); err != nil {
		return Entry{}, err
	}
	e := Entry{
		Base: filepath.Base(path), Kind: fs.FileMode(stat.Mode).Perm(), Bytes: stat.Size,
		Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino,
	}
	var err error
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		e.Kind |= fs.ModeDir
	case unix.S_IFLNK:
		e.Kind |= fs.ModeSymlink
		e.Link, err = os.Readlink(path)
	default:
		e.Kind |= fs.ModeIrregular
	}
	return e, err
}

// A side is the files of this process, or of a world.
type side interface {
	list(dir string) ([]Entry, error)
	open(path string) (*os.File, error)
	// put replaces whatever is at path, but keeps a folder for a folder.
	put(path string, entry Entry, content *os.File) error
	Remove(path string) error
}

type local struct{}

func (local) list(dir string) (entries []Entry, err error) {
	names, err := os.ReadDir(dir)
	for _, name := range names {
		if entry, err := entryAt(filepath.Join(dir, name.Name()), false); err == nil { // or it has just gone
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func (local) open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

func (local) Remove(path string) error { return scratch.Remove(path) }

func (l local) put(path string, entry Entry, content *os.File) error {
	there, err := os.Lstat(path)
	if err == nil && there.IsDir() && entry.IsDir() {
		return nil
	}
	if err == nil {
		if err := l.Remove(path); err != nil {
			return err
		}
	}
	switch {
	case entry.IsDir():
		return os.MkdirAll(path, entry.Kind.Perm()|0o700)
	case entry.Link != "":
		return os.Symlink(entry.Link, path)
	case entry.Kind&fs.ModeIrregular != 0:
		return unix.Mkfifo(path, 0o600)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Kind.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
