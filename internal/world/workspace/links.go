package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A link is a symlink of the copy that was given as an absolute path into the
// original, and was moved to lead into the copy.
type link struct{ path, given, moved string }

// rehome keeps a link into the original from leading back there.
func rehome(target, source, dest string) string {
	if resolved, err := realpath.Resolve(target); err == nil && realpath.Within(source, resolved) {
		return filepath.Join(dest, strings.TrimPrefix(resolved, source))
	}
	return target
}

// withLinksAsGiven puts the moved links back for a while, since a patch has to
// fit them as the source has them.
func (w *Workspace) withLinksAsGiven(work func() error) (err error) {
	for _, l := range w.inward {
		err = errors.Join(err, retarget(l.path, l.moved, l.given))
	}
	if err == nil {
		err = work()
	}
	for _, l := range w.inward {
		err = errors.Join(err, retarget(l.path, l.given, l.moved))
	}
	return err
}

// retarget leaves alone a link that the agent has changed.
func retarget(path, from, to string) error {
	if target, err := os.Readlink(path); err != nil || target != from || !direct(path) {
		return nil
	}
	return errors.Join(os.Remove(path), os.Symlink(to, path))
}

// direct reports whether no symlink lies on the way to a file.
func direct(path string) bool {
	dir, err := realpath.Resolve(filepath.Dir(path))
	return err == nil && dir == filepath.Dir(path)
}
