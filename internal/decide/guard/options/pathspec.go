package options

import "strings"

// A Pathspec is one of git's, such as ":/src" or ":(top,exclude)src", with its magic read.
type Pathspec struct {
	Path     string
	Excludes bool
	FromTop  bool // of the work tree, and not from the command's folder
}

// ReadPathspec takes a plain path too.
func ReadPathspec(text string) Pathspec {
	rest, hasMagic := strings.CutPrefix(text, ":")
	if !hasMagic {
		return Pathspec{Path: text}
	}
	if strings.HasPrefix(rest, "(") {
		magic, path, _ := strings.Cut(rest, ")")
		return Pathspec{Path: path, Excludes: strings.Contains(magic, "exclude"), FromTop: strings.Contains(magic, "top")}
	}
	path := strings.TrimLeft(rest, "/!^")
	magic := rest[:len(rest)-len(path)]
	return Pathspec{Path: strings.TrimPrefix(path, ":"), Excludes: strings.ContainsAny(magic, "!^"), FromTop: strings.Contains(magic, "/")}
}
