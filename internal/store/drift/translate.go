// Package drift knows what differs between two runs of the same work, and what that means. Paths, ids and
// times differ as a matter of course. A decision or an outcome that differs is a divergence.
package drift

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A Translation turns the paths and ids of a taped run into those of its rerun. It is not safe for concurrent use.
type Translation struct {
	paths [][2]string // the longest first
	ids   map[string]string
}

// NewTranslation takes the rerun's folder for each of the taped run's.
func NewTranslation(folders map[string]string) *Translation {
	t := &Translation{ids: map[string]string{}}
	for _, was := range slices.Sorted(maps.Keys(folders)) {
		is := folders[was]
		if len(was) < 2 || is == "" {
			continue
		}
		// A vendor names a folder of its own after the workspace's path.
		t.paths = append(t.paths, [2]string{was, is},
			[2]string{claudefiles.Slug(was), claudefiles.Slug(is)})
	}
	slices.SortStableFunc(t.paths, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	return t
}

// Add notes that an id has become another.
func (t *Translation) Add(was, is string) {
	if was != is && was != "" && is != "" {
		t.ids[was] = is
	}
}

// Learn finds the ids in what a tool said on the tape, and says now.
func (t *Translation) Learn(taped, now string) {
	if taped = t.withPaths(taped); taped == now {
		return
	}
	was, is := labelledID().FindAllStringSubmatch(taped, -1), labelledID().FindAllStringSubmatch(now, -1)
	for i := range min(len(was), len(is)) {
		if was[i][1] == is[i][1] {
			t.Add(was[i][2], is[i][2])
		}
	}
	tapedLines, lines := strings.Split(taped, "\n"), strings.Split(now, "\n")
	for i := range min(len(tapedLines), len(lines)) {
		for _, pair := range differingWords(tapedLines[i], lines[i]) {
			if areIDs(pair[0], pair[1]) {
				t.Add(pair[0], pair[1])
			}
		}
	}
}

// Apply translates a text of the tape's.
func (t *Translation) Apply(words string) string {
	words = t.withPaths(words)
	if len(t.ids) == 0 {
		return words
	}
	var out strings.Builder
	done := 0
	for _, at := range word().FindAllStringIndex(words, -1) {
		start := at[0]
		if start > 0 && words[start-1] == '\\' { // an escape, in JSON within JSON
			start++
		}
		was := words[start:at[1]]
		is, known := t.ids[was]
		if known && (!isNumber(was) || beforeNumberID().MatchString(words[max(0, start-32):start])) {
			out.WriteString(words[done:start] + is)
			done = at[1]
		}
	}
	return out.String() + words[done:]
}

// beforeNumberID tells a process's number from any other that happens to be the same.
var beforeNumberID = text.Pattern(`(?i)(session|cell|pid|kill|process|/proc)[\w\s\\"':=/-]{0,12}$`)

func (t *Translation) withPaths(words string) string {
	if !slices.ContainsFunc(t.paths, func(p [2]string) bool { return p[0] != p[1] && strings.Contains(words, p[0]) }) {
		return words
	}
	var out strings.Builder
	for i := 0; i < len(words); {
		found := -1
		if words[i] == '/' || words[i] == '-' {
			found = slices.IndexFunc(t.paths, func(p [2]string) bool { return standsAt(words, i, p[0]) })
		}
		if found < 0 {
			out.WriteByte(words[i])
			i++
			continue
		}
		out.WriteString(t.paths[found][1])
		i += len(t.paths[found][0])
	}
	return out.String()
}

// standsAt keeps /app from being found in src/app or /apple, and its slug anywhere but in a folder's name.
func standsAt(words string, at int, path string) bool {
	before := words[:at]
	after, found := strings.CutPrefix(words[at:], path)
	if !found || after != "" && inName(after[0]) {
		return false
	}
	if path[0] != '/' {
		return strings.HasSuffix(before, "/")
	}
	if before == "" || len(before) > 1 && before[len(before)-2] == '\\' {
		return true
	}
	last := before[len(before)-1]
	isLong := strings.Count(path, "/") > 2 // it is no other path's end, and may follow an option such as -I
	return isLong || !inName(last) && !strings.ContainsRune(".~})", rune(last))
}

func inName(c byte) bool {
	return c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
