package claude

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// absolute reads a path as the vendor does: trimmed, with ~ for its home
// (live: frame/paths).
func (at place) absolute(p string) string {
	p = strings.TrimFunc(p, func(r rune) bool { return r != '\u0085' && unicode.IsSpace(r) || r == '\ufeff' })
	switch {
	case p == "":
		return at.cwd
	case p == "~" || strings.HasPrefix(p, "~/"):
		return "/" + strings.TrimPrefix(at.home+p[1:], "/")
	case path.IsAbs(p) || at.cwd == "":
		return p
	}
	return at.cwd + "/" + p
}

// searched returns the folder of a search, and any other that its glob names.
func (at place) searched(dir, glob string) []string {
	base := place{at.absolute(dir), at.home}
	dirs := []string{base.cwd}
	alternatives, ok := expandBraces(glob)
	if !ok {
		return append(dirs, "/")
	}
	for _, pattern := range alternatives {
		if root := base.globRoot(pattern); !slices.Contains(dirs, root) {
			dirs = append(dirs, root)
		}
	}
	return dirs
}

// globRoot is the folder below which all matches lie.
func (at place) globRoot(pattern string) string {
	wild := strings.IndexAny(pattern, `*?[\!`)
	if wild < 0 {
		return at.absolute(pattern)
	}
	fixed := pattern[:strings.LastIndexByte(pattern[:wild], '/')+1]
	if slices.Contains(strings.Split(strings.ReplaceAll(pattern[len(fixed):], `\`, ""), "/"), "..") {
		return "/" // after a wildcard, .. can lead anywhere
	}
	return at.absolute(fixed)
}

// expandBraces gives up on a pattern with more alternatives than any real one.
func expandBraces(pattern string) (expanded []string, ok bool) {
	const limit = 1024
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[0]
		pending = pending[1:]
		open := strings.LastIndexByte(next, '{')
		length := strings.IndexByte(next[open+1:], '}')
		if open < 0 || length < 0 {
			expanded = append(expanded, next)
			continue
		}
		for choice := range strings.SplitSeq(next[open+1:open+1+length], ",") {
			pending = append(pending, next[:open]+choice+next[open+2+length:])
			if len(pending)+len(expanded) > limit || len(next) > 4*limit {
				return nil, false
			}
		}
	}
	return expanded, true
}
