package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These two objects exist in every SHA-1 repository.
const (
	emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
)

// A ledger is our own git directory over the working folder. Whatever the agent
// does to the folder's repository, the first tree stays known.
type ledger struct {
	git    git
	gitDir string
	opened bool
	first  string
}

func newLedger(private, workDir string) *ledger {
	gitDir := filepath.Join(private, "ledger.git")
	return &ledger{gitDir: gitDir, git: git{workDir, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + workDir}}}
}

func (l *ledger) open(ctx context.Context, ignores string) error {
	if l.opened {
		return nil
	}
	l.opened = true
	if _, err := l.git.run(ctx, "", "init", "--quiet", "--template=", "--object-format=sha1"); err != nil {
		return err
	}
	// The patch is of the bytes on disk, whatever .gitattributes would convert.
	return errors.Join(
		appendInfo(l.gitDir, "attributes", "* -text -filter -ident !eol !diff !working-tree-encoding\n"),
		appendInfo(l.gitDir, "exclude", ignores+"\n"),
	)
}

func appendInfo(gitDir, name, lines string) error {
	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o700); err != nil {
		return err
	}
	file := filepath.Join(gitDir, "info", name)
	earlier, _ := os.ReadFile(file) // there may be none
	return os.WriteFile(file, append(earlier, lines...), 0o600)
}

func (l *ledger) recordFirst(ctx context.Context) (err error) {
	if l.first, err = l.snapshot(ctx, ""); err != nil {
		return err
	}
	// What is ignored now stays out: were the agent to drop its rule, the patch
	// would add a file that the source has.
	ignored, err := l.git.list(ctx, "--others", "--ignored", "--directory")
	if err != nil {
		return err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var rules strings.Builder
	for i, path := range ignored {
		// A folder is also listed when all that it holds so far is ignored.
		if holdsNext := i+1 < len(ignored) && strings.HasSuffix(path, "/") && strings.HasPrefix(ignored[i+1], path); !holdsNext {
			rules.WriteString("/" + literal.Replace(path) + "\n")
		}
	}
	return appendInfo(l.gitDir, "exclude", rules.String())
}

// snapshot records the folder as a tree. Of the files that the folder's own
// repository tracks despite an ignore rule, it adds those not in source.
func (l *ledger) snapshot(ctx context.Context, source string) (string, error) {
	// An index that is absent or that we can't read tracks nothing.
	tracked, _ := l.git.with("GIT_INDEX_FILE="+filepath.Join(l.git.dir, ".git/index")).list(ctx, "--cached", "--ignored")
	tracked = slices.DeleteFunc(tracked, func(path string) bool {
		_, notInSource := os.Lstat(filepath.Join(source, path))
		info, err := os.Lstat(filepath.Join(l.git.dir, path))
		return err != nil || info.IsDir() || source != "" && notInSource == nil
	})
	if len(tracked) > 0 {
		if _, err := l.git.run(ctx, strings.Join(tracked, "\x00")+"\x00", "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if err := l.enterNestedRepositories(ctx); err != nil {
		return "", err
	}
	if _, err := l.git.run(ctx, "", "add", "--all"); err != nil {
		return "", err
	}
	return l.git.run(ctx, "", "write-tree")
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
		var entries strings.Builder
		for _, path := range untracked {
			if strings.HasSuffix(path, "/") && !entered[path] {
				entered[path] = true
				entries.WriteString("100644 " + emptyBlob + "\t" + path + ".metaharness-absent\x00")
			}
		}
		if entries.Len() == 0 {
			return nil
		}
		if _, err := l.git.run(ctx, entries.String(), "update-index", "--add", "--replace", "-z", "--index-info"); err != nil {
			return err
		}
	}
}

func (l *ledger) diff(ctx context.Context, source, prefix string, out io.Writer) error {
	last, err := l.snapshot(ctx, source)
	if err != nil {
		return err
	}
	return l.git.stream(ctx, nil, out, "diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames",
		"--src-prefix=a/"+prefix, "--dst-prefix=b/"+prefix, cmp.Or(l.first, emptyTree), last)
}

// foundRepository gives a folder that has no repository one whose only commit
// is the first tree, so that the agent can diff and commit.
func (l *ledger) foundRepository(ctx context.Context, ignores string) error {
	own, gitDir := git{dir: l.git.dir}, filepath.Join(l.git.dir, ".git")
	if _, err := own.run(ctx, "", "init", "--quiet", "--template=", "--object-format=sha1", "--initial-branch=main"); err != nil {
		return err
	}
	keepAll := func(string, string) (bool, error) { return false, nil }
	if err := errors.Join(
		copyTree(ctx, filepath.Join(l.gitDir, "objects"), filepath.Join(gitDir, "objects"), keepAll),
		appendInfo(gitDir, "exclude", ignores),
	); err != nil {
		return err
	}
	commit, err := own.run(ctx, "", "commit-tree", "-m", "The workspace as it was given", l.first)
	if err == nil {
		_, err = own.run(ctx, "", "reset", "--quiet", commit, "--")
	}
	return err
}
