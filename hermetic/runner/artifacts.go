package runner

import (
	"io"
	"io/fs"
	"path"
	"unicode/utf8"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// Limits on what a record keeps of artifacts.
const (
	maxArtifacts     = 10_000
	maxArtifactsSize = 1 << 30
)

// artifacts are those that a record has so far.
type artifacts struct {
	names map[string]bool
	size  int64
}

// keepArtifacts puts the regular files at source in the record, under a name. Its note names those that it leaves out.
func (r *Run) keepArtifacts(files realpath.View, source, name string, excludes func(name string) bool) (note string, err error) {
	var left []string
	err = fs.WalkDir(files.Below(path.Dir(source)), path.Base(source), func(found string, entry fs.DirEntry, unlisted error) error {
		within := "." + found[len(path.Base(source)):]
		isExcluded := within != "." && excludes != nil && excludes(path.Clean(within))
		switch {
		case unlisted == nil && entry.IsDir() && isExcluded:
			return fs.SkipDir
		case unlisted == nil && entry.IsDir() || isExcluded:
			return nil
		}
		file := path.Join(source, within)
		isKept, err := r.keepArtifact(files, file, path.Join(name, within))
		if !isKept {
			left = append(left, file)
		}
		return err
	})
	if left != nil {
		note = "artifacts that are no readable files, or are over the limits, are not kept: " + text.Some(left)
	}
	return note, err
}

func (r *Run) keepArtifact(files realpath.View, file, name string) (isKept bool, err error) {
	kept := &r.artifacts
	if kept.names[name] {
		return true, nil // it is declared twice
	}
	info, unreadable := files.Lstat(file)
	if unreadable != nil || !info.Mode().IsRegular() || !utf8.ValidString(name) {
		return false, nil //nolint:nilerr // the caller names it
	}
	if len(kept.names) == maxArtifacts || kept.size+info.Size() > maxArtifactsSize {
		return false, nil
	}
	source, unreadable := files.Open(file)
	if unreadable != nil {
		return false, nil //nolint:nilerr // as above
	}
	defer source.Close()
	if kept.names == nil {
		kept.names = map[string]bool{}
	}
	kept.names[name] = true
	kept.size += info.Size()
	return true, r.record.Put(name, func(to io.Writer) error {
		return r.masker.Copy(to, io.LimitReader(source, info.Size()), nil)
	})
}
