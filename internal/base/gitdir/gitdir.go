// Package gitdir finds a git repository's folders without starting git.
package gitdir

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// Top is the top of the work tree that holds an absolute dir, or else empty.
func Top(dir string) string {
	for _, at := range realpath.Upward(dir) {
		if filepath.IsAbs(at) && realpath.Exists(filepath.Join(at, ".git")) {
			return at
		}
	}
	return ""
}

// Of finds a work tree's own git directory and the one that it shares with
// others. dotGit may be that directory, or the file by which a linked worktree
// or a submodule points at it.
func Of(dotGit string) (own, common string, ok bool) {
	own, err := realpath.Resolve(dotGit)
	if pointed, ok := pointer(own, "gitdir:", filepath.Dir(dotGit)); ok {
		own = pointed
	}
	if err != nil || !realpath.IsFolder(own) {
		return "", "", false
	}
	if common, linked := pointer(filepath.Join(own, "commondir"), "", own); linked {
		return own, common, true
	}
	return own, own, true
}

// pointer reads a file that holds a path.
func pointer(file, label, relativeTo string) (string, bool) {
	content, err := textfile.ReadStart(file, textfile.MaxSize)
	path, ok := strings.CutPrefix(string(content), label)
	if err != nil || !ok {
		return "", false
	}
	if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
		path = relativeTo + "/" + path
	}
	path, err = realpath.Resolve(path)
	return path, err == nil
}
