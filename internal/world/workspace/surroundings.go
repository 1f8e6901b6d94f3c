package workspace

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// surroundings describe the repository that a folder is the whole or a part of.
// The zero value stands for none.
type surroundings struct {
	prefix  string // the folder's path in it, by which `git apply` goes
	ignores string // the rules that reach the folder from outside it
	// attributes are the .gitattributes files above the folder, by their paths in the repository.
	attributes        map[string]string
	infoAttributes    string
	gitDir, commonDir string
}

func surroundingsOf(source string) surroundings {
	top := source
	var s surroundings
	for {
		var found bool
		if s.gitDir, s.commonDir, found = gitdir.Of(filepath.Join(top, ".git")); found {
			break
		}
		if top == "/" {
			return surroundings{}
		}
		s.prefix, top = filepath.Base(top)+"/"+s.prefix, filepath.Dir(top)
		s.ignores = rulesBelow(readRules(filepath.Join(top, ".gitignore")), s.prefix) + s.ignores
	}
	s.ignores = rulesBelow(readRules(filepath.Join(s.commonDir, "info/exclude")), s.prefix) + s.ignores
	s.infoAttributes = readRules(filepath.Join(s.commonDir, "info/attributes"))
	s.attributes = map[string]string{}
	for _, folder := range realpath.Upward(filepath.Clean(s.prefix)) {
		name := filepath.Join(filepath.Dir(folder), ".gitattributes")
		if rules := readRules(filepath.Join(top, name)); rules != "" {
			s.attributes[name] = rules
		}
	}
	return s
}

// rulesBelow rewrites ignore rules for the subfolder at prefix.
func rulesBelow(rules, prefix string) string {
	var kept strings.Builder
	for line := range strings.Lines(rules) {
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
