package inside

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Upload lays a folder of ours over one of the world's. A file that ends in .sh can be run there.
func (c *Client) Upload(ctx context.Context, ours, theirs string) error {
	t := transfer{from: scripts{}, to: c, source: ours, target: theirs, known: listing{}}
	if err := cmp.Or(c.MakeFolder(theirs, 0o755), t.folder(ctx, ".")); err != nil || t.unreadable == nil {
		return err
	}
	return &fs.PathError{Op: "reading", Path: filepath.Join(ours, t.unreadable[0]), Err: fs.ErrPermission}
}

// scripts are local files, which may have lost their modes in an archive.
type scripts struct{ local }

func (s scripts) list(dir string) ([]Entry, error) {
	entries, err := s.local.list(dir)
	for i, entry := range entries {
		if filepath.Ext(entry.Base) == ".sh" {
			entries[i].Kind |= 0o555
		}
	}
	return entries, err
}

// CopyTo gives another world a file or a folder, at the same path, and returns the links
// among what it copied. One that is not there is no error.
func (c *Client) CopyTo(ctx context.Context, other *Client, path string, skips func(name string) bool) (links []string, err error) {
	t := transfer{from: c, to: other, source: path, target: path, known: listing{}, skips: skips}
	entry, err := c.entry(askLstat, path)
	if err != nil || entry.Kind&fs.ModeIrregular != 0 {
		return nil, t.unlessUnreadable(".", err)
	}
	if _, err := other.entry(askStat, filepath.Dir(path)); err != nil {
		if err := other.MakeFolder(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
	}
	err = t.entry(ctx, ".", Entry{}, entry)
	if entry.Link != "" {
		links = append(links, path)
	}
	for dir, entries := range t.known {
		for base, entry := range entries {
			if entry.Link != "" {
				links = append(links, filepath.Join(path, dir, base))
			}
		}
	}
	slices.Sort(links)
	return links, err
}

// A listing has a folder's entries, and those of the folders in it, by relative path.
type listing map[string]map[string]Entry

// A transfer copies what differs from the known entries. With no target side it only takes note of them.
type transfer struct {
	from, to       side
	source, target string
	known          listing
	skips          func(name string) bool // may be nil
	unreadable     []string

	// marksSpecial says whether a pipe stands in for a pipe, socket or device. Without it, all are left out.
	marksSpecial func(name string) bool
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
		if !filepath.IsLocal(entry.Base) || filepath.Base(name) != entry.Base || t.skips != nil && t.skips(name) {
			continue
		}
		if entry.Kind&fs.ModeIrregular != 0 {
			if t.marksSpecial == nil || !t.marksSpecial(name) {
				continue
			}
			entry = Entry{Base: entry.Base, Kind: fs.ModeIrregular} // its use is no change
		}
		now[entry.Base] = entry
		if err := t.entry(ctx, name, before[entry.Base], entry); err != nil {
			return err
		}
	}
	for base := range before {
		if _, stays := now[base]; !stays && t.to != nil {
			if err := t.to.Remove(filepath.Join(t.target, dir, base)); err != nil {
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
	case err == nil:
	case errors.Is(err, fs.ErrPermission):
		t.unreadable = append(t.unreadable, name)
	case !realpath.IsAbsent(err):
		return err
	}
	return nil
}
