package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Overlay copies the folder from over the folder to, and follows no link in
// either: whatever is in the way of a file or a folder is removed. Files
// keep their times, by which make and its like decide what to build, unless asNew.
func Overlay(from, to string, asNew bool) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return skipUnreadable(path == from, err)
		}
		info, err := entry.Info()
		if err != nil {
			return skipUnreadable(path == from, err)
		}
		target := to + path[len(from):]
		if there, err := os.Lstat(target); err == nil {
			if there.IsDir() && info.IsDir() {
				return nil
			}
			if err := os.RemoveAll(target); err != nil {
				return err
			}
		}
		switch {
		case info.IsDir():
			return os.Mkdir(target, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			return skipUnreadable(false, overlayFile(path, target, info, asNew))
		case info.Mode().Type() == fs.ModeSymlink:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			if filepath.IsAbs(link) && realpath.Within(from, filepath.Clean(link)) {
				link = to + filepath.Clean(link)[len(from):]
			}
			return os.Symlink(link, target)
		}
		return nil // a socket, a pipe or a device
	})
}

func overlayFile(from, to string, info fs.FileInfo, asNew bool) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Close()); err != nil || asNew {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// skipUnreadable leaves out what a run's own copy of a workspace does.
func skipUnreadable(isRoot bool, err error) error {
	if os.IsPermission(err) && !isRoot {
		return nil
	}
	return err
}
