package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
)

// surroundings describe the repository that a folder is the whole or a part of.
// The zero value stands for none.
type surroundings struct {
	prefix  string // the folder's path in it, by which `git apply` goes
	ignores string // the rules that reach the folder from outside it
	gitDir  string
	sha256  bool
}

func surroundingsOf(source string) surroundings {
	var s surroundings
	for dir := source; ; {
		if own, common, ok := gitdir.Of(filepath.Join(dir, ".git")); ok {
			s.gitDir, s.ignores = own, rulesBelow(filepath.Join(common, "info/exclude"), s.prefix)+s.ignores
			s.sha256 = strings.Contains(squeezed(filepath.Join(common, "config")), "objectformat=sha256")
			return s
		}
		if dir == "/" {
			return surroundings{}
		}
		s.prefix, dir = filepath.Base(dir)+"/"+s.prefix, filepath.Dir(dir)
		s.ignores = rulesBelow(filepath.Join(dir, ".gitignore"), s.prefix) + s.ignores
	}
}

// rulesBelow rewrites the ignore rules of a file for the subfolder at prefix.
func rulesBelow(file, prefix string) string {
	rules, _ := os.ReadFile(file) // there may be none
	var kept strings.Builder
	for line := range strings.Lines(string(rules)) {
		rule, negated := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "!")
		if prefix != "" && strings.Contains(strings.TrimSuffix(rule, "/"), "/") {
			var reaches bool
			if rule, reaches = descend(strings.TrimPrefix(rule, "/"), prefix); !reaches {
				continue
			}
		}
		if negated {
			kept.WriteString("!")
		}
		kept.WriteString(rule + "\n")
	}
	return kept.String()
}

func descend(rule, prefix string) (string, bool) {
	for folder := range strings.SplitSeq(strings.TrimSuffix(prefix, "/"), "/") {
		first, rest, _ := strings.Cut(rule, "/")
		if first == "**" {
			return rule, true
		}
		if match, _ := filepath.Match(first, folder); !match || rest == "" {
			return "", false
		}
		rule = rest
	}
	return "/" + rule, true
}
