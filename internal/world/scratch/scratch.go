// Package scratch makes and removes the private folder of a run.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

const (
	prefix = "metaharness-run-"
	// The mark file is written under the lock, so a folder that has one and is
	// not locked has lost its run.
	markFile = "mark"
)

// A Dir is a scratch folder, locked for as long as its run lives.
type Dir struct {
	adapter.Scratch
	lock *os.File
}

// Layout names the parts of the scratch folder at root.
func Layout(root string) adapter.Scratch {
	return adapter.Scratch{Root: root, Home: filepath.Join(root, "home"), Tmp: filepath.Join(root, "tmp")}
}

// Placeholder stands for the folder that New would make.
func Placeholder() adapter.Scratch { return Layout(filepath.Join(os.TempDir(), prefix+"XXXXXX")) }

// New makes a scratch folder and notes in it the mark of the run's processes.
func New(mark uint64) (*Dir, error) {
	root, err := Temp(prefix)
	if err != nil {
		return nil, err
	}
	d := &Dir{Scratch: Layout(root)}
	if d.lock, err = filelock.Open(root, os.O_RDONLY, filelock.Exclusive.Wait); err == nil {
		err = errors.Join(
			os.WriteFile(filepath.Join(root, markFile), strconv.AppendUint(nil, mark, 10), 0o600),
			os.Mkdir(d.Home, 0o700), os.Mkdir(d.Tmp, 0o700),
		)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making the scratch folder: %w", err), d.Close())
	}
	return d, nil
}

// Temp makes a private folder, and returns its path with no symlink in it.
func Temp(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", fmt.Errorf("making a scratch folder: %w; set TMPDIR to a folder that you can write", err)
	}
	return realpath.Abs(dir)
}

// Close removes the folder, if it is still there.
func (d *Dir) Close() error {
	err := Remove(d.Root)
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}

// Sweep removes this user's scratch folders whose run and keeper were both
// killed, after handing the mark of each to kill.
func Sweep(kill func(mark uint64)) {
	tmp, err := os.Open(os.TempDir())
	if err != nil {
		return
	}
	defer tmp.Close()
	names, _ := tmp.Readdirnames(0) // whatever is missed waits for the next run
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			sweepOne(filepath.Join(os.TempDir(), name), kill)
		}
	}
}

// IsOwnFolder reports whether a path is a folder of this user's, and no link to one.
func IsOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func sweepOne(root string, kill func(mark uint64)) {
	if !IsOwnFolder(root) {
		return
	}
	held, err := filelock.Open(root, os.O_RDONLY, filelock.Exclusive.Try)
	if err != nil {
		return
	}
	defer held.Close()
	written, err := os.ReadFile(filepath.Join(root, markFile))
	if err != nil {
		return
	}
	if mark, err := strconv.ParseUint(string(written), 10, 64); err == nil {
		kill(mark)
	}
	_ = Remove(root) // it is not this run's failure, and the next one tries again
}
