package shell

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// listing describes the files that a command would name, if it is one that lists them.
func (w *walker) listing(st state, name string, args []word) *guard.Listing {
	if st.dir == "" || w.remote {
		return nil
	}
	if in := w.stdin.content.Listing; in != nil {
		return filtered(*in, st.dir, name, options.Of(name).Parse(args))
	}
	switch {
	case name == "ls":
		line := options.Of(name).Parse(args)
		if len(line.Operands) > 1 || len(line.Operands) == 1 && w.locate(st, line.Operands[0]) != st.dir || line.Has("directory") {
			return nil
		}
		return &guard.Listing{Roots: []string{st.dir}, Whole: true, MayHold: func(path string) bool {
			return filepath.Dir(path) == st.dir && (line.Has("all", "almost-all") || filepath.Base(path)[0] != '.')
		}}
	case name == "git" && len(args) > 0 && args[0].Text == "ls-files":
		line := options.Of("git ls-files").Parse(args[1:])
		if line.Has("deleted", "unmerged") {
			return nil
		}
		l := w.below(st, line.Operands)
		if l != nil {
			l.Untracked = line.Has("others")
			l.Whole = l.Whole && (l.Untracked || !line.Has("ignored"))
		}
		return l
	case name == "git" && len(args) > 0 && args[0].Text == "grep":
		return w.searched(st, options.Of("git grep").Parse(args[1:]))
	case options.Among(name, "grep egrep fgrep rg ag"):
		return w.searched(st, options.Of(name).Parse(args))
	}
	return nil
}

// below lists what paths or patterns cover, and with none the folder at hand.
func (w *walker) below(st state, paths []word) *guard.Listing {
	l := &guard.Listing{Whole: true}
	var wanted, unwanted []string
	for _, path := range paths {
		spec := options.ReadPathspec(path.Text)
		text, from := spec.Path, st
		if spec.FromTop {
			text = cmp.Or(text, ".")
			from.dir = cmp.Or(w.repository(st.dir), st.dir)
		}
		located := w.locate(from, word{Text: text, Unknown: path.Unknown})
		switch {
		case located == "":
			return nil
		case spec.Excludes:
			unwanted = append(unwanted, located)
			continue
		}
		wanted = append(wanted, located)
		if at := strings.IndexAny(text, "*?["); at >= 0 {
			l.Whole = l.Whole && strings.Trim(text[at:], "*/") == "" && (at == 0 || text[at-1] == '/')
			located = w.locate(from, literal(filepath.Dir(text[:at]+"x")))
		}
		l.Roots = append(l.Roots, located)
	}
	if len(wanted) == 0 {
		wanted, l.Roots = []string{st.dir}, []string{st.dir}
	}
	l.MayHold = func(path string) bool {
		covers := func(pattern string) bool {
			return realpath.Within(pattern, path) ||
				guard.MatchesAcrossFolders(strings.TrimPrefix(pattern, st.dir), strings.TrimPrefix(path, st.dir))
		}
		return slices.ContainsFunc(wanted, covers) && !slices.ContainsFunc(unwanted, covers)
	}
	return l
}

// searched is the listing of grep -l. A file without the text is not in it.
func (w *walker) searched(st state, line options.Line) *guard.Listing {
	if !line.Has("files-with-matches", "files-without-match", "files") {
		return nil
	}
	patterns, paths := line.Values("regexp"), line.Operands
	if len(paths) > 0 && !line.Has("regexp", "file", "files") {
		patterns, paths = paths[:1], paths[1:]
	}
	l := w.below(st, paths)
	if l == nil {
		return nil
	}
	inPaths := l.MayHold
	plain := len(patterns) == 1 && isPlainText(patterns[0], "") && !line.Has("invert-match", "files-without-match", "file")
	l.Whole = l.Whole && line.Has("files") && !line.Has("glob", "type")
	l.MayHold = func(path string) bool {
		if !inPaths(path) || !passesGlobs(line, strings.TrimPrefix(path, st.dir+"/")) {
			return false
		}
		if !plain {
			return true
		}
		content := w.content(path)
		return content.Unknown || strings.Contains(strings.ToLower(content.Text), strings.ToLower(patterns[0].Text))
	}
	return l
}

func passesGlobs(line options.Line, path string) bool {
	names := func(globs []word, path string) bool {
		return slices.ContainsFunc(globs, func(glob word) bool {
			return guard.MatchesAcrossFolders(glob.Text, path) || guard.MatchesAcrossFolders(glob.Text, filepath.Base(path))
		})
	}
	var wanted []word
	unwanted := line.Values("exclude")
	for _, glob := range line.Values("include", "glob") {
		if strings.HasPrefix(glob.Text, "!") {
			unwanted = append(unwanted, options.From(glob, 1))
		} else if wanted = append(wanted, glob); glob.Unknown || strings.ContainsAny(glob.Text, "{/") {
			wanted = append(wanted, literal("*"))
		}
	}
	for folder := range strings.SplitSeq(filepath.Dir(path), "/") {
		if folder != "." && names(line.Values("exclude-dir"), folder) {
			return false
		}
	}
	return !names(unwanted, path) && (len(wanted) == 0 || names(wanted, path))
}

// filtered is what is left of a listing after the next command of a pipeline.
func filtered(l guard.Listing, dir, name string, line options.Line) *guard.Listing {
	switch name {
	case "sort", "uniq", "cat", "tr":
	case "head", "tail":
		l.Whole = false
	case "grep", "egrep":
		inverts, before := line.Has("invert-match"), l.MayHold
		l.Whole = l.Whole && inverts
		understood := line.HasOnly("invert-match", "null-data", "extended-regexp")
		if !understood || len(line.Operands) != 1 || line.Operands[0].Unknown || len(line.Operands[0].Text) > 256 {
			break
		}
		// Basic and extended expressions differ in these.
		text := line.Operands[0].Text
		if name == "grep" && !line.Has("extended-regexp") && strings.ContainsAny(text, "(){}|+?") {
			break
		}
		if pattern, err := regexp.CompilePOSIX(text); err == nil {
			l.MayHold = func(path string) bool {
				below := strings.TrimPrefix(path, dir+"/")
				return before(path) && pattern.MatchString(below) != inverts
			}
		}
	default:
		return nil
	}
	return &l
}

// isPlainText reports whether a regular expression has no operators but those allowed.
func isPlainText(pattern word, allowed string) bool {
	return exact(pattern) && pattern.Text != "" && !strings.ContainsFunc(pattern.Text, func(r rune) bool {
		return strings.ContainsRune("\\.*+?[](){}|^$\n", r) && !strings.ContainsRune(allowed, r)
	})
}
