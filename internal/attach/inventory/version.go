package inventory

import (
	"path/filepath"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// The versions on which each difference in behaviour was seen.
const olderMeasured, newerMeasured = "2.1.240", "2.1.358"

// versionOnPath knows npm's layout and the native installer's, which names the
// binary after its version.
func versionOnPath(path string) string {
	program, err := child.LookPath("claude", path, "")
	if err != nil {
		return ""
	}
	program = resolved(program)
	folder := filepath.Dir(program)
	if name := filepath.Base(program); claudeconfig.IsVersion(name) {
		return name
	}
	for _, at := range []string{folder, filepath.Dir(folder)} {
		var manifest struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		}
		data, _ := textfile.ReadStart(filepath.Join(at, "package.json"), maxMarkdown) // other installs have none
		err := loosejson.Decode(data, &manifest)
		if err == nil && isVendorPackage(manifest.Name) && claudeconfig.IsVersion(manifest.Version) {
			return manifest.Version
		}
	}
	return ""
}

func isVendorPackage(name string) bool {
	matched, _ := filepath.Match("@anthropic-ai/claude-code*", name) // the pattern is well formed
	return matched
}

// onlyNewer marks an item that the newer measured version loads and the older doesn't.
func (c *census) onlyNewer(item *Item, what string) {
	switch {
	case c.Version != "" && !claudeconfig.IsOlder(olderMeasured, c.Version):
		item.mark(Disabled, c.Version+" does not read "+what, "")
	case claudeconfig.IsOlder(c.Version, newerMeasured):
		item.mark(Unverified, newerMeasured+" reads "+what+" and "+olderMeasured+" does not", "")
	}
}

// onlyOlder marks an item that a cause stops on the newer measured version alone.
func (c *census) onlyOlder(item *Item, cause, by string) {
	switch {
	case !claudeconfig.IsOlder(c.Version, newerMeasured):
		item.mark(Disabled, "stopped by "+cause, by)
	case c.Version == "" || claudeconfig.IsOlder(olderMeasured, c.Version):
		item.mark(Unverified, cause+" stops it on "+newerMeasured+" and not on "+olderMeasured, by)
	}
}
