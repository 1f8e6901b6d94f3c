package workspace

import (
	"cmp"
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
	// copied is told of each regular file, with the start of its content.
	copied func(name string, original stamp, start []byte)

	mu         sync.Mutex
	links      []string
	unreadable []string
	vanished   bool
}

func (c *copier) run(ctx context.Context) error {
	if err := os.MkdirAll(c.to, 0o700); err != nil {
		return err
	}
	err := walker{c.from, c.visit, c.excuse}.walk(ctx)
	slices.Sort(c.links)
	slices.Sort(c.unreadable)
	return err
}

func (c *copier) visit(name string, kind fs.FileMode) error {
	if c.intercept != nil {
		if handled, err := c.intercept(name, kind); err != nil {
			return err
		} else if handled {
			return fs.SkipDir
		}
	}
	switch kind {
	case 0:
		return c.copyRegular(name)
	case fs.ModeDir:
		return c.makeFolder(name)
	case fs.ModeSymlink:
		return c.copyLink(name)
	}
	return nil // a pipe, a socket or a device belongs to whoever made it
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

func (c *copier) makeFolder(name string) error {
	from := filepath.Join(c.from, name)
	is, err := stampOf(from)
	if err == nil {
		err = call("access", from, func() error { return unix.Access(from, unix.R_OK) })
	}
	if err != nil {
		return cmp.Or(c.excuse(name, err), fs.SkipDir)
	}
	if err := os.Mkdir(filepath.Join(c.to, name), is.perm()|0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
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

func (c *copier) copyRegular(name string) error {
	from, is, err := openRegular(filepath.Join(c.from, name))
	if err != nil {
		return c.excuse(name, err)
	}
	defer from.Close()
	buffer := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	start, err := readInto(buffer[:min(is.size, smallFile)], from)
	if err != nil {
		return c.excuse(name, err)
	}
	to, err := openFile(filepath.Join(c.to, name), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, is.perm())
	if err != nil {
		return err
	}
	if is.size <= smallFile {
		_, err = to.Write(start)
	} else {
		err = copyData(to, from)
	}
	if err := errors.Join(err, to.Close()); err != nil {
		return err
	}
	if c.copied != nil {
		c.copied(name, is, start)
	}
	return setTime(to.Name(), is.modified)
}
