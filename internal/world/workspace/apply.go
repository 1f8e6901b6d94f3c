package workspace

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Apply brings in the patch of an earlier run, unless the source has it already.
// The patch is applied in the ledger first, so one that does not fit changes nothing,
// and a filter that it rewrites does not run.
func (w *Workspace) Apply(ctx context.Context, patch []byte) error {
	if len(patch) == 0 {
		return nil
	}
	if err := w.ledger.open(ctx); err != nil {
		return err
	}
	apply := func(args ...string) (string, error) {
		strip := fmt.Sprintf("-p%d", 1+strings.Count(w.around.prefix, "/"))
		args = append([]string{"apply", "--whitespace=nowarn", strip}, args...)
		return w.ledger.git().run(ctx, string(patch), args...)
	}
	counts, err := apply("--numstat", "-z")
	if err != nil {
		return err
	}
	names, binary := w.namesIn(counts)
	convert, err := w.newConverter(ctx, names, func(name string) bool { return binary[name] })
	if err != nil {
		return err
	}
	defer convert.close()
	try := func(read readBlob, args ...string) error {
		if _, err := w.ledger.stage(ctx, names, read); err != nil {
			return err
		}
		_, err := apply(append(args, "--cached")...)
		return err
	}
	misfit := try(convert.oldSide(ctx, w.readIfThere))
	switch {
	case misfit == nil:
	case try(convert.newSide(ctx, w.readIfThere), "--reverse") == nil:
		return nil
	case try(w.readIfThere) == nil: // the patch is of the bytes on disk, as older records have it
		convert = &converter{}
	case try(w.readIfThere, "--reverse") == nil:
		return nil
	default:
		return misfit
	}
	// What that run tracked despite an ignore rule belongs in this one's patch too.
	w.wanted = append(w.wanted, names...)
	return w.checkOutStaged(ctx, names, convert)
}

// namesIn reads `git apply --numstat`. It adds the files that are where the patch
// needs a folder, so that git sees the clash.
func (w *Workspace) namesIn(counts string) (names []string, binary map[string]bool) {
	binary = map[string]bool{}
	for _, record := range records(counts) {
		fields := strings.SplitN(record, "\t", 3)
		if len(fields) < 3 || !filepath.IsLocal(fields[2]) {
			continue // git refuses the patch for it
		}
		binary[fields[2]] = fields[0] == "-"
		names = append(names, fields[2])
		for _, folder := range realpath.Upward(filepath.Dir(fields[2])) {
			if is, err := stampOf(filepath.Join(w.dir, folder)); err == nil && !is.isFolder() {
				names = append(names, folder)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), binary
}

func (w *Workspace) readIfThere(name string) (blob, error) {
	path := filepath.Join(w.dir, name)
	if is, err := stampOf(path); err != nil || !is.isRegular() && !is.isLink() || !direct(path) {
		return blob{}, nil
	}
	return w.read(name)
}

// checkOutStaged makes names in the folder what the ledger's index has.
func (w *Workspace) checkOutStaged(ctx context.Context, names []string, convert *converter) error {
	ours := w.ledger.git()
	patched, err := ours.run(ctx, "", "write-tree")
	if err != nil {
		return err
	}
	// Git removes what its index has and the tree lacks.
	if _, err := w.ledger.stage(ctx, names, w.readIfThere); err != nil {
		return err
	}
	if _, err := w.ledger.over(w.dir).run(ctx, "", "read-tree", "--reset", "-u", patched); err != nil {
		return err
	}
	for _, name := range names {
		if err := w.finishCheckOut(ctx, name, convert); err != nil {
			return err
		}
	}
	return nil
}

// finishCheckOut takes a file from the form that it has in a patch to the one that the agent is to see.
func (w *Workspace) finishCheckOut(ctx context.Context, name string, convert *converter) error {
	path := filepath.Join(w.dir, name)
	is, err := stampOf(path)
	if err != nil || !direct(path) {
		return nil // the patch deletes it
	}
	if _, converted := convert.files[name]; converted && is.isRegular() {
		content, err := readRegular(path, is.size)
		if err != nil {
			return err
		}
		if smudged, err := convert.smudge(ctx, name, content); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else if !bytes.Equal(smudged, content) {
			if err := replaceContent(path, smudged, is); err != nil {
				return err
			}
		}
	}
	switch {
	case w.moved[name] == nil:
		return nil
	case is.isLink():
		return w.moveLink(name)
	}
	return w.moveFile(name)
}
