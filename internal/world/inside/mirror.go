package inside

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A Mirror is a folder of ours that has what one of a world's has. Our git works on
// that, so nothing that the agent plants can lead it astray.
type Mirror struct {
	world        *Client
	theirs, ours string
	pulled       listing
	// Unreadable are the files that the world's own user could not read, at the last pull.
	Unreadable []string
}

// A listing has a folder's entries, and those of the folders in it, by relative path.
type listing map[string]map[string]Entry

// Mirror copies nothing yet.
func (c *Client) Mirror(theirs, ours string) *Mirror {
	return &Mirror{world: c, theirs: theirs, ours: ours, pulled: listing{}}
}

// Pull brings our folder up to date.
func (m *Mirror) Pull(ctx context.Context) error {
	t := transfer{from: m.world, to: local{}, source: m.theirs, target: m.ours, known: m.pulled}
	err := t.folder(ctx, ".")
	m.Unreadable = t.unreadable
	return err
}

// Edit has work change our folder, and makes the same changes in the world's.
func (m *Mirror) Edit(ctx context.Context, work func() error) error {
	t := transfer{from: local{}, source: m.ours, target: m.theirs, known: listing{}}
	if err := cmp.Or(t.folder(ctx, "."), work()); err != nil {
		return err
	}
	t.to = m.world
	return t.folder(ctx, ".")
}

// A transfer copies what differs from the known entries. With no target side it only takes note of them.
type transfer struct {
	from, to       side
	source, target string
	known          listing
	unreadable     []string
}

// isWanted leaves out all of a repository but what says which files it tracks.
func isWanted(name string) bool {
	_, within, inRepository := strings.Cut("/"+name, "/.git/")
	return !inRepository || slices.Contains([]string{"HEAD", "index", "info", "info/exclude"}, within)
}

func (t *transfer) folder(ctx context.Context, dir string) error {
	entries, err := t.from.list(filepath.Join(t.source, dir))
	if err = cmp.Or(ctx.Err(), t.unlessUnreadable(dir, err)); err != nil || slices.Contains(t.unreadable, dir) {
		return err
	}
	before, now := t.known[dir], map[string]Entry{}
	t.known[dir] = now
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Base)
		if !filepath.IsLocal(entry.Base) || filepath.Base(name) != entry.Base || !isWanted(name) || entry.Kind&fs.ModeIrregular != 0 {
			continue
		}
		now[entry.Base] = entry
		if err := t.entry(ctx, name, before[entry.Base], entry); err != nil {
			return err
		}
	}
	for base := range before {
		if _, stays := now[base]; !stays && t.to != nil {
			if err := t.to.remove(filepath.Join(t.target, dir, base)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *transfer) entry(ctx context.Context, name string, before, now Entry) error {
	if t.to != nil && before != now {
		if err := t.copy(name, now); err != nil {
			return err
		}
	}
	if !now.IsDir() {
		return nil
	}
	if !before.IsDir() {
		delete(t.known, name) // it is another folder than any that was there
	}
	return t.folder(ctx, name)
}

func (t *transfer) copy(name string, entry Entry) error {
	var content *os.File
	if entry.Kind.IsRegular() {
		var err error
		if content, err = t.from.open(filepath.Join(t.source, name)); err != nil {
			return t.unlessUnreadable(name, err)
		}
		defer content.Close()
		// A process that still runs may have put a device in its place.
		if info, err := content.Stat(); err != nil || !info.Mode().IsRegular() {
			return err
		}
	}
	return t.to.put(filepath.Join(t.target, name), entry, content)
}

func (t *transfer) unlessUnreadable(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		t.unreadable = append(t.unreadable, name)
	case !realpath.IsAbsent(err):
		return err
	}
	return nil
}
