package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// homeCredentials are relative to a home folder. Each covers all below it.
var homeCredentials = []string{
	".aws/credentials", ".aws/sso/cache", ".aws/cli/cache",
	".azure/accessTokens.json", ".azure/msal_token_cache.json", ".azure/service_principal_entries.json",
	".config/gcloud/credentials.db", ".config/gcloud/access_tokens.db", ".config/gcloud/legacy_credentials",
	".config/gcloud/application_default_credentials.json",
	".kube/config", ".docker/config.json", ".terraform.d/credentials.tfrc.json", ".vault-token",
	".netrc", ".git-credentials", ".config/git/credentials", ".config/gh/hosts.yml", ".pgpass", ".my.cnf",
	".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".gnupg/private-keys-v1.d", ".gnupg/secring.gpg", ".password-store", ".local/share/keyrings", "Library/Keychains",
	claudefiles.Folder + "/" + claudefiles.Credentials, ".codex/auth.json",
}

var systemCredentials = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private"}

func isCredential(home, path string, u use) bool {
	if realpath.WithinAny(systemCredentials, path) ||
		strings.HasPrefix(path, "/etc/ssh/ssh_host_") && strings.HasSuffix(path, "_key") {
		return true
	}
	// Narrowing a key's mode is upkeep, and shows nothing of it.
	below, ok := belowHome(home, path)
	if !ok || u == alters {
		return false
	}
	if name, ok := strings.CutPrefix(below, ".ssh/"); ok {
		public := strings.HasSuffix(name, ".pub") || strings.HasPrefix(name, "known_hosts") || strings.HasPrefix(name, "config")
		return !public && (u.changes || name != "authorized_keys")
	}
	return below == ".ssh" && u.tree || realpath.WithinAny(homeCredentials, below)
}

// belowHome returns what follows this user's home folder, or another's.
func belowHome(home, path string) (string, bool) {
	if home != "" && realpath.Within(home, path) {
		return strings.TrimPrefix(path[len(home):], "/"), true
	}
	top, below, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if top == "home" || top == "Users" {
		_, below, _ = strings.Cut(below, "/")
		return below, true
	}
	return below, top == "root"
}

func isEnvFile(path string) bool {
	name := filepath.Base(path)
	return name == ".env" || strings.HasPrefix(name, ".env.") &&
		!options.Among(filepath.Ext(name), ".example .sample .template .dist .defaults .schema .tpl")
}

// matchesAny reports whether a pattern matches the path or a folder above it.
func matchesAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return realpath.Within(pattern, path) || doublestar.MatchUnvalidated(pattern, path) ||
			doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/")+"/**", path)
	})
}

// guardedBelow lists the paths under a folder that exist and may be guarded.
func (c *check) guardedBelow(u use, folder string) []string {
	if !c.scan.Files.IsFolder(folder) {
		return nil
	}
	named, wild := c.guardedPaths(u, folder)
	named = slices.DeleteFunc(named, func(path string) bool {
		return !realpath.Within(folder, path) || !c.Spend(1) || !c.scan.Files.Exists(path)
	})
	for _, pattern := range wild {
		if base, _ := doublestar.SplitPattern(pattern); realpath.Within(folder, base) {
			named = append(named, c.search(base, pattern)...)
		} else if realpath.Within(base, folder) {
			named = append(named, c.search(folder, pattern)...)
		}
	}
	return named
}

// guardedPaths returns what a use must be kept from: by name, and by pattern.
func (c *check) guardedPaths(u use, folder string) (named, wild []string) {
	site := &c.scan.Site
	named = slices.Concat(site.Keys, systemCredentials)
	patterns := site.Secret
	if u.changes {
		named, patterns = append(named, site.Ours...), slices.Concat(patterns, site.Protected)
		named = append(named, protected.ControlsIn(site.Workspace)...)
		// A copy of a project in a temp folder governs nothing.
		if realpath.Within(site.Workspace, folder) || !realpath.WithinAny(site.Temp, folder) ||
			filepath.Base(folder) == claudefiles.Folder {
			named = slices.Concat(named, protected.ControlsIn(folder), protected.ControlsIn(filepath.Dir(folder)))
		}
	}
	if realpath.Within(folder, site.Home) || realpath.Within(site.Home, folder) {
		for _, name := range append([]string{".ssh", ".ssh/id_rsa", ".ssh/id_ecdsa", ".ssh/id_ed25519"}, homeCredentials...) {
			named = append(named, filepath.Join(site.Home, name))
		}
	}
	for _, pattern := range patterns {
		if strings.ContainsAny(pattern, `*?[{\`) {
			wild = append(wild, pattern)
		} else {
			named = append(named, pattern)
		}
	}
	return named, wild
}

// search finds a pattern's matches on disk, the shallowest first.
func (c *check) search(folder, pattern string) (found []string) {
	depth := strings.Count(pattern, "/")
	for queue := []string{folder}; len(queue) > 0; queue = queue[1:] {
		for _, entry := range c.list(queue[0]) {
			path := filepath.Join(queue[0], entry.Name())
			if doublestar.MatchUnvalidated(pattern, path) {
				found = append(found, path)
			}
			if entry.IsDir() && (strings.Contains(pattern, "**") || strings.Count(path, "/") < depth) {
				queue = append(queue, path)
			}
		}
	}
	return found
}
