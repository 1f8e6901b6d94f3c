package realpath

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A View is the files as one process sees them. The zero value is this process's.
type View struct {
	// FS is rooted at /. It must take any path as the kernel would, ".." too, and
	// may not wait to open a pipe.
	FS fs.ReadLinkFS
}

func unrooted(path string) string { return cmp.Or(strings.TrimLeft(path, "/"), ".") }

// Stat is like [os.Stat].
func (v View) Stat(path string) (fs.FileInfo, error) {
	if v.FS == nil || path == "" {
		return os.Stat(path)
	}
	return fs.Stat(v.FS, unrooted(path))
}

// Lstat is like [os.Lstat].
func (v View) Lstat(path string) (fs.FileInfo, error) {
	if v.FS == nil || path == "" {
		return os.Lstat(path)
	}
	return v.FS.Lstat(unrooted(path))
}

func (v View) readlink(path string) (string, error) {
	if v.FS == nil {
		return os.Readlink(path)
	}
	return v.FS.ReadLink(unrooted(path))
}

// Open opens a regular file or a folder, and never a pipe or a device.
func (v View) Open(path string) (fs.File, error) {
	if info, err := v.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, errors.New(path + ": not a regular file")
	}
	if v.FS == nil || path == "" {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	return v.FS.Open(unrooted(path))
}

// ReadStart returns at most limit bytes of a regular file.
func (v View) ReadStart(path string, limit int64) ([]byte, error) {
	file, err := v.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// List returns at most limit entries of a folder, and none of what is no folder.
func (v View) List(dir string, limit int) []fs.DirEntry {
	file, err := v.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	folder, ok := file.(fs.ReadDirFile)
	if !ok {
		return nil
	}
	entries, _ := folder.ReadDir(limit) // as many as could be read
	return entries
}

// Below is a folder as a file system, for a walk or a glob.
func (v View) Below(dir string) fs.FS {
	if v.FS == nil {
		return os.DirFS(dir)
	}
	below, _ := fs.Sub(v.FS, unrooted(filepath.Clean(dir))) // a clean path is a valid one
	return below
}

// Exists reports whether something is known to be at a path, even a dangling symlink.
func (v View) Exists(path string) bool {
	_, err := v.Lstat(path)
	return err == nil
}

// IsFolder reports whether a path leads to a folder.
func (v View) IsFolder(path string) bool {
	info, err := v.Stat(path)
	return err == nil && info.IsDir()
}
