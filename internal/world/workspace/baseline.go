package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A baseline is the folder as it was before the agent. It keeps the content
// itself, so it depends neither on the original nor on what the agent can reach.
// Nothing is hashed, and the small files lie end to end in one file.
type baseline struct {
	dir     string
	taken   unix.Timespec // by the file system's clock
	entries []entry       // in order of names
	ignored []string      // the files that were there and are no entries, in order
}

// An entry is a file or a link of the baseline.
type entry struct {
	name  string
	stamp stamp
	size  int64 // of the content that is kept
	at    int64 // where that starts among the small files, or one of the two below
}

const (
	inOwnFile = -1
	notKept   = -2 // it could not be read, or no patch could hold it
)

func (b *baseline) smallFiles() string      { return filepath.Join(b.dir, "small") }
func (b *baseline) ownFile(e *entry) string { return filepath.Join(b.dir, digest.Of([]byte(e.name))) }

func (b *baseline) find(name string) *entry {
	i, found := slices.BinarySearchFunc(b.entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return nil
	}
	return &b.entries[i]
}

// takeBaseline makes the folder, as it is now, the first side of the patch.
func (w *Workspace) takeBaseline(ctx context.Context) error {
	l, err := list(ctx, w.dir)
	if err != nil {
		return err
	}
	b := &baseline{}
	if b.ignored, err = w.ignoredAmong(ctx, l, l.files); err != nil {
		return err
	}
	b.entries = make([]entry, 0, len(l.files)-len(b.ignored))
	for _, name := range l.files {
		if !has(b.ignored, name) {
			b.entries = append(b.entries, entry{name: name, at: notKept})
		}
	}
	if err := os.MkdirAll(w.ledger.dir, 0o700); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(w.ledger.dir, "baseline-"); err != nil {
		return err
	}
	w.baseline = b
	return b.keepAll(ctx, w.dir)
}

func (b *baseline) keepAll(ctx context.Context, dir string) error {
	small, err := os.Create(b.smallFiles())
	if err != nil {
		return err
	}
	made, err := stampOf(small.Name())
	if err != nil {
		return errors.Join(err, small.Close())
	}
	b.taken = made.changed
	var end atomic.Int64
	err = inBatches(ctx, b.entries, func(entries []entry) error {
		buffer := buffers.Get().(*[smallFile]byte)
		defer buffers.Put(buffer)
		for i := range entries {
			e := &entries[i]
			content, err := b.keep(e, filepath.Join(dir, e.name), buffer[:])
			if err == nil && content != nil {
				e.size = int64(len(content))
				e.at = end.Add(e.size) - e.size
				_, err = small.WriteAt(content, e.at)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, small.Close())
}

// keep stamps an entry. It stores a large file, and returns the content of a small one.
func (b *baseline) keep(e *entry, path string, buffer []byte) ([]byte, error) {
	file, is, err := openRegular(path)
	if realpath.IsAbsent(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENAMETOOLONG) {
		if e.stamp, _ = stampOf(path); !e.stamp.isLink() {
			return nil, nil
		}
		target, err := os.Readlink(path)
		return []byte(target), err
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	e.stamp, e.size = is, is.size
	switch {
	case is.size <= smallFile:
		return readInto(buffer[:is.size], file)
	case is.size > MaxPatchContent:
		return nil, nil
	}
	own, err := os.Create(b.ownFile(e))
	if err != nil {
		return nil, err
	}
	e.at = inOwnFile
	return nil, errors.Join(copyData(own, file), own.Close())
}

// untouched reports whether a stamp proves that an entry's file is as it was.
// The clock moves in ticks, so a file from the baseline's own tick may have changed unseen.
func (b *baseline) untouched(e *entry, now stamp) bool {
	return now == e.stamp && (e.stamp.changed.Nano() < b.taken.Nano() || e.at == notKept)
}

// read returns what the baseline has by that name, or no blob.
func (b *baseline) read(name string) (blob, error) {
	e := b.find(name)
	if e == nil || e.at == notKept {
		return blob{}, nil
	}
	path, at := b.smallFiles(), e.at
	if at == inOwnFile {
		path, at = b.ownFile(e), 0
	}
	file, err := openFile(path, unix.O_RDONLY, 0)
	if err != nil {
		return blob{}, err
	}
	defer file.Close()
	content := make([]byte, e.size)
	_, err = file.ReadAt(content, at)
	return blob{gitMode(e.stamp), content}, err
}
