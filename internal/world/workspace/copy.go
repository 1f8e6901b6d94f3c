package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A copier copies a tree, which may be changing. Files keep their times, since
// builds go by them. It makes no hard link, through which the original could be written.
type copier struct {
	from, to string
	// intercept may deal with an entry in the copier's place.
	intercept func(name string, kind fs.FileMode) (handled bool, err error)
	// copied is told of each regular file.
	copied func(copiedFile) error

	mu         sync.Mutex
	links      []string
	unreadable []string
	vanished   bool
}

type copiedFile struct {
	name           string
	original, copy stamp
	start          []byte // all of a small file's content, until the call returns
}

func (c *copier) run(ctx context.Context) error {
	if err := os.MkdirAll(c.to, 0o700); err != nil {
		return err
	}
	visit := func(folder string, entries []fs.DirEntry) ([]string, error) {
		return c.copyFolder(ctx, folder, entries)
	}
	err := walker{c.from, visit, c.excuse}.walk(ctx)
	slices.Sort(c.links)
	slices.Sort(c.unreadable)
	return err
}

// copyFolder copies the entries of a folder, and returns the subfolders that it has made.
func (c *copier) copyFolder(ctx context.Context, folder string, entries []fs.DirEntry) (made []string, err error) {
	from, err := openFolder(filepath.Join(c.from, folder))
	if err != nil {
		return nil, c.excuse(folder, err)
	}
	defer from.close()
	to, err := openFolder(filepath.Join(c.to, folder) + "/.")
	if err != nil {
		return nil, err
	}
	defer to.close()
	for _, entry := range entries {
		name, handled := filepath.Join(folder, entry.Name()), false
		if err = ctx.Err(); err == nil && c.intercept != nil {
			handled, err = c.intercept(name, entry.Type())
		}
		// A pipe, a socket or a device belongs to whoever made it.
		switch {
		case handled || err != nil:
		case entry.Type().IsRegular():
			err = c.copyRegular(name, from, to)
		case entry.Type() == fs.ModeSymlink:
			err = c.copyLink(name)
		case entry.IsDir():
			var ok bool
			if ok, err = c.makeFolder(name); ok {
				made = append(made, name)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return made, nil
}

// excuse passes over what is gone since its folder was listed, and what can't be read.
func (c *copier) excuse(name string, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case realpath.IsAbsent(err), errors.Is(err, unix.EINVAL), errors.Is(err, unix.ELOOP), errors.Is(err, unix.ESTALE):
		c.vanished = true
	case errors.Is(err, fs.ErrPermission):
		c.unreadable = append(c.unreadable, name) // such as a container's volume
	default:
		return err
	}
	return nil
}

func (c *copier) makeFolder(name string) (made bool, err error) {
	from := filepath.Join(c.from, name)
	is, err := stampOf(from)
	if err == nil {
		err = unix.Access(from, unix.R_OK)
	}
	if err != nil {
		return false, c.excuse(name, err)
	}
	if err := os.Mkdir(filepath.Join(c.to, name), is.perm()|0o700); !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	return true, nil
}

func (c *copier) copyLink(name string) error {
	target, err := os.Readlink(filepath.Join(c.from, name))
	if err != nil {
		return c.excuse(name, err)
	}
	c.mu.Lock()
	c.links = append(c.links, name)
	c.mu.Unlock()
	return os.Symlink(target, filepath.Join(c.to, name))
}

func (c *copier) copyRegular(name string, fromFolder, toFolder handle) error {
	base := filepath.Base(name)
	from, is, err := fromFolder.openRegular(base)
	if err != nil {
		return c.excuse(name, err)
	}
	defer from.close()
	buffer := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	start, err := from.readInto(buffer[:min(is.size, smallFile)])
	if err != nil {
		return c.excuse(name, err)
	}
	to, err := toFolder.open(base, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, is.perm())
	if err != nil {
		return err
	}
	if is.size <= smallFile {
		err = to.write(start)
	} else {
		err = to.copyFrom(from)
	}
	// A network file system writes on closing, which would move the time.
	if err := errors.Join(err, to.close(), toFolder.setTime(base, is.modified)); err != nil || c.copied == nil {
		return err
	}
	now, err := toFolder.stampOf(base)
	if err != nil {
		return err
	}
	return c.copied(copiedFile{name, is, now, start})
}
