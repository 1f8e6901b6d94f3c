package workspace

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A workTree is what the copying of a source found out. Its names are relative to the source.
type workTree struct {
	mu           sync.Mutex
	originals    map[string]stamp // of the source's files, as they were read
	repositories []string         // the folders that have a .git; "." is the top
	links        []string
	mentions     []string // files that may hold the source's path
	unreadable   []string
	kept         []entry // what is in the store already
}

// copyWorkTree copies every file, the ignored ones too since builds need them.
// Each repository in it gets a git directory that points nowhere else.
func (w *Workspace) copyWorkTree(ctx context.Context, skip []string) (*workTree, error) {
	tree := &workTree{originals: map[string]stamp{}}
	c := copier{from: w.source, to: w.dir}
	c.intercept = func(name string, kind fs.FileMode) (bool, error) {
		if filepath.Base(name) == ".git" {
			return true, w.copyGitDir(ctx, name, tree)
		}
		return kind.IsDir() && slices.Contains(skip, filepath.Join(w.source, name)), nil
	}
	belongs := w.guessBaseline(ctx)
	c.copied = func(file copiedFile) (err error) {
		mentions := w.move.mayBeIn(file.start, file.original.size)
		// Keeping it now spares reading it again.
		kept := entry{name: file.name, stamp: file.copy, size: int64(len(file.start))}
		keeps := kept.size == file.copy.size && belongs(file.name)
		if keeps {
			kept.at, err = w.store.add(file.start)
		}
		tree.mu.Lock()
		defer tree.mu.Unlock()
		tree.originals[file.name] = file.original
		if mentions {
			tree.mentions = append(tree.mentions, file.name)
		}
		if keeps {
			tree.kept = append(tree.kept, kept)
		}
		return err
	}
	err := c.run(ctx)
	tree.add("", &c)
	return tree, err
}

// guessBaseline tells cheaply whether a file is likely to be in the baseline. A wrong guess costs only time.
func (w *Workspace) guessBaseline(ctx context.Context) func(name string) bool {
	if w.around.gitDir == "" {
		ignoresNothing := !realpath.Exists(filepath.Join(w.source, ".gitignore"))
		return func(string) bool { return ignoresNothing }
	}
	tracked := w.ledger.trackedBy(ctx, w.around.gitDir)
	return func(name string) bool { return has(tracked, w.around.prefix+name) }
}

// add takes over the findings of a copier that has filled a folder of the tree.
func (t *workTree) add(folder string, c *copier) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range c.links {
		t.links = append(t.links, filepath.Join(folder, name))
	}
	for _, name := range c.unreadable {
		t.unreadable = append(t.unreadable, filepath.Join(folder, name))
	}
}
