// Package workspace gives the agent a copy of a folder, and turns what it did
// there into a patch. The original is only ever read.
package workspace

import (
	"bytes"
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
	dir    string
	source string // empty for a folder that started with nothing but seeds
	seeds  map[string]string
	prefix string // the source's path within the repository around it
	ledger *ledger
}

// Options says where a workspace comes from and where it goes.
type Options struct {
	Source  string            // the folder to copy, resolved; or empty
	Seeds   map[string]string // files for a workspace with no source
	Skip    []string          // folders within Source that are not copied
	Dir     string            // where the agent works
	Private string            // for our own bookkeeping, outside Dir
}

// Create makes the working folder.
func Create(ctx context.Context, o Options) (*Workspace, error) {
	w := &Workspace{dir: o.Dir, source: o.Source, seeds: o.Seeds, ledger: newLedger(o.Private, o.Dir)}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	if o.Source == "" {
		return w, w.plantSeeds()
	}
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git is needed to record a workspace's changes; install it, or work in place with --cwd")
	}
	if err := copyWorkTree(ctx, o.Source, o.Dir, append(o.Skip, o.Dir, o.Private)); err != nil {
		return nil, err
	}
	_, noRepository := os.Lstat(filepath.Join(o.Dir, ".git"))
	var ignores string
	if noRepository != nil {
		w.prefix, ignores = surroundings(o.Source)
	} else if exclude, err := os.ReadFile(filepath.Join(o.Dir, ".git/info/exclude")); err == nil {
		ignores = string(exclude)
	}
	if err := w.ledger.open(ctx, ignores); err != nil {
		return nil, err
	}
	if err := w.ledger.recordFirst(ctx); err != nil {
		return nil, err
	}
	if noRepository != nil {
		return w, w.ledger.foundRepository(ctx, ignores)
	}
	return w, nil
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
		if !seeded || !entry.Type().IsRegular() {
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
	apply := func(args ...string) error {
		strip := fmt.Sprintf("-p%d", 1+strings.Count(w.prefix, "/"))
		return w.ledger.git.stream(ctx, bytes.NewReader(patch), io.Discard, append([]string{"apply", "--whitespace=nowarn", strip}, args...)...)
	}
	err := apply()
	if err != nil && apply("--reverse", "--check") == nil {
		return nil
	}
	return err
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
	return w.ledger.diff(ctx, w.source, w.prefix, out)
}

// surroundings finds the repository that a folder is part of. It returns the
// folder's path in it, by which `git apply` goes, and the ignore rules that
// reach down from above.
func surroundings(source string) (prefix, ignores string) {
	for dir := source; dir != "/"; {
		prefix, dir = filepath.Base(dir)+"/"+prefix, filepath.Dir(dir)
		if rules, err := os.ReadFile(filepath.Join(dir, ".gitignore")); err == nil {
			ignores = rulesBelow(string(rules), prefix) + ignores
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return prefix, ignores
		}
	}
	return "", ""
}

// rulesBelow rewrites ignore rules for the subfolder at prefix.
func rulesBelow(rules, prefix string) string {
	var kept strings.Builder
	for line := range strings.Lines(rules) {
		rule, negated := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "!")
		if strings.Contains(strings.TrimSuffix(rule, "/"), "/") {
			var reaches bool
			if rule, reaches = descend(strings.TrimPrefix(rule, "/"), prefix); !reaches {
				continue
			}
		}
		if negated {
			kept.WriteString("!")
		}
		kept.WriteString(rule + "\n")
	}
	return kept.String()
}

func descend(rule, prefix string) (string, bool) {
	for folder := range strings.SplitSeq(strings.TrimSuffix(prefix, "/"), "/") {
		first, rest, _ := strings.Cut(rule, "/")
		if first == "**" {
			return rule, true
		}
		if match, _ := filepath.Match(first, folder); !match || rest == "" {
			return "", false
		}
		rule = rest
	}
	return "/" + rule, true
}
