package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// A ledger is our own git directory, in which the patch is made. It knows
// nothing of the folder's repository, whatever the agent does to that.
type ledger struct {
	dir string // holds the git directory, and what else we keep
	// format is the hash of the source's repository, since `git apply` wants its
	// own kind in a binary patch.
	format  objectFormat
	ignores string // the rules from outside the folder
	opened  bool
}

func (l *ledger) gitDir() string { return filepath.Join(l.dir, "git") }

// over is our git with a work tree.
func (l *ledger) over(workTree string) git {
	return git{dir: workTree, env: []string{"GIT_DIR=" + l.gitDir(), "GIT_WORK_TREE=" + workTree}}
}

// git has an empty work tree.
func (l *ledger) git() git { return l.over(filepath.Join(l.dir, "empty")) }

func (l *ledger) open(ctx context.Context) error {
	if l.opened {
		return nil
	}
	if err := os.MkdirAll(l.git().dir, 0o700); err != nil {
		return err
	}
	if err := l.git().initialize(ctx, l.format); err != nil {
		return err
	}
	l.opened = true
	// This git takes bytes as they are. What the operator's would convert, a converter does.
	return errors.Join(
		prependInfo(l.gitDir(), "attributes", "* -text -filter -ident !eol !diff !working-tree-encoding"),
		prependInfo(l.gitDir(), "exclude", l.ignores),
	)
}

// A blob is a file or a link as git has it. The zero value stands for none.
type blob struct {
	mode    string
	content []byte
}

const (
	linkMode       = "120000"
	executableMode = "100755"
)

func gitMode(s stamp) string {
	switch {
	case s.isLink():
		return linkMode
	case s.mode&0o100 != 0:
		return executableMode
	}
	return "100644"
}

// indexLine stores a blob, and returns its line for `git update-index --index-info`.
func (p *pack) indexLine(name string, b blob) (string, error) {
	if b.mode == "" {
		return "", nil
	}
	id, err := p.add(b.content)
	return b.mode + " " + id + "\t" + name + "\x00", err
}

// stage makes the index hold the blobs of names and nothing else, and returns it as a tree.
func (l *ledger) stage(ctx context.Context, names []string, read func(name string) (blob, error)) (string, error) {
	var lines strings.Builder
	err := writePack(l.gitDir(), l.format, func(p *pack) error {
		for _, name := range names {
			b, err := read(name)
			if err != nil {
				return err
			}
			line, err := p.indexLine(name, b)
			if err != nil {
				return err
			}
			lines.WriteString(line)
		}
		return nil
	})
	if err := errors.Join(err, os.RemoveAll(filepath.Join(l.gitDir(), "index"))); err != nil {
		return "", err
	}
	return l.git().writeTree(ctx, lines.String())
}

func (g git) writeTree(ctx context.Context, indexLines string) (string, error) {
	if _, err := g.run(ctx, indexLines, "update-index", "-z", "--add", "--index-info"); err != nil {
		return "", err
	}
	return g.run(ctx, "", "write-tree")
}
