package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/gitdir"
)

// copyWorkTree copies every file, the ignored ones too since builds need them.
// Each repository in it gets a git directory that points nowhere else.
func (w *Workspace) copyWorkTree(ctx context.Context, skip []string) error {
	return copyTree(ctx, w.source, w.dir, func(path, target string) (handled bool, err error) {
		if filepath.Base(path) == ".git" {
			return true, copyGitDir(ctx, path, target)
		}
		if slices.Contains(skip, path) {
			return true, nil
		}
		if given, err := os.Readlink(path); err == nil {
			if moved := rehome(given, w.source, w.seenAt); moved != given {
				w.inward = append(w.inward, link{target, given, moved})
				return true, os.Symlink(moved, target)
			}
		} else if isUnreadable(path) {
			w.Unreadable = append(w.Unreadable, path) // such as a container's volume
			return true, nil
		}
		return false, nil
	})
}

func isUnreadable(path string) bool { return errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission) }

func copyTree(ctx context.Context, source, dest string, intercept func(path, target string) (handled bool, err error)) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		target := filepath.Join(dest, strings.TrimPrefix(path, source))
		if path != source {
			if handled, err := intercept(path, target); err != nil || handled && !entry.IsDir() {
				return err
			} else if handled {
				return fs.SkipDir
			}
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return os.MkdirAll(target, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			if err := CopyFile(path, target, info.Mode().Perm()); err != nil {
				return err
			}
			return os.Chtimes(target, info.ModTime(), info.ModTime()) // builds go by them
		case info.Mode()&fs.ModeSymlink != 0:
			return copyLink(path, target, func(given string) string { return rehome(given, source, dest) })
		}
		return nil // a socket or a device belongs to whoever made it
	})
}

// CopyFile copies a file's content. A target that it creates gets perm.
func CopyFile(path, target string, perm fs.FileMode) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func copyLink(path, target string, move func(given string) string) error {
	given, err := os.Readlink(path)
	if err != nil {
		return err
	}
	return os.Symlink(move(given), target)
}

// copyGitDir makes a whole git directory from dotGit.
func copyGitDir(ctx context.Context, dotGit, dest string) error {
	own, common, ok := gitdir.Of(dotGit)
	if !ok {
		return nil // a dead pointer is no repository, and the copy does without
	}
	linked := own != common
	// The main worktree's own state is not the linked one's.
	mainOnly := []string{"HEAD", "index", "config.worktree", "logs/HEAD", "info/sparse-checkout", "MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"}
	err := copyTree(ctx, common, dest, func(path, _ string) (bool, error) {
		name := strings.TrimPrefix(path, common+"/")
		return name == "worktrees" || name == "modules" || strings.HasSuffix(name, ".lock") || linked && slices.Contains(mainOnly, name), nil
	})
	if err == nil && linked {
		err = copyTree(ctx, own, dest, func(path, _ string) (bool, error) {
			return slices.Contains([]string{"commondir", "gitdir", "locked", "modules", "index.lock"}, strings.TrimPrefix(path, own+"/")), nil
		})
	}
	if err != nil {
		return fmt.Errorf("copying the git directory: %w", err)
	}
	return detach(ctx, dest)
}

// squeezed is a configuration file in lower case, with no white space.
func squeezed(file string) string {
	content, _ := os.ReadFile(file) // an absent file sets nothing
	return strings.ToLower(strings.Join(strings.Fields(string(content)), ""))
}

// detach removes the settings that would tie a git directory to another tree.
func detach(ctx context.Context, gitDir string) error {
	for _, name := range []string{"config", "config.worktree"} {
		file := filepath.Join(gitDir, name)
		settings := squeezed(file)
		for key, present := range map[string]string{"core.worktree": "worktree=", "core.bare": "bare=true"} {
			if !strings.Contains(settings, present) {
				continue
			}
			if _, err := (git{dir: "/"}).run(ctx, "", "config", "--file", file, "--unset-all", key); err != nil && !errors.Is(err, errNoSuchKey) {
				return err
			}
		}
	}
	return nil
}
