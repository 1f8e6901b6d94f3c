package journal

import (
	"errors"
	"os"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A step changes the disk once.
type step func() error

// perform is a variable so that tests can end it after any step, as a kill would.
var perform = func(steps ...step) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// move passes over what was moved before a kill.
func move(from, to string) step {
	return func() error {
		if !realpath.Leads(from) {
			return nil
		}
		return os.Rename(from, to)
	}
}

func makeDir(path string) step { return func() error { return os.MkdirAll(path, 0o700) } }

func remove(path string) step { return func() error { return os.RemoveAll(path) } }

func link(from, to string) step { return func() error { return os.Link(from, to) } }

func syncPath(path string) step {
	return func() error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	}
}

func writeSynced(path string, data []byte) step {
	return func() error {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
		return syncPath(path)()
	}
}
