package workspace

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A workTree is what the copying of a source found out. Its names are relative to the source.
type workTree struct {
	mu           sync.Mutex
	files        map[string]*copyOfFile
	repositories []string // the folders that have a .git; "." is the top
	links        []string
	mentions     []string // files that may hold the source's path
	unreadable   []string
	listing      *listing // of the copy
}

type copyOfFile struct {
	original stamp // as it was read
	entry    entry // at is notKept unless it is in the store already
}

func (t *workTree) kept(name string) (entry, bool) {
	if file := t.files[name]; file != nil && file.entry.at != notKept {
		return file.entry, true
	}
	return entry{}, false
}

// copyWorkTree copies every file, the ignored ones too since builds need them.
// Each repository in it gets a git directory that points nowhere else.
func (w *Workspace) copyWorkTree(ctx context.Context, skip []string) (*workTree, error) {
	belongs, expected := w.guessBaseline()
	tree := &workTree{files: make(map[string]*copyOfFile, expected)}
	c := copier{from: w.source, to: w.dir}
	var gitDirs errgroup.Group // beside the files, which would else wait for a large pack
	gitDirs.SetLimit(workers())
	c.intercept = func(name string, kind fs.FileMode) (bool, error) {
		if filepath.Base(name) == ".git" {
			gitDirs.Go(func() error { return w.copyGitDir(ctx, name, tree) })
			return true, nil
		}
		return kind.IsDir() && slices.Contains(skip, filepath.Join(w.source, name)), nil
	}
	c.copied = func(file copiedFile) (err error) {
		mentions := w.move.mayBeIn(file.start, file.original.size)
		// Keeping it now spares reading it again.
		kept := entry{name: file.name, stamp: file.copy, at: notKept, size: int64(len(file.start))}
		if kept.size == file.copy.size && belongs(file.name) {
			kept.at, err = w.store.add(file.start)
		}
		tree.mu.Lock()
		defer tree.mu.Unlock()
		tree.files[file.name] = &copyOfFile{file.original, kept}
		if mentions {
			tree.mentions = append(tree.mentions, file.name)
		}
		return err
	}
	err := c.run(ctx)
	err = cmp.Or(err, gitDirs.Wait())
	tree.add("", &c)
	tree.listing = &listing{files: slices.AppendSeq(slices.Clone(c.links), maps.Keys(tree.files)), repositories: tree.repositories}
	slices.Sort(tree.listing.files)
	return tree, err
}

// guessBaseline tells cheaply whether a file is likely to be in the baseline. A wrong guess costs only time.
func (w *Workspace) guessBaseline() (belongs func(name string) bool, count int) {
	if w.around.gitDir == "" {
		ignoresNothing := !realpath.Exists(filepath.Join(w.source, ".gitignore"))
		return func(string) bool { return ignoresNothing }, 0
	}
	tracked := map[string]bool{}
	index, _ := readRegular(filepath.Join(w.around.gitDir, "index"), math.MaxInt32) // without one, nothing is
	gitdir.ReadIndex(index, w.ledger.format.hash().Size(), func(e gitdir.IndexEntry) bool {
		if name, isBelow := bytes.CutPrefix(e.Name, []byte(w.around.prefix)); isBelow {
			tracked[string(name)] = true
		}
		return true
	})
	return func(name string) bool { return tracked[name] }, len(tracked)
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
