// Package protected is the one table of the paths that an agent may not change.
// It looks at no file.
//
// Most of them are the controls themselves. The files guard keeps every call from
// those, on every surface. A run also keeps its file tools from them, and from
// the files that run code later, with a policy or without.
package protected

import (
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// RepositoryPolicy may tighten the user's policy for the folders below it.
const RepositoryPolicy = ".metaharness.yaml"

// controlNames hold a policy, our hooks or an MCP server's protection, in whatever folder they are.
var controlNames = []string{RepositoryPolicy, claudefiles.ProjectSettings, claudefiles.LocalSettings, claudefiles.State}

// RunsLater are the files and folders, at any depth, whose content is run later by whoever reads them.
func RunsLater() []string {
	return []string{
		".git", ".gitconfig", claudefiles.Folder, claudefiles.State, claudefiles.ProjectServers, ".ripgreprc",
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", "config.fish",
	}
}

// Controls are the files and folders that the controls of an environment's user
// depend on: the journal, the policy, the installed binaries, and the settings
// that hold our hooks. They are absolute, and not resolved.
func Controls(getenv func(string) string, goos string) []string {
	user := claudefiles.UserFolder(getenv)
	paths := []string{
		path.Join(user, claudefiles.Settings), path.Join(user, claudefiles.OldState),
		claudefiles.StateFile(getenv), claudefiles.ManagedFolder(goos),
	}
	for _, find := range []func(func(string) string) (string, error){xdg.State, xdg.Config, xdg.Data, xdg.Cache} {
		if folder, err := find(getenv); err == nil {
			paths = append(paths, folder)
		}
	}
	return slices.DeleteFunc(paths, func(file string) bool { return !path.IsAbs(file) })
}

// ControlsIn are the paths that a folder's own controls would have.
func ControlsIn(dir string) (paths []string) {
	for _, name := range controlNames {
		paths = append(paths, path.Join(dir, name))
	}
	return paths
}

// IsControl goes by a clean path's name alone. It ignores case, as some file systems do.
func IsControl(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(controlNames, func(name string) bool { return strings.HasSuffix(file, "/"+name) })
}
