package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// workers is above the number of cores, since some always wait for the disk.
func workers() int { return min(2*runtime.GOMAXPROCS(0), 16) }

// A walker goes through several folders of a tree at once, and follows no link.
// Names are relative to the root.
type walker struct {
	root string
	// visit gets a folder's entries, and returns the folders to enter.
	visit func(folder string, entries []fs.DirEntry) ([]string, error)
	// unlisted is told of a folder below the root that could not be listed.
	unlisted func(name string, err error) error
}

func (w walker) walk(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	group.Go(func() error { return w.enter(ctx, group, "") })
	return group.Wait()
}

func (w walker) enter(ctx context.Context, group *errgroup.Group, folder string) error {
	entries, err := readFolder(path.Join(w.root, folder))
	if err != nil && folder != "" {
		return w.unlisted(folder, err)
	} else if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	subfolders, err := w.visit(folder, entries)
	for _, name := range subfolders {
		descend := func() error { return w.enter(ctx, group, name) }
		if err == nil && !group.TryGo(descend) {
			err = descend()
		}
	}
	return err
}

func readFolder(dir string) ([]fs.DirEntry, error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(0)
}

// inBatches hands parts of items to several workers.
func inBatches[T any](ctx context.Context, items []T, work func([]T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	for batch := range slices.Chunk(items, 256) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(batch)
		})
	}
	return group.Wait()
}
