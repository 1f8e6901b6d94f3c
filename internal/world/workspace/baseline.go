package workspace

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A baseline is the folder as it was before the agent. Its content is in a store of
// our own, so it depends neither on the original nor on what the agent can reach.
type baseline struct {
	store   *store
	taken   unix.Timespec // by the file system's clock
	entries []entry       // in order of names
	ignored []string      // the files that were there and are no entries, in order
}

// An entry is a file or a link of the baseline.
type entry struct {
	name     string
	stamp    stamp
	at, size int64 // of its content in the store
}

// notKept is the place of a file that could not be read, or that no patch could hold.
const notKept = math.MinInt64

func findEntry(sorted []entry, name string) *entry {
	i, found := sort.Find(len(sorted), func(i int) int { return strings.Compare(name, sorted[i].name) })
	if !found {
		return nil
	}
	return &sorted[i]
}

func (b *baseline) find(name string) *entry { return findEntry(b.entries, name) }

// takeBaseline makes the folder, as it is now, the first side of the patch.
// known are entries that are in the store and are true of the folder.
func (w *Workspace) takeBaseline(ctx context.Context, known []entry) error {
	l, err := list(ctx, w.dir)
	if err != nil {
		return err
	}
	slices.SortFunc(known, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return w.takeBaselineOf(ctx, l, func(name string) (entry, bool) {
		e := findEntry(known, name)
		return optional.Value(e), e != nil
	})
}

func (w *Workspace) takeBaselineOf(ctx context.Context, l *listing, known func(name string) (entry, bool)) (err error) {
	b := &baseline{store: w.store}
	if b.taken, err = w.store.now(); err != nil {
		return err
	}
	if b.ignored, err = w.ignoredAmong(ctx, l, l.files); err != nil {
		return err
	}
	b.entries = make([]entry, 0, len(l.files)-len(b.ignored))
	for _, name := range l.files {
		if !has(b.ignored, name) {
			b.entries = append(b.entries, entry{name: name, at: notKept})
		}
	}
	err = inBatches(ctx, b.entries, func(entries []entry) error {
		for i, e := range entries {
			if kept, isKnown := known(e.name); isKnown {
				entries[i] = kept
			} else if err := b.keep(&entries[i], filepath.Join(w.dir, e.name)); err != nil {
				return err
			}
		}
		return nil
	})
	w.baseline = b
	return errors.Join(err, w.store.flush())
}

// keep stamps an entry, and stores its content.
func (b *baseline) keep(e *entry, path string) error {
	file, is, err := anywhere.openRegular(path)
	if realpath.IsAbsent(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENAMETOOLONG) {
		return b.keepIfLink(e, path)
	} else if err != nil {
		return err
	}
	defer file.close()
	e.stamp, e.size = is, is.size
	if is.size > MaxPatchContent {
		return nil
	}
	if is.size > smallFile {
		e.at, err = b.store.addLarge(file)
		return err
	}
	buffer := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	content, err := file.readInto(buffer[:is.size])
	if err == nil {
		e.size = int64(len(content))
		e.at, err = b.store.add(content)
	}
	return err
}

func (b *baseline) keepIfLink(e *entry, path string) error {
	if e.stamp, _ = stampOf(path); !e.stamp.isLink() {
		return nil
	}
	target, err := os.Readlink(path)
	if err == nil {
		e.size = int64(len(target))
		e.at, err = b.store.add([]byte(target))
	}
	return err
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
	content, err := b.store.read(e.at, e.size)
	return blob{gitMode(e.stamp), content}, err
}
