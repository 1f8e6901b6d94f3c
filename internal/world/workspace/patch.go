package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Patch writes the folder against its baseline, for `git apply` in the source.
// With no source, the baseline is empty. It changes nothing in the folder, and
// sets [Workspace.Omitted] and [Workspace.Unconverted].
func (w *Workspace) Patch(ctx context.Context, out io.Writer) error {
	w.Omitted, w.Unconverted = nil, nil
	if w.source == "" && w.holdsJustSeeds() {
		return nil
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil { // the agent may have removed it
		return err
	}
	changes, err := w.changes(ctx)
	if err != nil {
		return err
	}
	var names, present []string
	for _, c := range changes {
		if c.omitted != "" {
			w.Omitted = append(w.Omitted, Omission{c.name, c.omitted})
			continue
		}
		names = append(names, c.name)
		if !c.deleted {
			present = append(present, c.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return w.diff(ctx, names, present, out)
}

// diff takes the names that changed, and those of them that are still there.
func (w *Workspace) diff(ctx context.Context, names, present []string, out io.Writer) error {
	if err := w.ledger.open(ctx); err != nil {
		return err
	}
	convert, err := w.newConverter(ctx, names, func(name string) bool {
		// An error comes again when the file is staged.
		if before, _ := w.baseline.read(name); isBinary(before.content) || !has(present, name) {
			return isBinary(before.content)
		}
		after, _ := w.read(name)
		return isBinary(after.content)
	})
	if err != nil {
		return err
	}
	defer convert.close()
	first, err := w.ledger.stage(ctx, names, convert.oldSide(ctx, w.baseline.read))
	if err != nil {
		return err
	}
	last, err := w.ledger.stage(ctx, present, convert.newSide(ctx, w.read))
	if err != nil {
		return err
	}
	w.Unconverted = convert.failed
	prefix := w.around.prefix
	return w.ledger.git().stream(ctx, nil, out, "diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames",
		"--src-prefix=a/"+prefix, "--dst-prefix=b/"+prefix, first, last)
}

// PatchedFile takes the path from a patch's line "diff --git a/PATH b/PATH". With no
// renames the halves are alike, which settles where a path with spaces ends.
func PatchedFile(line []byte) (path string, isHeader bool) {
	both, isHeader := bytes.CutPrefix(line, []byte("diff --git "))
	if !isHeader {
		return "", false
	}
	both = bytes.TrimSuffix(both, []byte("\n"))
	path = string(both[min(len(both), len(both)/2+1):])
	if unquoted, err := strconv.Unquote(path); err == nil {
		path = unquoted
	}
	return strings.TrimPrefix(path, "b/"), true
}

// MoveOmitted moves what the last patch left out into a new folder on the same
// file system. It makes none if all of that was deletions.
func (w *Workspace) MoveOmitted(to string) (err error) {
	for _, omitted := range w.Omitted {
		from, target := filepath.Join(w.dir, omitted.Name), filepath.Join(to, omitted.Name)
		if !direct(from) {
			continue
		}
		// A folder must be writable to give up an entry, and to be moved. If it stays locked, Rename says so.
		_ = os.Chmod(filepath.Dir(from), 0o700)
		is, absent := stampOf(from)
		if realpath.IsAbsent(absent) {
			continue
		}
		if is.isFolder() {
			_ = os.Chmod(from, 0o700)
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(from, target))
	}
	return err
}
