package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A record is renamed before it is removed, so that a kill leaves no half of one among the runs.
const doomedPrefix = ".pruned-"

// Limits say what to remove. A run goes if either says so.
type Limits struct {
	Before  time.Time // zero for no limit
	MaxSize *int64    // of all that stay, in bytes
	DryRun  bool
}

// A Pruning is what was removed, the oldest first.
type Pruning struct {
	Removed []Sized `json:"removed"`
	// InUse would have gone too.
	InUse     []Sized `json:"in_use"`
	Kept      int     `json:"kept"`
	KeptBytes int64   `json:"kept_bytes"`
}

// Sized is a run, and the bytes of its files.
type Sized struct {
	Run
	Bytes int64 `json:"bytes"`
}

// Prune removes runs from dir, the oldest first, and none that is held. With an
// error, it still says what it has removed.
func Prune(dir string, limits Limits) (pruning Pruning, err error) {
	all, err := filelock.Open(dir, os.O_RDONLY, filelock.Exclusive.Within(time.Second))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return pruning, nil
	case errors.Is(err, filelock.ErrHeld):
		return pruning, fmt.Errorf("another command is reading or pruning all of %s; try again when it has ended", dir)
	case err != nil:
		return pruning, fmt.Errorf("locking %s: %w", dir, err)
	}
	defer all.Close()
	runs, err := List(dir)
	if err != nil {
		return pruning, err
	}
	var oldestFirst []Sized
	for _, run := range slices.Backward(runs) {
		sized := Sized{run, sizeOf(run.Dir)}
		oldestFirst = append(oldestFirst, sized)
		pruning.Kept++
		pruning.KeptBytes += sized.Bytes
	}
	var errs []error
	if !limits.DryRun {
		errs = append(errs, removeDoomed(dir))
	}
	for _, run := range oldestFirst {
		tooLarge := limits.MaxSize != nil && pruning.KeptBytes > *limits.MaxSize
		if !tooLarge && !run.Started.Before(limits.Before) {
			break
		}
		switch err := remove(run.Run, limits.DryRun); {
		case errors.Is(err, filelock.ErrHeld):
			pruning.InUse = append(pruning.InUse, run)
		case err != nil:
			errs = append(errs, fmt.Errorf("removing the run %s: %w", run.ID, err))
		default:
			pruning.Removed = append(pruning.Removed, run)
			pruning.Kept--
			pruning.KeptBytes -= run.Bytes
		}
	}
	return pruning, errors.Join(errs...)
}

func remove(run Run, dryRun bool) error {
	// A run makes its folder, then holds it, and only then puts a file in it.
	if time.Since(run.Started) < 24*time.Hour && !realpath.Exists(filepath.Join(run.Dir, record.Events)) {
		return filelock.ErrHeld
	}
	folder, err := record.Seize(run.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if dryRun {
		return nil
	}
	doomed := filepath.Join(filepath.Dir(run.Dir), doomedPrefix+run.ID)
	if err := os.Rename(run.Dir, doomed); err != nil {
		return err
	}
	return os.RemoveAll(doomed)
}

// removeDoomed finishes what a killed pruning began.
func removeDoomed(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), doomedPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// sizeOf counts what can be read, and follows no link.
func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
