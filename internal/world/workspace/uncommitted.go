package workspace

import (
	"context"
	"strings"
)

// At is a folder with no baseline, for [Workspace.Archive] and [Workspace.Unarchive] alone.
func At(dir string) *Workspace { return &Workspace{dir: dir} }

// Uncommitted gives the commit that a folder is at, and the names in it that differ from that and are not ignored.
// It fails for a folder that no commit has.
func Uncommitted(ctx context.Context, dir string, environ []string) (commit string, names []string, err error) {
	g := operatorsGit(dir, environ).with("GIT_OPTIONAL_LOCKS=0")
	found, err := g.run(ctx, "", "rev-parse", "HEAD", "HEAD:./", "--show-prefix")
	if err != nil {
		return "", nil, err
	}
	lines := strings.SplitN(found, "\n", 3)
	status, err := g.run(ctx, "", "-c", "core.fsmonitor=false", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
	for _, entry := range records(status) {
		names = append(names, strings.TrimPrefix(entry[len("XY "):], lines[len(lines)-1]))
	}
	return lines[0], names, err
}
