package workspace

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
)

// A workTree is what the copying of a source found out. Its names are relative to the source.
type workTree struct {
	mu           sync.Mutex
	originals    map[string]stamp // of the source's files, as they were read
	repositories []string         // the folders that have a .git; "." is the top
	links        []string
	mentions     []string // files that may hold the source's path
	unreadable   []string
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
	c.copied = func(name string, original stamp, start []byte) {
		mentions := w.move.mayBeIn(start, original.size)
		tree.mu.Lock()
		defer tree.mu.Unlock()
		tree.originals[name] = original
		if mentions {
			tree.mentions = append(tree.mentions, name)
		}
	}
	err := c.run(ctx)
	tree.add("", &c)
	return tree, err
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
