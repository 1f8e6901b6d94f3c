package workspace

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/digest"
)

// A ledger is our own git directory over the working folder. Whatever the agent
// does to the folder's repository, the first tree stays known.
type ledger struct {
	git    git
	gitDir string
	opened bool
	// format is the hash of the source's repository, since `git apply` wants its
	// own kind in a binary patch.
	format string
	first  string

	nested  []string        // the repositories within the folder
	wanted  []string        // files to record, whatever rule ignores them
	ignored map[string]bool // the files and folders that the first tree left out
}

func newLedger(private, workDir string) *ledger {
	gitDir := filepath.Join(private, "ledger.git")
	return &ledger{gitDir: gitDir, format: "sha1", ignored: map[string]bool{}, git: git{workDir, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + workDir}}}
}

func (l *ledger) open(ctx context.Context, ignores string) error {
	if l.opened {
		return nil
	}
	l.opened = true
	if _, err := l.git.run(ctx, "", "init", "--quiet", "--template=", "--object-format="+l.format); err != nil {
		return err
	}
	// The patch is of the bytes on disk, whatever .gitattributes would convert.
	return errors.Join(
		appendInfo(l.gitDir, "attributes", "* -text -filter -ident !eol !diff !working-tree-encoding\n"),
		appendInfo(l.gitDir, "exclude", ignores+"\n"),
	)
}

// empty names the empty object of a kind, which git knows without storing it.
func (l *ledger) empty(kind string) string {
	object := []byte(kind + " 0\x00")
	if l.format == "sha256" {
		return digest.Of(object)
	}
	return fmt.Sprintf("%x", sha1.Sum(object))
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
			l.ignored[strings.TrimSuffix(path, "/")] = true
			rules.WriteString("/" + literal.Replace(path) + "\n")
		}
	}
	return appendInfo(l.gitDir, "exclude", rules.String())
}

func (l *ledger) diff(ctx context.Context, source, prefix string, out io.Writer) error {
	last, err := l.snapshot(ctx, source)
	if err != nil {
		return err
	}
	return l.git.stream(ctx, nil, out, "diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames",
		"--src-prefix=a/"+prefix, "--dst-prefix=b/"+prefix, cmp.Or(l.first, l.empty("tree")), last)
}

// foundRepository gives a folder that has no repository one whose only commit
// is the first tree, so that the agent can diff and commit.
func (l *ledger) foundRepository(ctx context.Context, ignores string) error {
	own, gitDir := git{dir: l.git.dir}, filepath.Join(l.git.dir, ".git")
	if _, err := own.run(ctx, "", "init", "--quiet", "--template=", "--object-format="+l.format, "--initial-branch=main"); err != nil {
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
