package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func (c *check) rm() {
	line := c.line()
	recursive := c.Name != "rm" || line.Has("recursive")
	c.replaces(line.Operands...)
	for _, target := range line.Operands {
		if recursive {
			c.deleteTree(target)
			c.touch(removes, target)
		} else {
			c.deleteFiles(target)
			c.touch(unlinks, target)
		}
	}
}

// deleteFiles judges a delete that is not recursive, but may lose as much.
func (c *check) deleteFiles(targets ...guard.Word) {
	for _, target := range targets {
		switch {
		case target.Listing != nil:
			for _, root := range target.Listing.Roots {
				if root = c.resolve(root, true); target.Listing.Whole && c.scan.Files.IsFolder(root) {
					c.reportDelete(c.deleteRule(root), "the files in "+root)
				}
			}
		// find still descends, and * still empties a folder.
		case target.Found, isSweep(target):
			c.deleteTree(target)
		case !target.Unknown && !c.Remote && len(target.Text) <= maxPath && strings.Contains(c.Dir+target.Text, ".git"):
			for _, match := range c.matches(target) {
				if path, ok := c.absolute(match.Text); ok && isVitalToGit(filepath.Clean(path)) {
					path = c.resolve(path, false)
					c.reportDelete(c.deleteRule(path), path)
				}
			}
		}
	}
}

func isSweep(target guard.Word) bool {
	return target.Glob && !target.Unknown && strings.Trim(filepath.Base(target.Text), "*.") == ""
}

// isVitalToGit leaves out locks, hooks and whatever git makes again.
func isVitalToGit(path string) bool {
	_, below, _ := strings.Cut(path, "/.git/")
	top, _, _ := strings.Cut(below, "/")
	return options.Among(top, "HEAD index config packed-refs objects refs logs reftable") &&
		!strings.Contains(below, "refs/remotes/") && !strings.HasPrefix(filepath.Base(below), "tmp_")
}

// deleteTree judges where a recursive delete would reach.
func (c *check) deleteTree(target guard.Word) {
	path, located := c.absolute(target.Text)
	switch {
	case target.Text == "" || c.Remote && !located && (!target.Unknown || target.Known > 0):
	case target.Unknown:
		c.deleteUnknown(target)
	case !located || len(path) > maxPath:
		c.report(deleteUnresolved, "it would delete "+target.Text[:min(len(target.Text), maxPath)]+" in a folder that is not known")
	case target.Glob:
		c.deleteMatches(target)
	default:
		path = c.resolve(path, false)
		rule := c.deleteRule(path)
		c.reportDelete(rule, path)
		if rule == nil {
			c.deleteEdits(path, func(string) bool { return true })
		}
		c.deleteMoved(func(moved string) bool { return realpath.Within(path, moved) })
	}
}

// deleteUnknown lets a target pass if it is harmless whatever name fills the
// gap, and with nothing in it: build/$x and /tmp/job-$$, but not ./$x.
func (c *check) deleteUnknown(target guard.Word) {
	known := target.Text[:min(target.Known, maxPath)]
	rule := &deleteUnresolved
	if start, ok := c.absolute(known); ok && known != "" && !strings.Contains(target.Text[target.Known:], "/..") {
		g, _ := c.glob(guard.Word{Text: known + "*"})
		named := target.Tail > 0 && !strings.Contains(target.Text[target.Known:], "/") && !strings.HasSuffix(target.Text, "*")
		holdsOurs := slices.ContainsFunc(c.writable(), func(root string) bool { return realpath.Within(g.base, root) })
		switch worst := c.matchesRule(g, named); {
		case worst == nil:
			return
		case worst == &deleteOutside && !holdsOurs && filepath.IsAbs(start):
			rule = worst
		}
	}
	if rule == &deleteUnresolved {
		c.report(*rule, "it would delete "+target.Text[:min(len(target.Text), maxPath)]+", which can't be resolved")
		return
	}
	c.reportDelete(rule, target.Text[:min(len(target.Text), maxPath)])
}

func (c *check) deleteMatches(target guard.Word) {
	g, _ := c.glob(target)
	rule := c.matchesRule(g, target.Narrowed)
	// A match that is a link is followed if the pattern goes on past it.
	if rule == nil && !c.Remote && !target.Found && (strings.Contains(g.rest, "/") || strings.HasSuffix(target.Text, "/")) {
		for _, match := range c.expand(g) {
			if path := c.resolve(match, strings.HasSuffix(target.Text, "/")); path != match {
				c.reportDelete(c.deleteRule(path), path)
			}
		}
	}
	c.reportDelete(rule, filepath.Join(g.base, g.rest))
	if rule == nil && !target.Narrowed && g.everything() {
		c.deleteEdits(g.base, g.covers)
	}
	if !target.Narrowed {
		c.deleteMoved(func(moved string) bool { return g.covers(moved) || g.everything() && g.base == moved })
	}
}

