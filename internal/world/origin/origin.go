// Package origin notes the files that a taped run starts from, and brings them back for a rerun.
// A repository has most of them in a commit, so only those that differ from it are kept.
package origin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// The most that is kept of what no commit has.
const (
	maxSize  = 64 << 20
	maxFiles = 20_000
)

var errTooMuch = fmt.Errorf("over %d MiB or %d files of them are in no commit", maxSize>>20, maxFiles)

// A Folder is a workspace as it is now.
type Folder struct {
	Dir     string
	Skip    []string // folders within it that are ours
	Environ []string
	Mask    func([]byte) []byte
}

// Note leaves out what git ignores. Where the files can't be kept, it says why, and gives no archive.
func (f Folder) Note(ctx context.Context) (files tape.Files, archive []byte) {
	branch := make(chan workspace.Branch, 1)
	go func() { branch <- workspace.BranchOf(ctx, f.Dir, f.Environ) }() // a run's start waits for both
	commit, differing, err := workspace.Uncommitted(ctx, f.Dir, f.Environ)
	if err != nil {
		commit, differing = "", []string{"."}
	}
	files.Commit, files.Branch = commit, tape.Branch(<-branch)
	f.Skip = f.skipped()
	var names []string
	var size int64
	for _, name := range differing {
		if _, err := os.Lstat(filepath.Join(f.Dir, name)); realpath.IsAbsent(err) {
			files.Removed = append(files.Removed, name)
		} else if err := f.list(ctx, name, commit != "", &names, &size); err != nil {
			return tape.Files{Commit: commit, Lost: err.Error()}, nil
		}
	}
	slices.Sort(names)
	var packed bytes.Buffer
	if err := workspace.At(f.Dir).Archive(&packed, slices.Compact(names), f.Mask); err != nil {
		return tape.Files{Commit: commit, Lost: err.Error()}, nil
	}
	files.Digest = digest.Of(packed.Bytes())
	return files, packed.Bytes()
}

// skipped leaves out those of our folders that the workspace itself lies in.
func (f Folder) skipped() []string {
	return slices.DeleteFunc(slices.Clone(f.Skip), func(dir string) bool { return dir == "" || realpath.Within(dir, f.Dir) })
}

// list adds a file, or those of a folder such as a submodule's.
func (f Folder) list(ctx context.Context, name string, inRepository bool, names *[]string, size *int64) error {
	return filepath.WalkDir(filepath.Join(f.Dir, name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a copy lacks it too
		}
		if realpath.WithinAny(f.Skip, path) || inRepository && entry.Name() == ".git" {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			relative, _ := filepath.Rel(f.Dir, path) // both are absolute
			*names, *size = append(*names, relative), *size+info.Size()
		}
		if *size > maxSize || len(*names) > maxFiles {
			return errTooMuch
		}
		return ctx.Err()
	})
}

// Same reports whether two notes are of the same files.
func Same(a, b tape.Files) bool {
	return a.Digest != "" && a.Commit == b.Commit && a.Branch.Name == b.Branch.Name && a.Digest == b.Digest && slices.Equal(a.Removed, b.Removed)
}

// Restore makes dir as the folder was. It has a checkout of the commit, or nothing if there is none.
// No tape has what git ignores, so that is taken from the folder as it is now.
func (f Folder) Restore(ctx context.Context, dir string, files tape.Files, archive []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range files.Removed {
		err = errors.Join(err, root.RemoveAll(name))
	}
	err = errors.Join(err, workspace.At(dir).Unarchive(bytes.NewReader(archive), dir, dir))
	if err != nil || files.Commit == "" {
		return err
	}
	return workspace.OverlayIgnored(ctx, f.Dir, dir, f.skipped(), f.Environ)
}
