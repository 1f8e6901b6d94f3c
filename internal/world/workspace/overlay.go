package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Overlay copies the folder from over the folder to, and follows no link in
// either: whatever is in the way of a file or a folder is removed. Files
// keep their times, by which make and its like decide what to build, unless asNew.
// What can't be read is left out.
func Overlay(ctx context.Context, from, to string, asNew bool) error {
	return copyTree(ctx, from, to, func(path, target string) (handled bool, err error) {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrPermission) {
			return true, nil
		}
		if err == nil {
			err = makeWay(target, info)
		}
		switch {
		case err != nil:
			return true, err
		case info.Mode().Type() == fs.ModeSymlink:
			return true, copyLink(path, target, func(given string) string {
				// Not resolved, since a later overlay may replace what it names.
				if clean := filepath.Clean(given); realpath.Within(from, clean) {
					return to + clean[len(from):]
				}
				return given
			})
		case isUnreadable(path):
			return true, nil
		case asNew && info.Mode().IsRegular():
			return true, CopyFile(path, target, info.Mode().Perm())
		}
		return false, nil
	})
}

// makeWay removes what is at target, unless a folder is to be merged with a folder.
func makeWay(target string, coming fs.FileInfo) error {
	if there, err := os.Lstat(target); err != nil || there.IsDir() && coming.IsDir() {
		return nil
	}
	return os.RemoveAll(target)
}
