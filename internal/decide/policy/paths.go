package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// anchors are the resolved folders that a policy's paths start from.
type anchors struct {
	files     realpath.View
	homes     []string // the operator's, and a confined agent's
	workspace string
	original  string // what the workspace is a copy of, if it is one
	top       string // of the git repository that holds the user's own files
}

// absolute anchors a file's patterns. base is the folder of a repository's file,
// and empty for the user's.
func (a anchors) absolute(patterns []string, base string) (all []string) {
	for _, pattern := range patterns {
		rest, fromHome := strings.CutPrefix(pattern, "~")
		switch {
		case fromHome:
			for _, home := range a.homes {
				all = appendNew(all, a.joined(home, rest))
			}
		case filepath.IsAbs(pattern):
			all = appendNew(all, a.joined("/", pattern))
		case base != "":
			all = appendNew(all, a.inProject(base, pattern))
		default:
			all = appendNew(all, a.joined(a.workspace, pattern))
			all = appendNew(all, a.inProject(a.top, pattern))
		}
	}
	return all
}

// inProject anchors a pattern among the user's own files, and in their copy too.
func (a anchors) inProject(base, pattern string) []string {
	all := a.joined(base, pattern)
	if a.original == "" || base == "" {
		return all
	}
	whole := filepath.Join(literal(base), pattern)
	for _, rest := range remainders(strings.Split(whole, "/"), strings.Split(a.original, "/")) {
		all = append(all, a.joined(a.workspace, rest)...)
	}
	return all
}

// remainders are the patterns that match, within a folder, what a longer one matches there.
func remainders(pattern, folder []string) []string {
	switch {
	case len(pattern) == 0 || len(folder) == 0:
		return []string{filepath.Join(pattern...)}
	case pattern[0] == "**":
		return appendNew(remainders(pattern[1:], folder), remainders(pattern, folder[1:]))
	case doublestar.MatchUnvalidated(pattern[0], folder[0]):
		return remainders(pattern[1:], folder[1:])
	}
	return nil
}

// joined is a pattern below a folder, both as written and through its links.
func (a anchors) joined(folder, pattern string) []string {
	if folder == "" {
		return nil
	}
	whole := filepath.Join(literal(folder), pattern)
	fixed, wild := doublestar.SplitPattern(whole + "/*")
	linked := filepath.Join(literal(a.resolved(fixed)), strings.TrimSuffix(wild, "*"))
	return slices.Compact([]string{whole, linked})
}

// literal is the pattern that matches just this path.
func literal(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if strings.IndexByte(`*?[]{}\`, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}
