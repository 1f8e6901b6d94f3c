// Package build says which version of this program is running, however it was built.
package build

import (
	"cmp"
	"context"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"
)

// The release command sets these through the linker.
var releaseVersion, releaseCommit string

// An Identity is a module version, and the commit that it stands for. Either may be unknown, and is then empty.
type Identity struct{ Version, Commit string }

// Stamped is what the binary itself holds.
func Stamped() Identity {
	if releaseVersion != "" {
		return Identity{releaseVersion, releaseCommit}
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		if id := stampedByGo(info); id.Version != "" {
			return id
		}
	}
	return ofCommit(archived)
}

func stampedByGo(info *debug.BuildInfo) Identity {
	if info.Main.Version == "(devel)" {
		return Identity{}
	}
	id := Identity{Version: info.Main.Version}
	id.Commit, _ = module.PseudoVersionRev(id.Version) // a tag holds none
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			id.Commit = setting.Value
		}
	}
	return id
}

// Describe is the text of --version. Go stamps nothing under "go run" or in a linked
// worktree, so then it asks the checkout, which may have moved on since the build.
func Describe(ctx context.Context) string {
	id, note := Stamped(), ""
	if id.Version == "" {
		id, _ = OfCheckout(ctx, sourceFolder()) // then it stays unknown
		note = ", as its checkout is now"
	}
	if id.Version == "" {
		return "(devel), built from files that name no commit"
	}
	return id.Version + " (commit " + cmp.Or(id.Commit, "of the tag "+strings.TrimSuffix(id.Version, dirty)) + note + ")"
}
