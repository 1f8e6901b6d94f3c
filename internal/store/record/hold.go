package record

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
)

// Hold keeps a folder from being pruned, until it is released or this process ends.
// Where a folder can't be locked it does nothing, since [Seize] fails there too.
func Hold(dir string) (release func()) {
	folder, err := filelock.Open(dir, os.O_RDONLY, filelock.Shared.Within(10*time.Second))
	if err != nil {
		return func() {}
	}
	return func() { _ = folder.Close() } // it was only read
}

// Seize locks a record against every [Hold], or fails with [filelock.ErrHeld].
func Seize(dir string) (*os.File, error) {
	return filelock.Open(dir, os.O_RDONLY, filelock.Exclusive.Try)
}

// markWriter locks the events until the record is sealed or abandoned. The folder's
// lock can't tell of a writer, since its readers take it too.
func (r *Record) markWriter() {
	events, err := filelock.Open(filepath.Join(r.Dir, Events), os.O_RDONLY, filelock.Exclusive.Within(time.Second))
	if err != nil {
		return // the run is then listed as cut off until it ends
	}
	releaseFolder := r.release
	r.release = func() {
		_ = events.Close() // it was only read
		releaseFolder()
	}
}

// BeingWritten tells a run that is going on from one that was cut off.
func BeingWritten(dir string) bool {
	// Opening a pipe in the file's place would wait.
	events, err := filelock.Open(filepath.Join(dir, Events), os.O_RDONLY|syscall.O_NONBLOCK, filelock.Shared.Try)
	if err == nil {
		_ = events.Close() // it was only read
	}
	return errors.Is(err, filelock.ErrHeld)
}
