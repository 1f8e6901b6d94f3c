package batch

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/filelock"
)

const (
	labelFormat = "metaharness.batch/1"

	labelName = "batch.json"
	lockName  = "batch.lock"
	junitName = "junit.xml"
	runsName  = "runs"
	emptyName = "empty"

	validationName = "validation"
)

// A label says which part of a suite a folder is for.
type label struct {
	Format string `json:"format"`
	Shard  Shard  `json:"shard,omitzero"`
	Suite  string `json:"suite,omitzero"` // its path, if it tapes its runs
}

func readLabel(dir string) (l label, err error) {
	err = readTagged(filepath.Join(dir, labelName), labelFormat, &l)
	return l, err
}

// claim makes the folder or takes it over, and returns its lock.
func claim(dir string, shard Shard) (_ *os.File, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	there, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	there = slices.DeleteFunc(there, func(e fs.DirEntry) bool { return e.Name() == validationName })
	if len(there) > 0 && !slices.ContainsFunc(there, func(e fs.DirEntry) bool { return e.Name() == lockName || e.Name() == labelName }) {
		return nil, fmt.Errorf("--out %s holds other files; name a new folder, or that of the batch to go on with", dir)
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	defer func() {
		if err != nil {
			_ = lock.Close() // nothing was written
		}
	}()
	if err := filelock.Exclusive.Try(lock); errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another batch is running in %s, as %s; wait for it, or name another --out folder",
			dir, filelock.HoldersOf(lock))
	} else if err != nil {
		return nil, fmt.Errorf("--out %s can't be locked: %w; use a file system that has flock", dir, err)
	}
	earlier, err := readLabel(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = writeJSON(filepath.Join(dir, labelName), label{Format: labelFormat, Shard: shard})
	case err == nil && earlier.Shard != shard:
		err = fmt.Errorf("--out %s was begun with --shard %s; give each shard a folder of its own", dir, cmp.Or(earlier.Shard.String(), "left out"))
	}
	return lock, err
}

// runFolders lists those of every run that was ever begun in dir.
func runFolders(dir string) ([]string, error) {
	if dir == "" {
		return nil, nil
	}
	return fs.Glob(os.DirFS(dir), runsName+"/*/*-*-*")
}

func readTagged(path, format string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var tag struct {
		Format string `json:"format"`
	}
	if json.Unmarshal(data, &tag) == nil && tag.Format != format {
		return fmt.Errorf("%s has the format %q, and this release reads %s", path, tag.Format, format)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// peek fills in what can be read of a record's JSON file, which may be lost or damaged.
func peek(path string, into any) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

func writeJSON(path string, v any) error {
	return replaceFile(path, func(w io.Writer) error { return writeLine(w, v) })
}

func writeLine(w io.Writer, v any) error {
	line, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// replaceFile leaves the old file or the whole of the new one, whatever happens.
func replaceFile(path string, write func(io.Writer) error) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // it does nothing after the replacement
	buffered := bufio.NewWriter(pending)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return pending.CloseAtomicallyReplace()
}

func writeResults(dir string, results []Result) error {
	return replaceFile(filepath.Join(dir, ResultsName), func(w io.Writer) error {
		for _, r := range results {
			if err := writeLine(w, r); err != nil {
				return err
			}
		}
		return nil
	})
}
