package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (w *Workspace) plantSeeds() error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range w.seeds {
		err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

// holdsJustSeeds spares a run that changed nothing the need for git.
func (w *Workspace) holdsJustSeeds() bool {
	files := 0
	err := filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		seed, seeded := w.seeds[strings.TrimPrefix(path, w.dir+"/")]
		if info, err := entry.Info(); err != nil || !seeded || !info.Mode().IsRegular() || info.Mode()&0o100 != 0 {
			return fs.ErrExist
		}
		if content, err := os.ReadFile(path); err != nil || string(content) != seed {
			return fs.ErrExist
		}
		return nil
	})
	return err == nil && files == len(w.seeds)
}
