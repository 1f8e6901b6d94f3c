// Package realpath finds where a path leads, whether or not the file exists.
package realpath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const maxLinks = 40

// Resolve follows every symlink of an absolute path as the kernel would,
// a dangling one too. It refuses links under /proc, which lead elsewhere for
// each process.
func Resolve(path string) (string, error) { return View{}.Resolve(path) }

// Resolve is [Resolve] in a view.
func (v View) Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", errors.New("the path is not absolute")
	}
	resolved, links := "/", 0
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		if name == "" || name == "." || name == ".." {
			resolved = next
			continue
		}
		target, err := v.readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL) && !strings.ContainsRune(name, 0), IsAbsent(err):
			resolved = next
			continue
		case err != nil:
			return "", err
		case Within("/proc", next):
			return "", errors.New("it leads through a link under /proc")
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// Abs resolves a path that may be relative to the current folder.
func Abs(path string) (string, error) {
	if filepath.IsAbs(path) {
		return Resolve(path)
	}
	// filepath.Abs would take ".." off the name of a link that led here.
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return Resolve(cwd + "/" + path)
}

// AbsOrAsIs is [Abs] for a caller to whom a path that can't be followed stands for itself.
func AbsOrAsIs(path string) string {
	if real, err := Abs(path); err == nil {
		return real
	}
	return path
}

// Within reports whether the clean path is dir or lies below it.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether the clean path is [Within] one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// Exists reports whether something is known to be at a path, even a dangling symlink.
func Exists(path string) bool { return View{}.Exists(path) }

// Leads reports whether a path leads to something, which a dangling symlink does not.
func Leads(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool { return View{}.IsFolder(path) }

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsAbsent reports whether an error says that nothing is at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Upward is dir and its parents, without the root.
func Upward(dir string) (dirs []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}
