package workspace

import (
	"context"
	"slices"
	"strings"
)

// lfs is the name of Git LFS's filter.
const lfs = "lfs"

// attributes say how git converts a file on its way into a repository.
type attributes struct {
	filter               string
	encoded, ident, text bool
}

// attributesOf returns those of names that have any. prefix leads from git's folder to theirs.
func attributesOf(ctx context.Context, g git, prefix string, names []string) (map[string]attributes, error) {
	var paths strings.Builder
	for _, name := range names {
		paths.WriteString(prefix + name + "\x00")
	}
	out, err := g.with("GIT_FLUSH=0").run(ctx, paths.String(), "check-attr", "--all", "-z", "--stdin")
	if err != nil {
		return nil, err
	}
	all := map[string]attributes{}
	for fields := range slices.Chunk(records(out), 3) {
		if len(fields) < 3 || fields[2] == "unset" {
			continue
		}
		name, value := strings.TrimPrefix(fields[0], prefix), fields[2]
		a := all[name]
		switch fields[1] {
		case "filter":
			a.filter = value
		case "working-tree-encoding":
			a.encoded = true
		case "ident":
			a.ident = true
		case "text", "eol", "crlf":
			a.text = a.text || value != "auto" // which spares binary files
		default:
			continue
		}
		all[name] = a
	}
	return all, nil
}
