// Package workspace gives the agent a copy of a folder, and turns what it did
// there into a patch. The original is only ever read.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Workspace is a working folder, and the tree that it started from.
type Workspace struct {
	// Unreadable are the files and folders of the source that were left out.
	Unreadable []string

	dir    string
	seenAt string
	source string // empty for a folder that started with nothing but seeds
	seeds  map[string]string
	prefix string // the source's path within the repository around it
	inward []link
	ledger *ledger
}

// Options says where a workspace comes from and where it goes.
type Options struct {
	Source  string            // the folder to copy, resolved; or empty
	Seeds   map[string]string // files for a workspace with no source
	Skip    []string          // folders within Source that are not copied
	Dir     string            // where the agent works, resolved
	SeenAt  string            // the path at which the agent sees Dir, if that differs
	Private string            // for our own bookkeeping, outside Dir
}

// Create makes the working folder.
func Create(ctx context.Context, o Options) (*Workspace, error) {
	w := &Workspace{dir: o.Dir, seenAt: cmp.Or(o.SeenAt, o.Dir), source: o.Source, seeds: o.Seeds, ledger: newLedger(o.Private, o.Dir)}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	if o.Source == "" {
		return w, w.plantSeeds()
	}
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git is needed to record a workspace's changes; install it, or work in place with --cwd")
	}
	if err := w.copyWorkTree(ctx, append([]string{o.Dir, o.Private}, o.Skip...)); err != nil {
		return nil, err
	}
	return w, w.withLinksAsGiven(func() error { return w.recordFirst(ctx) })
}

// Track takes a folder that has its files already, and changes nothing in it.
// Of its repository, it reads only the index and the ignore rules.
func Track(ctx context.Context, dir, private string) (*Workspace, error) {
	w := &Workspace{dir: dir, seenAt: dir, source: dir, ledger: newLedger(private, dir)}
	if err := w.ledger.open(ctx, rulesBelow(filepath.Join(dir, ".git/info/exclude"), "")); err != nil {
		return nil, err
	}
	return w, w.ledger.recordFirst(ctx)
}

func (w *Workspace) recordFirst(ctx context.Context) error {
	around := surroundingsOf(w.source)
	if w.prefix = around.prefix; around.sha256 {
		w.ledger.format = "sha256"
	}
	if err := w.ledger.open(ctx, around.ignores); err != nil {
		return err
	}
	if around.prefix != "" {
		for _, path := range w.ledger.trackedBy(ctx, around.gitDir) {
			if below, ok := strings.CutPrefix(path, around.prefix); ok {
				w.ledger.wanted = append(w.ledger.wanted, below)
			}
		}
	}
	if err := w.ledger.recordFirst(ctx); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(w.dir, ".git")); err == nil {
		return nil
	}
	return w.ledger.foundRepository(ctx, around.ignores)
}

func (w *Workspace) plantSeeds() error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range w.seeds {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// untouched spares a run that changed nothing the need for git.
func (w *Workspace) untouched() bool {
	files := 0
	err := filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		seed, seeded := w.seeds[strings.TrimPrefix(path, w.dir+"/")]
		if info, err := entry.Info(); err != nil || !seeded || !info.Mode().IsRegular() || info.Mode()&0o100 != 0 {
			return fs.ErrExist
		}
		if content, err := os.ReadFile(path); err != nil || string(content) != seed {
			return fs.ErrExist
		}
		return nil
	})
	return err == nil && files == len(w.seeds)
}

// Apply brings in the patch of an earlier run, unless the source has it already.
func (w *Workspace) Apply(ctx context.Context, patch []byte) error {
	if len(patch) == 0 {
		return nil
	}
	if err := w.ledger.open(ctx, ""); err != nil {
		return err
	}
	apply := func(args ...string) (string, error) {
		strip := fmt.Sprintf("-p%d", 1+strings.Count(w.prefix, "/"))
		return w.ledger.git.run(ctx, string(patch), append([]string{"apply", "--whitespace=nowarn", strip}, args...)...)
	}
	return w.withLinksAsGiven(func() error {
		counts, err := apply("--apply", "--numstat", "-z")
		if err != nil {
			if _, notThere := apply("--reverse", "--check"); notThere == nil {
				return nil
			}
			return err
		}
		// What that run tracked despite an ignore rule belongs in this one's patch too.
		for _, record := range records(counts) {
			if fields := strings.SplitN(record, "\t", 3); len(fields) == 3 {
				w.ledger.wanted = append(w.ledger.wanted, fields[2])
			}
		}
		return nil
	})
}

// Patch writes the final tree against the first, for `git apply` in the source.
// With no source, the first tree is an empty one.
func (w *Workspace) Patch(ctx context.Context, out io.Writer) error {
	if w.source == "" && w.untouched() {
		return nil
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil { // the agent may have removed it
		return err
	}
	if err := w.ledger.open(ctx, ""); err != nil {
		return err
	}
	return w.withLinksAsGiven(func() error { return w.ledger.diff(ctx, w.source, w.prefix, out) })
}
