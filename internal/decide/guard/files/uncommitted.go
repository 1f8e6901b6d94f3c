package files

import (
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard/gitstore"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// deleteEdits judges a delete, of what is meant in a folder, by the edits that would go with it.
func (c *check) deleteEdits(folder string, meant func(path string) bool) {
	inProject := realpath.Within(c.scan.Workspace, folder) || realpath.WithinAny(c.scan.Folders, folder)
	// Some projects commit what they generate, and it changes with every build.
	generated := isBuildOutput(folder) || options.Among(filepath.Base(folder), "vendor coverage gen generated __generated__ __snapshots__")
	if c.Remote || !inProject || generated {
		return
	}
	if info, err := c.scan.Files.Lstat(folder); err != nil || !info.IsDir() {
		return
	}
	if store, ok := gitstore.Holding(&c.scan.Site, folder, c.Spend); ok {
		if file, edited := store.Edited(folder, meant); edited {
			c.report(deleteUncommitted, "it would delete "+file+", which has changes that git has no copy of")
		}
	}
}
