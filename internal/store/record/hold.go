package record

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Hold keeps a folder from being pruned, until it is released or this process ends.
// Where a folder can't be locked it does nothing, since [Seize] fails there too.
func Hold(dir string) (release func()) {
	folder, err := filelock.Open(dir, os.O_RDONLY, func(f *os.File) error {
		return filelock.Shared.Until(f, func(waited time.Duration) bool { return waited > 10*time.Second })
	})
	if err != nil {
		return func() {}
	}
	return func() { _ = folder.Close() } // it was only read
}

// Seize locks a record against every [Hold], or fails with [filelock.ErrHeld].
func Seize(dir string) (*os.File, error) {
	return filelock.Open(dir, os.O_RDONLY, filelock.Exclusive.Try)
}

// BeingWritten tells a run that is going on from one that was cut off.
func BeingWritten(dir string) bool {
	if realpath.Exists(filepath.Join(dir, ManifestName)) {
		return false
	}
	folder, err := Seize(dir)
	if err == nil {
		_ = folder.Close() // it was only read
	}
	return errors.Is(err, filelock.ErrHeld)
}
