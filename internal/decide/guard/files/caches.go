package files

import (
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// homeCaches are relative to a home folder. A tool fills each again by itself.
var homeCaches = []string{
	".npm", ".pnpm-store", ".local/share/pnpm/store", ".yarn/cache", ".yarn/berry/cache", ".bun/install/cache", ".node-gyp",
	".gradle/caches", ".m2/repository", ".ivy2/cache", ".nuget/packages", ".cargo/registry", ".cargo/git", "go/pkg/mod",
	".composer/cache", ".conda/pkgs", ".ccache", ".terraform.d/plugin-cache", "Library/Developer/Xcode/DerivedData",
}

var systemCaches = []string{"/var/lib/apt/lists", "/var/cache/apt", "/var/cache/apk", "/var/cache/yum", "/var/cache/dnf", "/var/cache/pacman/pkg"}

// isCache knows one tool's cache, or a part of it. The folder of all the tools' caches is not one.
func (c *check) isCache(path string) bool {
	if slices.ContainsFunc(c.writable(), func(root string) bool { return realpath.Within(path, root) }) {
		return false
	}
	below, inHome := belowHome(c.scan.Home, path)
	return realpath.WithinAny(systemCaches, path) ||
		inHome && (realpath.WithinAny(homeCaches, below) || realpath.WithinAny([]string{".cache", "Library/Caches"}, filepath.Dir(below)))
}
