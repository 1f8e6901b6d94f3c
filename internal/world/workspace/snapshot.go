package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// snapshot records the folder as a tree. It adds no ignored file that source
// has, which would keep the patch from applying there.
func (l *ledger) snapshot(ctx context.Context, source string) (string, error) {
	if err := l.enterNestedRepositories(ctx); err != nil {
		return "", err
	}
	if _, err := l.git.run(ctx, "", "add", "--all"); err != nil {
		return "", err
	}
	added, err := l.git.list(ctx, "--cached")
	if err != nil {
		return "", err
	}
	clashes := func(path string) bool { return l.wasIgnored(path) && isFile(filepath.Join(source, path)) }
	missed := slices.DeleteFunc(l.tracked(ctx), func(path string) bool {
		_, isAdded := slices.BinarySearch(added, path)
		file := filepath.Join(l.git.dir, path)
		return isAdded || !isFile(file) || !direct(file) || clashes(path)
	})
	if err := l.git.updateIndex(ctx, missed, "--add", "--replace", "--stdin"); err != nil {
		return "", err
	}
	// A negation that the agent wrote in a .gitignore outranks our own rules.
	unignored := slices.DeleteFunc(added, func(path string) bool { return !clashes(path) })
	if err := l.git.updateIndex(ctx, unignored, "--force-remove", "--stdin"); err != nil {
		return "", err
	}
	return l.git.run(ctx, "", "write-tree")
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeSymlink != 0)
}

func (l *ledger) wasIgnored(path string) bool {
	return path != "." && path != "/" && (l.ignored[path] || l.wasIgnored(filepath.Dir(path)))
}

// tracked lists the files that belong in a tree even if a rule ignores them.
func (l *ledger) tracked(ctx context.Context) []string {
	paths := slices.Clone(l.wanted)
	for _, dir := range append([]string{""}, l.nested...) {
		for _, path := range l.trackedBy(ctx, filepath.Join(l.git.dir, dir, ".git")) {
			paths = append(paths, dir+path)
		}
	}
	return paths
}

// trackedBy reads a repository's index, and none of its configuration.
func (l *ledger) trackedBy(ctx context.Context, gitDir string) []string {
	// An index that is absent or that we can't read tracks nothing, and opening a
	// pipe in its place would never return.
	index := filepath.Join(gitDir, "index")
	if info, err := os.Stat(index); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	paths, _ := l.git.with("GIT_INDEX_FILE="+index).list(ctx, "--cached")
	return paths
}

// enterNestedRepositories makes git see the files of a repository within the
// folder, instead of a link to its commit. Git enters any folder that its index
// has an entry in, and `add --all` then drops the entry as deleted.
func (l *ledger) enterNestedRepositories(ctx context.Context) error {
	for entered := map[string]bool{}; ; {
		untracked, err := l.git.list(ctx, "--others")
		if err != nil {
			return err
		}
		var entries []string
		for _, path := range untracked {
			if strings.HasSuffix(path, "/") && !entered[path] {
				entered[path], l.nested = true, append(l.nested, path)
				entries = append(entries, "100644 "+l.empty("blob")+"\t"+path+".metaharness-absent")
			}
		}
		if len(entries) == 0 {
			return nil
		}
		if err := l.git.updateIndex(ctx, entries, "--add", "--replace", "--index-info"); err != nil {
			return err
		}
	}
}
