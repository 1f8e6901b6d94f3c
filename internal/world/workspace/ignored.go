package workspace

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// IgnoredChanges lists the ignored files that were made, and written, since the baseline.
func (w *Workspace) IgnoredChanges(ctx context.Context) (made, changed []string, err error) {
	l, err := list(ctx, w.dir)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range l.files {
		if !has(w.baseline.ignored, name) {
			made = append(made, name)
		} else if is, err := stampOf(filepath.Join(w.dir, name)); err == nil && is.modified.Nano() > w.baseline.taken.Nano() {
			changed = append(changed, name)
		}
	}
	made = slices.DeleteFunc(made, func(name string) bool { return w.baseline.find(name) != nil })
	made, err = w.ignoredAmong(ctx, l, made)
	return made, changed, err
}

// SizeOf adds up some files of the folder.
func (w *Workspace) SizeOf(names []string) (size int64) {
	for _, name := range names {
		is, _ := stampOf(filepath.Join(w.dir, name)) // one that is gone has no size
		size += is.size
	}
	return size
}

// Archive writes some files and links as a tar, each through mask.
func (w *Workspace) Archive(out io.Writer, names []string, mask func([]byte) []byte) error {
	archive := tar.NewWriter(out)
	for _, name := range names {
		path := filepath.Join(w.dir, name)
		is, _ := stampOf(path) // reading then fails too
		file, err := readAt(path, is)
		if err != nil {
			continue // it is unreadable, or no file
		}
		content := mask(file.content)
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		switch file.mode {
		case linkMode:
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, string(content), 0, nil
		case executableMode:
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Unarchive lays what [Workspace.Archive] wrote over the folder. wasAt is where the agent saw it then.
func (w *Workspace) Unarchive(in io.Reader, wasAt, isAt string) error {
	paths := newMove(wasAt, isAt)
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(archive)
		if err := errors.Join(err, root.MkdirAll(filepath.Dir(header.Name), 0o755), root.RemoveAll(header.Name)); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeSymlink {
			err = root.Symlink(header.Linkname, header.Name)
		} else if err = root.WriteFile(header.Name, content, fs.FileMode(header.Mode).Perm()); err == nil && direct(filepath.Join(w.dir, header.Name)) {
			_, _, err = paths.inFile(filepath.Join(w.dir, header.Name))
		}
		if err != nil {
			return err
		}
	}
}
