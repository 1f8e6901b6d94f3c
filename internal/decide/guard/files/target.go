package files

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
)

const (
	maxPath    = 4096 // no system call takes a longer one
	maxListed  = 8192 // folder entries looked at for one command
	anyElement = "…"  // stands for a name that is not known
)

// absolute joins a path to the command's folder. It doesn't clean it, as ".."
// after a link leads elsewhere.
func (c *check) absolute(path string) (string, bool) {
	if filepath.IsAbs(path) {
		return path, true
	}
	return c.Dir + "/" + path, c.Dir != ""
}

// resolve follows a path's links, but for the last if the link itself is meant.
func (c *check) resolve(path string, followLast bool) string {
	dir, name := filepath.Split(path)
	if followLast || name == "." || name == ".." {
		dir, name = path, ""
	}
	if c.Remote || !c.Spend(1+strings.Count(path, "/")/4) {
		return filepath.Clean(path)
	}
	resolved, err := c.scan.Files.Resolve(dir)
	if err != nil {
		return filepath.Clean(path)
	}
	return filepath.Join(resolved, name)
}

// A glob is a pattern, parted at its first element with a wildcard.
type glob struct {
	files      realpath.View
	base, rest string
	dots       bool // wildcards match a leading dot

	except  guard.Exclusions
	spelled string // the base, as the exclusions know it
}

func (c *check) glob(pattern guard.Word) (glob, bool) {
	at := strings.IndexAny(pattern.Text, "*?[")
	if at < 0 {
		at = len(pattern.Text)
	}
	at = strings.LastIndexByte(pattern.Text[:at], '/') + 1
	base, ok := c.absolute(pattern.Text[:at])
	if !ok {
		return glob{}, false
	}
	g := glob{files: c.scan.Files, base: c.resolve(base, true), rest: filepath.Clean(pattern.Text[at:]), dots: pattern.Found}
	if !strings.Contains(pattern.Text[at:], "..") {
		g.except, g.spelled = pattern.Except, pattern.Text[:at]
		// find joins a root that ends in a slash without another.
		if strings.HasSuffix(g.spelled, "//") {
			g.spelled = g.spelled[:len(g.spelled)-1]
		}
	}
	for g.rest == ".." || strings.HasPrefix(g.rest, "../") {
		g.base, g.rest = filepath.Dir(g.base), filepath.Clean("./"+g.rest[2:])
	}
	return g, true
}

// everything reports whether the pattern singles nothing out.
func (g glob) everything() bool {
	return strings.Trim(strings.NewReplacer("[!.]", "", "[^.]", "").Replace(g.rest), "*?./") == ""
}

func (g glob) matches(path string) bool {
	if path == g.base || !realpath.Within(g.base, path) {
		return false
	}
	below := strings.TrimPrefix(path[len(g.base):], "/")
	if !g.dots && !strings.HasPrefix(filepath.Base(g.rest), ".") && strings.HasPrefix(filepath.Base(below), ".") {
		return false
	}
	if g.except != "" && g.except.Cover(g.spelled, below, g.files.IsFolder(path)) {
		return false
	}
	// Matching backtracks, so a pattern of many stars is taken to match.
	if strings.Count(g.rest, "*") > 12 {
		return true
	}
	return doublestar.MatchUnvalidated(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(g.rest), below)
}

// covers reports whether the pattern matches the path or a folder above it.
func (g glob) covers(path string) bool {
	for ; len(path) > len(g.base); path = filepath.Dir(path) {
		if g.matches(path) {
			return true
		}
	}
	return false
}

// expand lists what is on disk and matches a pattern without **.
func (c *check) expand(g glob) []string {
	paths := []string{g.base}
	for element := range strings.SplitSeq(g.rest, "/") {
		var below []string
		for _, dir := range paths {
			step := glob{files: g.files, base: dir, rest: element, dots: g.dots}
			for _, entry := range c.list(dir) {
				if path := filepath.Join(dir, entry.Name()); step.matches(path) {
					below = append(below, path)
				}
			}
		}
		paths = below
	}
	return paths
}

func (c *check) list(dir string) []os.DirEntry {
	if c.listed >= maxListed || !c.Spend(2) || !c.scan.Files.IsFolder(dir) {
		return nil
	}
	if !c.scan.Sees(dir) {
		return nil
	}
	entries := c.scan.Files.List(dir, maxListed-c.listed)
	c.listed += len(entries)
	c.Spend(len(entries) / 4)
	return entries
}
