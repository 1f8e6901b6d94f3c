package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// MaxPatchContent bounds the changed files of one patch, counting each before
// and after. At its worst, that comes close to the 1 GiB that `git apply` takes.
const MaxPatchContent = 400 << 20

// An Omission is a change that the patch does not carry.
type Omission struct{ Name, Why string }

const (
	whyUnreadable = "unreadable"
	whySpecial    = "a pipe, socket or device"
	whyName       = "a name that git refuses"
	whyInTheWay   = "in the place of something that is left out"
)

var whyTooLarge = fmt.Sprintf("over the patch's limit of %d MiB", MaxPatchContent>>20)

// A change is a name at which the folder differs from the baseline.
type change struct {
	name    string
	size    int64 // before and after together
	deleted bool
	omitted string // why, if the patch can't carry it
}

// changes compares the folder with the baseline, and reads only what was touched.
func (w *Workspace) changes(ctx context.Context) ([]change, error) {
	l, err := list(ctx, w.dir)
	if err != nil {
		return nil, err
	}
	touched, err := w.touched(ctx, l)
	if err != nil {
		return nil, err
	}
	added, err := w.added(ctx, l)
	if err != nil {
		return nil, err
	}
	var changes []change
	for _, name := range slices.Concat(touched, added) {
		c, differs, err := w.compare(name, l)
		if err != nil {
			return nil, err
		}
		if differs {
			changes = append(changes, c)
		}
	}
	omitLargest(changes)
	omitClashes(changes)
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.name, b.name) })
	return slices.Compact(changes), nil
}

// touched returns the entries that may have changed. An unreadable folder stands for those in it.
func (w *Workspace) touched(ctx context.Context, l *listing) (names []string, err error) {
	top, err := openFolder(w.dir + "/.")
	if err != nil {
		return nil, err
	}
	defer top.close()
	var mu sync.Mutex
	err = inBatches(ctx, w.baseline.entries, func(entries []entry) error {
		for i := range entries {
			name := entries[i].name
			if has(l.files, name) {
				now, err := top.stampOf(name)
				if err == nil && w.baseline.untouched(&entries[i], now) {
					continue
				}
			}
			for _, folder := range realpath.Upward(name) {
				if has(l.unlisted, folder) {
					name = folder
				}
			}
			mu.Lock()
			names = append(names, name)
			mu.Unlock()
		}
		return nil
	})
	return names, err
}

// added returns what is new and not ignored. What was ignored at first stays out
// even if the agent drops the rule, since the patch can't add a file that the source has.
func (w *Workspace) added(ctx context.Context, l *listing) ([]string, error) {
	var names []string
	known := w.baseline.entries // in the same order as the files
	for _, name := range l.files {
		for len(known) > 0 && known[0].name < name {
			known = known[1:]
		}
		if (len(known) == 0 || known[0].name != name) && !has(w.baseline.ignored, name) {
			names = append(names, name)
		}
	}
	for _, folder := range l.unlisted {
		names = append(names, folder+"/")
	}
	ignored, err := w.ignoredAmong(ctx, l, names)
	slices.Sort(ignored)
	names = slices.DeleteFunc(names, func(name string) bool { return has(ignored, name) })
	for i, name := range names {
		names[i] = filepath.Clean(name)
	}
	return names, err
}

// refusedName matches what some file system takes for .git. One such name would fail the whole patch.
var refusedName = text.Pattern(`(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])`)

func isRefused(name string, s stamp) bool {
	return refusedName().MatchString(name) || s.isLink() && strings.EqualFold(filepath.Base(name), ".gitmodules")
}

func (w *Workspace) compare(name string, l *listing) (c change, differs bool, err error) {
	c = change{name: name}
	if has(l.unlisted, name) {
		c.omitted = whyUnreadable
		return c, true, nil
	}
	path, was := filepath.Join(w.dir, name), w.baseline.find(name)
	var now stamp
	if c.deleted = !has(l.files, name); !c.deleted {
		now, err = stampOf(path)
	}
	c.size = now.size
	if was != nil {
		c.size += was.size
	}
	switch {
	case err != nil, now.isRegular() && unix.Access(path, unix.R_OK) != nil:
		c.omitted = whyUnreadable
	case !c.deleted && !now.isRegular() && !now.isLink():
		c.omitted = whySpecial
	case was != nil && was.at == notKept && was.size <= MaxPatchContent:
		c.omitted = whyUnreadable
	case was != nil && was.at != notKept && !c.deleted && (was.size == now.size || w.moved[name] != nil):
		if same, err := w.isAsItWas(name); same || err != nil {
			return c, false, err
		}
	}
	if isRefused(name, now) {
		c.omitted = whyName
	}
	return c, true, nil
}

func (w *Workspace) isAsItWas(name string) (bool, error) {
	before, err := w.baseline.read(name)
	if err != nil {
		return false, err
	}
	after, err := w.read(name)
	return before.mode == after.mode && bytes.Equal(before.content, after.content), err
}

// read returns a file or a link of the folder, with its paths as the source has them.
func (w *Workspace) read(name string) (blob, error) {
	path := filepath.Join(w.dir, name)
	is, err := stampOf(path)
	if err != nil {
		return blob{}, err
	}
	b, err := readAt(path, is)
	if undo := w.moved[name]; undo != nil {
		b.content = undo(b.content)
	}
	return b, err
}

func readAt(path string, is stamp) (blob, error) {
	if is.isLink() {
		target, err := os.Readlink(path)
		return blob{linkMode, []byte(target)}, err
	}
	content, err := readRegular(path, MaxPatchContent+1)
	return blob{gitMode(is), content}, err
}

// omitLargest lets as many changes as possible stay within the limit.
func omitLargest(changes []change) {
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.name, b.name))
	})
	var total int64
	for i, c := range changes {
		if c.omitted != "" {
			continue
		}
		if total += min(c.size, MaxPatchContent+1); total > MaxPatchContent {
			changes[i].omitted = whyTooLarge
		}
	}
}

// omitClashes leaves out a file that could be added only after a deletion that is left out.
func omitClashes(changes []change) {
	staying, holding := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.omitted != "" && c.deleted {
			staying[c.name] = true
			for _, folder := range realpath.Upward(c.name) {
				holding[folder] = true
			}
		}
	}
	for i, c := range changes {
		below := slices.ContainsFunc(realpath.Upward(c.name), func(folder string) bool { return staying[folder] })
		if c.omitted == "" && (below || holding[c.name]) {
			changes[i].omitted = whyInTheWay
		}
	}
}
