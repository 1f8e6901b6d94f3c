package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// files are the current segment's, open for writing.
type files struct {
	dir                    string
	entries, current, next *os.File
	hashes                 hashFile

	opened []openedFile
}

type openedFile struct {
	file *os.File
	info os.FileInfo
}

// writtenNames are the files that an append writes.
var writtenNames = []string{EntriesName, checkpointName, nextName, hashesName}

func openFiles(dir string) (*files, error) {
	f := &files{dir: dir}
	for _, name := range writtenNames {
		if err := f.open(name); err != nil {
			f.close()
			return nil, cannotWrite(err)
		}
	}
	f.entries, f.current, f.next = f.opened[0].file, f.opened[1].file, f.opened[2].file
	f.hashes = hashFile{File: f.opened[3].file, recent: map[int64]tlog.Hash{}}
	return f, nil
}

func (f *files) open(name string) error {
	// O_NONBLOCK does nothing to a plain file, and spares the runtime four system calls.
	const flag = os.O_RDWR | os.O_CREATE | syscall.O_NONBLOCK
	path := filepath.Join(f.dir, name)
	file, err := os.OpenFile(path, flag, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(f.dir, 0o700); err != nil {
			return err
		}
		file, err = os.OpenFile(path, flag, 0o600)
	}
	if err != nil {
		return err
	}
	info, err := file.Stat()
	f.opened = append(f.opened, openedFile{file, info})
	if err != nil {
		return err
	}
	return needsPlainFile(path, info)
}

// needsPlainFile refuses the likes of a link to /dev/null, which would take entries in silence.
func needsPlainFile(path string, info os.FileInfo) error {
	if info.Mode().IsRegular() {
		return nil
	}
	return advice.With(fmt.Errorf("the journal's %s is not a plain file", path), "remove it, then "+rotateToRecover)
}

// inPlace reports whether each name still leads to the file that was opened.
func (f *files) inPlace() bool {
	for _, opened := range f.opened {
		now, err := os.Stat(opened.file.Name())
		if err != nil || !os.SameFile(now, opened.info) {
			return false
		}
		if opened.file == f.hashes.File {
			f.hashes.length = now.Size()
		}
	}
	return true
}

func (f *files) sync() error {
	var errs [3]error
	var syncs sync.WaitGroup
	for i, file := range []*os.File{f.entries, f.hashes.File, f.current} {
		syncs.Go(func() { errs[i] = file.Sync() })
	}
	syncs.Wait()
	return cannotWrite(cmp.Or(errs[:]...))
}

func (f *files) close() {
	for _, opened := range f.opened {
		_ = opened.file.Close() // each write has been checked
	}
}

// isAt reports whether path leads to the open file.
func isAt(f *os.File, path string) bool {
	opened, notOpen := f.Stat()
	there, notThere := os.Stat(path)
	return notOpen == nil && notThere == nil && os.SameFile(opened, there)
}
