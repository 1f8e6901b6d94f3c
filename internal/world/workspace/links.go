package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// systemFolders hold the machine's programs and devices, which a project may link to but doesn't edit.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/nix/store", "/opt/homebrew"}

// moveLink keeps a link from leading back into the original, and notes one that leads out.
// A relative link out is left to dangle: if it resolved, the agent's edits would
// reach the operator's files, and not the patch.
func (w *Workspace) moveLink(name string) error {
	path := filepath.Join(w.dir, name)
	given, err := os.Readlink(path)
	if err != nil {
		return err
	}
	target := given
	if !filepath.IsAbs(given) {
		if filepath.IsLocal(filepath.Join(filepath.Dir(name), given)) {
			return nil
		}
		target = filepath.Join(w.source, filepath.Dir(name)) + "/" + given
	}
	moved := given
	resolved, _ := realpath.Resolve(target) // a loop leads nowhere
	switch clean := filepath.Clean(target); {
	case realpath.Within(w.source, resolved):
		moved = filepath.Join(w.seenAt, resolved[len(w.source):])
	case realpath.Within(w.source, clean): // to another link, which leads out
		moved = filepath.Join(w.seenAt, clean[len(w.source):])
	case !realpath.Exists(resolved):
	case isInstalled(resolved) && !realpath.Within(resolved, w.source):
		if !filepath.IsAbs(given) {
			moved = resolved
		}
	case filepath.IsAbs(given):
		w.OutwardLinks = append(w.OutwardLinks, name+" -> "+given)
	default:
		w.BrokenLinks = append(w.BrokenLinks, name+" -> "+given)
	}
	if moved == given {
		return nil
	}
	if err := retarget(path, moved); err != nil {
		return err
	}
	e := w.baseline.find(name)
	if e == nil {
		return nil
	}
	w.moved[name] = func(target []byte) []byte {
		if string(target) == moved {
			return []byte(given)
		}
		return target
	}
	return w.restamp(e)
}

// isInstalled reports whether a path is the system's, or an interpreter that a virtual environment links to.
func isInstalled(path string) bool {
	isInterpreter := filepath.Base(filepath.Dir(path)) == "bin" && strings.HasPrefix(filepath.Base(path), "py")
	return isInterpreter || realpath.WithinAny(systemFolders, path) && !realpath.Within("/usr/src", path)
}

func retarget(link, target string) error {
	return errors.Join(os.Remove(link), os.Symlink(target, link))
}

// direct reports whether no symlink lies on the way to a file.
func direct(path string) bool {
	dir, err := realpath.Resolve(filepath.Dir(path))
	return err == nil && dir == filepath.Dir(path)
}