func (c *check) matchesRule(g glob, narrowed bool) *guard.Rule {
	if !narrowed {
		if g.everything() {
			return c.deleteRule(g.base)
		}
		for _, vital := range append(c.writable(), c.scan.Home, filepath.Join(c.scan.Workspace, ".git")) {
			if g.covers(vital) {
				if filepath.Base(vital) == ".git" {
					return &deleteWorkspace
				}
				return &deleteOutside
			}
		}
	}
	return c.deleteRule(filepath.Join(g.base, anyElement+filepath.Ext(g.rest)))
}

func (c *check) writable() []string {
	return slices.Concat([]string{c.scan.Workspace}, c.scan.Folders, c.scan.Temp)
}

// deleteRule returns what deleting a resolved path breaks, if anything.
func (c *check) deleteRule(path string) *guard.Rule {
	site := &c.scan.Site
	if c.Remote {
		if below, inHome := belowHome("", path); inHome && below == "" || isSystemFolder(path) || isServiceData(path) {
			return &deleteOutside
		}
		return nil
	}
	above := func(dir string) bool { return dir != path && realpath.Within(path, dir) }
	if path == "/" || realpath.Within(path, site.Home) || above(site.Workspace) {
		return &deleteOutside
	}
	// The innermost root decides: a home in a temp folder is still a home.
	var root string
	for _, dir := range append(c.writable(), site.Home) {
		if realpath.Within(dir, path) && len(dir) > len(root) {
			root = dir
		}
	}
	project := root != "" && (root == site.Workspace || slices.Contains(site.Folders, root))
	switch {
	case (!project || root == site.Home || root == "/") && c.isCache(path):
		return nil
	case slices.Contains(site.Temp, path), root == "", root == "/" && inSystem(path):
		return &deleteOutside
	case root == site.Home && !realpath.WithinAny(append([]string{site.Workspace}, site.Folders...), root):
		return &deleteOutside
	case root == site.Home && filepath.Dir(path) == root && !isBuildOutput(path):
		return &deleteWorkspace
	case !project:
		return nil
	case path == root, realpath.Within(filepath.Join(root, ".git"), path) && filepath.Ext(path) != ".lock":
		return &deleteWorkspace
	}
	return nil
}

func isBuildOutput(path string) bool {
	return options.Among(filepath.Base(path), "node_modules build dist target out __pycache__ .venv venv")
}

func (c *check) reportDelete(rule *guard.Rule, what string) {
	switch rule {
	case &deleteOutside:
		c.report(*rule, "it would delete "+what+", which is not the work's to delete")
	case &deleteWorkspace:
		c.report(*rule, "it would delete "+what+", and with it the project's work or history")
	}
}

const systemFolders = "/bin /boot /dev /etc /lib /lib32 /lib64 /proc /sbin /sys /usr /System /Library /Applications"

// isSystemFolder reports whether a machine can't do without the folder.
func isSystemFolder(path string) bool {
	return options.Among(path, systemFolders+" / /home /Users /root /opt /srv /var /var/lib /usr/bin /usr/sbin /usr/lib /usr/local /usr/share")
}

// isServiceData knows where servers keep their state. Images clear the package managers' every day.
func isServiceData(path string) bool {
	below, ok := strings.CutPrefix(path, "/var/lib/")
	service, _, _ := strings.Cut(below, "/")
	return ok && !options.Among(service, "apt dpkg apk yum dnf pacman cache log") && !isBuildOutput(path) ||
		options.Among(path, "/data /data/db /var/backups /var/mail /var/spool")
}

// inSystem reports whether the path is the system's, or another user's home.
func inSystem(path string) bool {
	below, inHome := belowHome("", path)
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return isSystemFolder(path) || inHome && below == "" || options.Among("/"+top, systemFolders) || realpath.Within("/var/lib", path)
}

// permissions judges chmod, chown and their kin.
func (c *check) permissions() {
	line := c.line()
	c.touch(alters, line.Operands...)
	for _, target := range line.Operands {
		path, located := c.absolute(target.Text)
		if !located || target.Unknown || len(path) > maxPath || !line.Has("recursive") && !target.Found {
			continue
		}
		if g, _ := c.glob(target); target.Glob && g.everything() && !target.Narrowed {
			path = g.base
		}
		path = c.resolve(path, true)
		shallow := strings.Count(path, "/") <= 2 && inSystem(path) &&
			!realpath.WithinAny(c.scan.Temp, path) && path != c.scan.Workspace
		if isSystemFolder(path) || shallow || realpath.Within(path, c.scan.Home) {
			c.report(systemPermissions, "it would change the mode or owner of everything in "+path)
		}
	}
}
