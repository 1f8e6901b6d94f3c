package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

// place puts a plan's files in the scratch folder.
func (r *Run) place(files []adapter.Copy) error {
	for _, file := range files {
		if err := r.inScratch(file, placeCopy); err != nil {
			return fmt.Errorf("filling the scratch folder: %w", err)
		}
	}
	return nil
}

// removeSpentCopies takes the files that the vendor has read for good out of its shell's reach.
func (r *Run) removeSpentCopies() {
	remove := func(root *os.Root, name string, _ adapter.Copy) error { return root.Remove(name) }
	for _, file := range r.plan.Copies {
		if file.ReadOnce {
			_ = r.inScratch(file, remove) // else it goes with the scratch folder
		}
	}
}

// inScratch follows no link out of the scratch folder, which a setup or an earlier step could have made.
func (r *Run) inScratch(file adapter.Copy, change func(root *os.Root, name string, file adapter.Copy) error) error {
	dir := r.keeper.Scratch.Root
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return change(root, strings.TrimPrefix(file.To, dir+"/"), file)
}

func placeCopy(root *os.Root, name string, file adapter.Copy) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	// A regular file is written over, since a sandbox may have it mounted.
	if old, err := root.Lstat(name); err == nil && (file.Link || !old.Mode().IsRegular()) {
		_ = root.Remove(name) // if it stays, the next step says so
	}
	if file.Link {
		return root.Symlink(file.From, name)
	}
	return root.WriteFile(name, file.Content, 0o600)
}
