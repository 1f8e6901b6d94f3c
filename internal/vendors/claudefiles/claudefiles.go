// Package claudefiles knows where Claude Code keeps its files. It looks at none
// of them, so the adapter, the guards and setup can all ask it.
package claudefiles

import (
	"cmp"
	"path"
	"unicode/utf16"
)

// ConfigVariable moves the user's folder out of the home.
const ConfigVariable = "CLAUDE_CONFIG_DIR"

// In a project, and in a home.
const (
	Folder          = ".claude"
	ProjectSettings = Folder + "/" + Settings
	LocalSettings   = Folder + "/settings.local.json"
	ProjectServers  = ".mcp.json"
	State           = ".claude.json" // has the user's and the local MCP servers
)

// In the user's folder.
const (
	Settings    = "settings.json"
	Credentials = ".credentials.json"
	OldState    = ".config.json" // if it exists, it is read in the place of [State]
)

// In the managed folder.
const (
	ManagedSettings = "managed-settings.json"
	ManagedDropIns  = "managed-settings.d"
	ManagedServers  = "managed-mcp.json"
)

// PluginManifest is in a plugin's folder.
const PluginManifest = ".claude-plugin/plugin.json"

// UserFolder is empty if the environment has no home and names no folder.
func UserFolder(getenv func(string) string) string {
	if home := getenv("HOME"); home != "" {
		return cmp.Or(getenv(ConfigVariable), path.Join(home, Folder))
	}
	return getenv(ConfigVariable)
}

// StateFile lies beside the user's folder, or in it when that was moved.
func StateFile(getenv func(string) string) string {
	return path.Join(cmp.Or(getenv(ConfigVariable), getenv("HOME")), State)
}

// ManagedFolder has the administrator's files on an operating system.
func ManagedFolder(goos string) string {
	if goos == "darwin" {
		return "/Library/Application Support/ClaudeCode" // unverified: only Linux is tested
	}
	return "/etc/claude-code"
}

// Slug is a project's path, as the vendor names a folder after it. Being
// JavaScript, it writes a hyphen for each UTF-16 unit that is no letter or digit.
func Slug(project string) string {
	var slug []byte
	for _, unit := range utf16.Encode([]rune(project)) {
		if letter := unit | 0x20; (letter < 'a' || letter > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		slug = append(slug, byte(unit))
	}
	return string(slug)
}

// MemoryFolder is where the system prompt tells the model to keep its notes.
func MemoryFolder(userFolder, project string) string {
	return path.Join(userFolder, "projects", Slug(project), "memory")
}
