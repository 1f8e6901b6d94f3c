package guard

import (
	"path"
	"slices"
	"strings"
)

// Exclusions are patterns of find's -path and -name, one on each line after its
// two marks. They are text so that words can be compared.
type Exclusions string

// An Exclusion is one of them.
type Exclusion struct {
	Pattern     string
	ByName      bool // it is matched against the last element
	Pruned      bool // all below a match is left out too
	FoldersOnly bool
}

// maxExclusions bounds the work. Dropping one errs on the safe side.
const maxExclusions = 4096

// With adds an exclusion.
func (e Exclusions) With(x Exclusion) Exclusions {
	if len(e)+len(x.Pattern) > maxExclusions || strings.Contains(x.Pattern, "\n") || x.FoldersOnly && !x.Pruned {
		return e
	}
	subject, reach := "p", "s"
	if x.ByName {
		subject = "n"
	}
	if x.FoldersOnly {
		reach = "f"
	} else if x.Pruned {
		reach = "t"
	}
	return e + Exclusions(subject+reach+x.Pattern+"\n")
}

// Shared returns those that both have.
func (e Exclusions) Shared(other Exclusions) (shared Exclusions) {
	if e == other {
		return e
	}
	theirs := slices.Collect(strings.Lines(string(other)))
	for line := range strings.Lines(string(e)) {
		if slices.Contains(theirs, line) {
			shared += Exclusions(line)
		}
	}
	return shared
}

// Cover reports whether root+below, spelled as find would print it, is left out.
func (e Exclusions) Cover(root, below string, isFolder bool) bool {
	for line := range strings.Lines(string(e)) {
		byName, reach, pattern := line[0] == 'n', line[1], line[2:len(line)-1]
		for at := below; at != "." && at != "/"; at = path.Dir(at) {
			subject := root + at
			if byName {
				subject = path.Base(at)
			}
			if (at != below || reach != 'f' || isFolder) && MatchesAcrossFolders(pattern, subject) {
				return true
			}
			if reach == 's' {
				break
			}
		}
	}
	return false
}

// MatchesAcrossFolders matches as find and git do, where a wildcard takes a slash too.
func MatchesAcrossFolders(pattern, name string) bool {
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, "/", "\x00"), "[!", "[^")
	matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
