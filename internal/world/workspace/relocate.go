package workspace

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// relocate makes what leads into the original lead into the copy, and notes what it can't move.
// Tools write their folder's path into what they install or build. Without this, an
// editable install would import the original's code, and pip would write there.
//
// The project's own files keep their text. The baseline keeps all as the source has it.
func (w *Workspace) relocate(tree *workTree) error {
	for _, name := range slices.Sorted(slices.Values(tree.links)) {
		if err := w.moveLink(name); err != nil {
			return err
		}
	}
	installed := environmentsIn(tree)
	names := tree.mentions
	if aliases := w.aliasesOfSource(tree); len(aliases) > 0 {
		for name := range tree.files {
			if installed.wrote(name) {
				names = append(names, name)
			}
		}
		for _, alias := range aliases {
			w.move = w.move.and(alias, w.seenAt)
		}
	}
	// A path such as /app also occurs in text that does not mean this folder.
	distinct := strings.Count(w.source, "/") > 1
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		isProjects := w.baseline.find(name) != nil
		if installed.wrote(name) || distinct && !isProjects {
			if err := w.moveFile(name); err != nil {
				return err
			}
		} else if distinct && w.holdsSourcePath(name) {
			w.Tied = append(w.Tied, name)
		}
	}
	w.Tied = append(w.Tied, w.installsOutside()...)
	return nil
}

func (w *Workspace) holdsSourcePath(name string) bool {
	content, _ := readRegular(filepath.Join(w.dir, name), maxRewritten) // what can't be read does no harm
	if isBinary(content) {
		return w.loadsFromSource(name)
	}
	return !bytes.Equal(w.move.apply(content), content)
}

// moveFile moves the paths in a text file. In a binary one, they can't grow.
func (w *Workspace) moveFile(name string) error {
	given, moved, err := w.move.inFile(filepath.Join(w.dir, name))
	if moved == nil {
		if err == nil && w.loadsFromSource(name) {
			w.Tied = append(w.Tied, name)
		}
		return err
	}
	e := w.baseline.find(name)
	if e == nil {
		return nil
	}
	back, sum := newMove(w.seenAt, w.source), sha256.Sum256(moved)
	if bytes.Equal(back.apply(moved), given) {
		w.moved[name] = back.apply
	} else { // it has the source by another name, or had the copy's path already
		w.moved[name] = func(content []byte) []byte {
			if sha256.Sum256(content) == sum {
				return given
			}
			return back.apply(content)
		}
	}
	return w.restamp(e)
}

// restamp is for an entry whose file we have changed. It is newer than the baseline, so a patch still reads it.
func (w *Workspace) restamp(e *entry) error {
	now, err := stampOf(filepath.Join(w.dir, e.name))
	if err == nil && now.mode == e.stamp.mode {
		e.stamp = now
	}
	return err
}

// inFile rewrites a text file, and returns its content before and after. Both are nil if it stays.
func (m move) inFile(path string) (given, moved []byte, err error) {
	is, err := stampOf(path)
	if err != nil || !is.isRegular() || is.size > maxRewritten {
		return nil, nil, nil
	}
	if given, err = readRegular(path, maxRewritten); err != nil || bytes.IndexByte(given, 0) >= 0 {
		return nil, nil, err
	}
	if moved = m.apply(given); bytes.Equal(moved, given) {
		return nil, nil, nil
	}
	if strings.HasSuffix(path, ".py") {
		is.modified.Sec++ // or Python would trust its compiled copy, if the size is the same
	}
	return given, moved, replaceContent(path, moved, is)
}

// loadsFromSource reports whether a file is a program that looks for its libraries in the original.
func (w *Workspace) loadsFromSource(name string) bool {
	path := filepath.Join(w.dir, name)
	if !realpath.IsFile(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	program, err := elf.NewFile(file)
	if err != nil {
		return false
	}
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_NEEDED} {
		values, _ := program.DynString(tag) // a broken program loads nothing
		if paths := []byte(strings.Join(values, ":")); !bytes.Equal(w.move.apply(paths), paths) {
			return true
		}
	}
	return false
}
