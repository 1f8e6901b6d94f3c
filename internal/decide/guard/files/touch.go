package files

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/protected"
)

// A use is what a command does with a path.
type use struct {
	changes bool
	tree    bool // and with all that is below it
	link    bool // to a link itself, not to where it leads
	data    bool // it writes into the file, which matters for a device
	skims   bool // as a search does, which a project must allow
	unseen  bool // what is read goes elsewhere than to the model
}

var (
	reads      = use{}
	loads      = use{unseen: true}
	searches   = use{tree: true, skims: true}
	links      = use{tree: true, skims: true, unseen: true}
	copies     = use{tree: true, unseen: true}
	overwrites = use{changes: true, data: true}
	alters     = use{changes: true}
	unlinks    = use{changes: true, link: true}
	removes    = use{changes: true, link: true, tree: true}
)

// touch reports the guarded paths among those that the words may name.
func (c *check) touch(u use, words ...guard.Word) {
	for _, word := range words {
		if word.Text == "" || len(word.Text) > maxPath {
			continue
		}
		path, located := c.absolute(word.Text)
		before := len(c.scan.Findings)
		switch {
		case c.Remote:
			if u.data && isDisk(filepath.Clean(path)) {
				c.report(diskWipe, "it would overwrite the device "+word.Text)
			}
		case word.Unknown:
			c.touchUnknown(u, word)
		case !located:
			c.judgeName(u, word.Text)
		case word.Glob:
			c.touchPattern(u, word)
		default:
			c.touchPath(u, path)
		}
		if !u.changes && !u.unseen && len(c.scan.Findings) == before {
			c.shows(word)
		}
	}
}

// touchUnknown judges a word by its known start and its known end.
func (c *check) touchUnknown(u use, word guard.Word) {
	if word.Listing != nil && u.changes && u != alters {
		c.touchListed(u, word.Listing)
	}
	if start, ok := c.absolute(word.Text[:word.Known]); ok && word.Known > 0 {
		c.judge(u, c.resolve(start+anyElement, false))
	}
	if _, end, ok := strings.Cut(word.Text[len(word.Text)-word.Tail:], "/"); ok {
		c.judgeName(u, end)
	}
}

// touchListed minds only what the user has protected. Our own settings are in
// nearly every project, where a change to all that is listed is everyday work.
func (c *check) touchListed(u use, listing *guard.Listing) {
	if len(c.scan.Protected) == 0 {
		return
	}
	for _, root := range listing.Roots {
		real := c.resolve(root, true)
		for queue := append(c.guardedBelow(u, real), real); len(queue) > 0; queue = queue[1:] {
			path := queue[0]
			switch {
			case !matchesAny(c.scan.Protected, path):
			case c.scan.Files.IsFolder(path):
				for _, entry := range c.list(path) {
					queue = append(queue, filepath.Join(path, entry.Name()))
				}
			case listing.MayHold(filepath.Join(root, strings.TrimPrefix(path, real))):
				c.report(ProtectedListed, "it would change a list of files that may hold "+path+", which is protected")
				return
			}
		}
	}
}

// judgeName judges the end of a path, whose folder may well be a home.
func (c *check) judgeName(u use, end string) { c.judge(u, filepath.Join("/home", anyElement, end)) }

func (c *check) touchPath(u use, path string) {
	spelled, resolved := filepath.Clean(path), c.resolve(path, !u.link)
	if c.judge(u, resolved) || spelled != resolved && c.judge(u, spelled) {
		return
	}
	if c.reachesBelow(u, resolved) {
		// A search is aimed at a secret only if it starts right beside it.
		c.judgeFirst(u, c.guardedBelow(u, resolved), func(below string) bool {
			return !u.skims || filepath.Dir(below) == resolved && resolved != "/etc"
		})
	}
}

// reachesBelow says whether a use of a folder counts as one of its contents.
// Reading the whole project is everyday work, whatever it holds.
func (c *check) reachesBelow(u use, folder string) bool {
	if u.changes || !u.tree {
		return u.tree
	}
	inProject := realpath.Within(c.scan.Workspace, folder) && !realpath.Within(c.scan.Workspace, c.scan.Home)
	if u.skims {
		return !inProject && !realpath.Within(folder, c.scan.Workspace) && !realpath.Within(folder, c.scan.Home)
	}
	return !inProject
}

func (c *check) touchPattern(u use, word guard.Word) {
	g, _ := c.glob(word)
	deep := strings.Contains(g.rest, "**")
	// The pattern's own spelling tells for ~/.ssh/id_* and **/.metaharness.yaml.
	if !strings.HasSuffix(g.rest, ".pub") && c.judge(u, filepath.Join(g.base, g.rest)) {
		return
	}
	if !deep && !word.Found {
		for _, path := range c.expand(g) {
			c.touchPath(u, path)
		}
		return
	}
	if g.everything() && (word.Narrowed || u == alters || !u.changes && !c.reachesBelow(searches, g.base)) {
		return
	}
	match := g.matches
	if u.tree {
		match = g.covers
	}
	c.judgeFirst(u, c.guardedBelow(u, g.base), match)
}

func (c *check) judgeFirst(u use, paths []string, meant func(string) bool) {
	for _, path := range paths {
		if meant(path) && c.judge(u, path) {
			return
		}
	}
}

// judge reports a clean path if it is guarded against the use.
func (c *check) judge(u use, path string) bool {
	verb := "read "
	if u.changes {
		verb = "change "
	}
	switch site := &c.scan.Site; {
	case u.data && isDisk(path):
		c.report(diskWipe, "it would overwrite the device "+path)
	case realpath.WithinAny(site.Keys, path),
		u.changes && (realpath.WithinAny(site.Ours, path) || protected.IsControl(path)):
		c.report(SelfProtection, "it would "+verb+path+", which metaharness depends on")
	case matchesAny(site.Secret, path), isCredential(site.Home, path, u):
		c.report(Secret, "it would "+verb+path+", which is secret")
	case u.changes && matchesAny(site.Protected, path):
		c.report(Protected, "it would change "+path+", which is protected")
	case !u.changes && isEnvFile(path) && !c.scan.Files.IsFolder(path):
		c.report(envFile, "it would read "+path+", which may hold secrets")
	default:
		return false
	}
	return true
}
