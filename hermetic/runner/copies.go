package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

// place puts a plan's files in the scratch folder.
// The root follows no link out of it, which a setup or an earlier step could have made.
func (r *Run) place(files []adapter.Copy) error {
	root, err := os.OpenRoot(r.keeper.Scratch.Root)
	if err != nil {
		return fmt.Errorf("filling the scratch folder: %w", err)
	}
	defer root.Close()
	for _, file := range files {
		if err := placeCopy(root, file); err != nil {
			return fmt.Errorf("filling the scratch folder: %w", err)
		}
	}
	return nil
}

// removeSpentCopies takes the files that the vendor has read for good out of its shell's reach.
func (r *Run) removeSpentCopies() {
	root, err := os.OpenRoot(r.keeper.Scratch.Root)
	if err != nil {
		return
	}
	defer root.Close()
	for _, file := range r.plan.Copies {
		if file.ReadOnce {
			_ = root.Remove(nameIn(root, file)) // else it goes with the scratch folder
		}
	}
}

func nameIn(root *os.Root, file adapter.Copy) string {
	return strings.TrimPrefix(file.To, root.Name()+"/")
}

func placeCopy(root *os.Root, file adapter.Copy) error {
	name := nameIn(root, file)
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
