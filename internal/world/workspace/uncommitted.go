package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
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

// OverlayIgnored gives the checkout in to what git ignores both there and in from, such as installed
// dependencies. It leaves out the folders in skip.
func OverlayIgnored(ctx context.Context, from, to string, skip, environ []string) error {
	listed, err := operatorsGit(from, environ).run(ctx, "", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil || listed == "" {
		return err
	}
	inBoth, err := operatorsGit(to, environ).run(ctx, pathList(records(listed)), "check-ignore", "-z", "--stdin")
	if err != nil && !exitedWith(err, 1) { // which says that none is
		return err
	}
	var names []string
	for _, name := range records(inBoth) {
		names = append(names, filepath.Clean(name))
	}
	isIgnored := withinOrAbove(names)
	return overlay(ctx, from, to, false, func(name string) bool {
		return isIgnored(name) && !realpath.WithinAny(skip, filepath.Join(from, name))
	})
}
