// Package gitdir finds a git repository's folders, and reads its index, without starting git.
package gitdir

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// A Repository is where git keeps its files.
type Repository struct {
	Top string // of the work tree; empty when it is bare
	// Own and Common differ in a linked worktree.
	Own, Common string
}

// A Disk is the files as one caller sees them, which for a guard is as the judged call would.
type Disk struct {
	Exists  func(path string) bool
	Read    func(path string) string // empty when it can't be read
	Resolve func(path string) (string, error)
}

func thisMachine() Disk {
	read := func(path string) string {
		content, _ := textfile.ReadStart(path, textfile.MaxSize)
		return string(content)
	}
	return Disk{Exists: realpath.Exists, Read: read, Resolve: realpath.Resolve}
}

// Top is [Disk.Top] on this machine.
func Top(dir string) string { return thisMachine().Top(dir) }

// Of finds a work tree's own git directory and the one that it shares with
// others. dotGit may be that directory, or the file by which a linked worktree
// or a submodule points at it.
func Of(dotGit string) (own, common string, ok bool) {
	found := thisMachine().At(dotGit)
	own, err := realpath.Resolve(found.Own)
	if err != nil || !realpath.IsFolder(own) {
		return "", "", false
	}
	if found.Common == found.Own {
		return own, own, true
	}
	return own, found.Common, true
}

// Top is the top of the work tree that holds an absolute dir, or else empty.
func (d Disk) Top(dir string) string {
	for _, at := range realpath.Upward(dir) {
		if filepath.IsAbs(at) && d.Exists(filepath.Join(at, ".git")) {
			return at
		}
	}
	return ""
}

// WorkTree finds the repository whose work tree holds an absolute dir.
func (d Disk) WorkTree(dir string) (Repository, bool) {
	top := d.Top(dir)
	if top == "" {
		return Repository{}, false
	}
	found := d.At(filepath.Join(top, ".git"))
	found.Top = top
	return found, true
}

// Find gives the repository that git would use in an absolute dir, which may be a bare one.
func (d Disk) Find(dir string) (Repository, bool) {
	tree, found := d.WorkTree(dir)
	for _, at := range realpath.Upward(dir) {
		if at == tree.Top {
			break
		}
		if strings.HasPrefix(d.Read(filepath.Join(at, "HEAD")), "ref: ") {
			return d.At(at), true
		}
	}
	return tree, found
}

// At follows a git directory, or a file that points at one. It leaves Top empty.
func (d Disk) At(gitDir string) Repository {
	own := d.follow(gitDir, "gitdir:", gitDir)
	return Repository{Own: own, Common: d.follow(filepath.Join(own, "commondir"), "", own)}
}

// follow reads a file that holds a path.
func (d Disk) follow(file, label, otherwise string) string {
	path, ok := strings.CutPrefix(d.Read(file), label)
	if path = strings.TrimSpace(path); !ok || path == "" {
		return otherwise
	}
	if !filepath.IsAbs(path) {
		path = filepath.Dir(file) + "/" + path // not joined, since a ".." may follow a link
	}
	if real, err := d.Resolve(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}
