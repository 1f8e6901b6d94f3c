package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// maxRules is the size from which git itself passes over a file of rules.
const maxRules = 100 << 20

// A listing is what the working folder holds outside its git directories, in order of names.
type listing struct {
	files        []string // all that is no folder
	unlisted     []string // the folders that can't be read
	repositories []string
}

func list(ctx context.Context, dir string) (*listing, error) {
	var l listing
	var mu sync.Mutex
	visit := func(folder string, entries []fs.DirEntry) (subfolders []string, _ error) {
		mu.Lock()
		defer mu.Unlock()
		for _, entry := range entries {
			switch name := filepath.Join(folder, entry.Name()); {
			case entry.Name() == ".git":
				l.repositories = append(l.repositories, folder)
			case entry.IsDir():
				subfolders = append(subfolders, name)
			default:
				l.files = append(l.files, name)
			}
		}
		return subfolders, nil
	}
	unlisted := func(name string, err error) error {
		mu.Lock()
		defer mu.Unlock()
		if !realpath.IsAbsent(err) {
			l.unlisted = append(l.unlisted, name)
		}
		return nil
	}
	err := walker{dir, visit, unlisted}.walk(ctx)
	slices.Sort(l.files)
	slices.Sort(l.unlisted)
	return &l, err
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// ignoredAmong returns those of names that a rule ignores and no repository tracks, in their order.
func (w *Workspace) ignoredAmong(ctx context.Context, l *listing, names []string) ([]string, error) {
	ignored, err := w.matchIgnoreRules(ctx, l, names)
	if err != nil || len(ignored) == 0 {
		return nil, err
	}
	tracked := slices.Clone(w.wanted)
	for _, folder := range l.repositories {
		for _, name := range w.ledger.trackedBy(ctx, filepath.Join(w.dir, folder, ".git")) {
			tracked = append(tracked, filepath.Join(folder, name))
		}
	}
	slices.Sort(tracked)
	return slices.DeleteFunc(ignored, func(name string) bool { return has(tracked, name) }), nil
}

// matchIgnoreRules asks git in a folder that has only the .gitignore files. In
// the agent's, a pipe of that name would hold it for ever.
func (w *Workspace) matchIgnoreRules(ctx context.Context, l *listing, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rules := filepath.Join(w.ledger.dir, "rules")
	if err := os.MkdirAll(rules, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(rules)
	anyRule := false
	for line := range strings.Lines(w.ledger.ignores) {
		anyRule = anyRule || strings.TrimSpace(line) != "" && line[0] != '#'
	}
	for _, name := range l.files {
		if filepath.Base(name) != ".gitignore" {
			continue
		}
		if content, err := readRegular(filepath.Join(w.dir, name), maxRules); err == nil {
			anyRule = true
			if err := writeFile(filepath.Join(rules, name), content, 0o600); err != nil {
				return nil, err
			}
		}
	}
	if !anyRule {
		return nil, nil
	}
	if err := w.ledger.open(ctx); err != nil {
		return nil, err
	}
	const noneIgnored = 1
	g := w.ledger.over(rules).with("GIT_FLUSH=0")
	out, err := g.run(ctx, pathList(names), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !exitedWith(err, noneIgnored) {
		return nil, err
	}
	ignored := records(out)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, nil
}

// trackedBy reads a repository's index, and none of its configuration. One that
// is absent, or that we can't read, tracks nothing.
func (l *ledger) trackedBy(ctx context.Context, gitDir string) []string {
	index := filepath.Join(gitDir, "index")
	if !realpath.IsFile(index) || l.open(ctx) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // it may name a shared index that is a pipe
	defer cancel()
	out, _ := l.git().with("GIT_INDEX_FILE="+index).run(ctx, "", "ls-files", "-z", "--cached")
	return records(out)
}
