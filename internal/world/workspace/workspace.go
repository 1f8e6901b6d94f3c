// Package workspace gives the agent a copy of a folder, and turns what it did
// there into a patch. The original is only ever read.
//
// [Create] copies the folder, takes a baseline of it, and makes the paths that
// led into the original lead into the copy. [Workspace.Patch] finds what differs
// from the baseline, and has a git of our own write that as the operator's git
// will want it. No git of ours reads a setting that the agent could have written.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A Workspace is a working folder, and the baseline that it started from.
// Its names are relative to the folder.
type Workspace struct {
	// Unreadable are the files and folders of the source that were left out.
	Unreadable []string
	// BrokenLinks led out of the source, and lead nowhere from the copy.
	BrokenLinks []string
	// OutwardLinks still lead to the operator's files outside the copy.
	OutwardLinks []string
	// Tied are the files that still hold the source's path. One outside the folder has an absolute name.
	Tied []string

	// Omitted are the changes that the last patch does not carry.
	Omitted []Omission
	// Unconverted are the files of the last patch on which the operator's filter or encoding failed.
	Unconverted []string

	dir    string
	seenAt string
	source string // empty for a folder that started with nothing but seeds
	seeds  map[string]string

	around   surroundings
	operator operator
	ledger   *ledger
	store    *store
	baseline *baseline
	wanted   []string // files to record, whatever rule ignores them

	move move
	// moved has the files and links whose paths were moved, each with the way back.
	moved map[string]func(content []byte) []byte
}

// Options says where a workspace comes from and where it goes.
type Options struct {
	Source  string            // the folder to copy, resolved; or empty
	Seeds   map[string]string // files for a workspace with no source
	Skip    []string          // folders within Source that are not copied
	Dir     string            // where the agent works, resolved
	SeenAt  string            // the path at which the agent sees Dir, if that differs
	Private string            // for our own bookkeeping, outside Dir
	Environ []string          // the operator's, for their git; nil is this process's
}

func newWorkspace(dir, source, private string) *Workspace {
	return &Workspace{
		dir: dir, source: source, baseline: &baseline{}, moved: map[string]func([]byte) []byte{},
		ledger: &ledger{dir: filepath.Join(private, "ledger"), format: sha1Format},
	}
}

// Create makes the working folder.
func Create(ctx context.Context, o Options) (*Workspace, error) {
	w := newWorkspace(o.Dir, o.Source, o.Private)
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	if o.Source == "" {
		w.seeds = o.Seeds
		return w, w.plantSeeds()
	}
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git is needed to record a workspace's changes; install it, or work in place with --cwd")
	}
	if err := w.surveySource(ctx, o.Environ); err != nil {
		return nil, err
	}
	if err := w.openStore(); err != nil {
		return nil, err
	}
	w.seenAt = cmp.Or(o.SeenAt, o.Dir)
	w.move = newMove(o.Source, w.seenAt)
	tree, err := w.copyWorkTree(ctx, append([]string{o.Dir, o.Private}, o.Skip...))
	if err != nil {
		return nil, err
	}
	w.Unreadable = slices.Sorted(slices.Values(tree.unreadable))
	if err := w.takeBaselineOf(ctx, tree.listing, tree.kept); err != nil {
		return nil, err
	}
	if err := w.relocate(tree); err != nil {
		return nil, err
	}
	return w, w.readyRepositories(ctx, tree)
}

// Track takes a folder that has its files already, and changes nothing in it.
// Of its repository, it reads only the index and the rules in its info folder.
func Track(ctx context.Context, dir, private string) (*Workspace, error) {
	w := newWorkspace(dir, dir, private)
	if gitDir := filepath.Join(dir, ".git"); realpath.Exists(gitDir) {
		w.ledger.ignores = readRules(filepath.Join(gitDir, "info/exclude"))
		w.around = surroundings{gitDir: gitDir, infoAttributes: readRules(filepath.Join(gitDir, "info/attributes"))}
	}
	if err := w.openStore(); err != nil {
		return nil, err
	}
	return w, w.takeBaseline(ctx, nil)
}

// Rebase makes the folder, as it is now, the first side of the patch.
func (w *Workspace) Rebase(ctx context.Context) error {
	if w.source == "" {
		w.source, w.seeds = w.dir, nil
		if err := w.openStore(); err != nil {
			return err
		}
		return w.takeBaseline(ctx, nil)
	}
	known := slices.DeleteFunc(w.baseline.entries, func(e entry) bool {
		now, err := stampOf(filepath.Join(w.dir, e.name))
		return err != nil || !w.baseline.untouched(&e, now) || w.moved[e.name] != nil
	})
	// These are kept with the paths that the source has.
	for name := range w.moved {
		if file, _ := w.readIfThere(name); file.mode != "" { // takeBaseline meets what can't be read
			e := entry{name: name, size: int64(len(file.content))}
			e.stamp, _ = stampOf(filepath.Join(w.dir, name))
			var err error
			if e.at, err = w.store.add(file.content); err != nil {
				return err
			}
			known = append(known, e)
		}
	}
	return w.takeBaseline(ctx, known)
}

// Prefix begins each name in the patch.
func (w *Workspace) Prefix() string { return w.around.prefix }

// surveySource reads what the operator's git knows of the source, while the agent can't have changed it.
func (w *Workspace) surveySource(ctx context.Context, environ []string) (err error) {
	if w.operator, err = readOperator(ctx, w.source, environ); err != nil {
		return err
	}
	w.around = surroundingsOf(w.source)
	w.ledger.ignores = rulesBelow(w.operator.ignores, w.around.prefix) + w.around.ignores
	if w.around.commonDir != "" {
		w.ledger.format = hashOfRepository(w.around.commonDir)
	}
	if w.around.prefix == "" {
		return nil
	}
	for _, path := range w.ledger.trackedBy(ctx, w.around.gitDir) {
		if below, ok := strings.CutPrefix(path, w.around.prefix); ok {
			w.wanted = append(w.wanted, below)
		}
	}
	return nil
}
