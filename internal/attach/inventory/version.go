package inventory

import (
	"path/filepath"

	"golang.org/x/mod/semver"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
)

// The versions on which each difference in behaviour was seen.
const olderMeasured, newerMeasured = "2.1.240", "2.1.358"

// IsVersion reports whether s is like 2.1.358.
func IsVersion(s string) bool { return semver.Canonical("v"+s) == "v"+s }

// versionOnPath knows npm's layout and the native installer's, which names the
// binary after its version.
func versionOnPath(path string) string {
	for _, dir := range filepath.SplitList(path) {
		program := resolved(filepath.Join(dir, "claude"))
		if !filepath.IsAbs(dir) || !exists(program) || isDir(program) {
			continue
		}
		folder := filepath.Dir(program)
		if name := filepath.Base(program); IsVersion(name) {
			return name
		}
		for _, at := range []string{folder, filepath.Dir(folder)} {
			var manifest struct {
				Name    string `json:"name"`
				Version string `json:"version"`
			}
			data, _ := readStart(filepath.Join(at, "package.json"), maxMarkdown) // other installs have none
			if claudeconfig.Decode(data, &manifest) == nil && isVendorPackage(manifest.Name) && IsVersion(manifest.Version) {
				return manifest.Version
			}
		}
		break
	}
	return ""
}

func isVendorPackage(name string) bool {
	matched, _ := filepath.Match("@anthropic-ai/claude-code*", name) // the pattern is well formed
	return matched
}

// onlyNewer marks an item that the newer measured version loads and the older doesn't.
func (c *census) onlyNewer(item *Item, what string) {
	switch version := "v" + c.Version; {
	case c.Version != "" && semver.Compare(version, "v"+olderMeasured) <= 0:
		item.mark(Disabled, c.Version+" does not read "+what, "")
	case semver.Compare(version, "v"+newerMeasured) < 0:
		item.mark(Unverified, newerMeasured+" reads "+what+" and "+olderMeasured+" does not", "")
	}
}

// onlyOlder marks an item that a cause stops on the newer measured version alone.
func (c *census) onlyOlder(item *Item, cause, by string) {
	switch version := "v" + c.Version; {
	case semver.Compare(version, "v"+newerMeasured) >= 0:
		item.mark(Disabled, "stopped by "+cause, by)
	case c.Version == "" || semver.Compare(version, "v"+olderMeasured) > 0:
		item.mark(Unverified, cause+" stops it on "+newerMeasured+" and not on "+olderMeasured, by)
	}
}
