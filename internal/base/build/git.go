package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
)

// dirty ends the version of a tree that has uncommitted changes, as Go spells it.
const dirty = "+dirty"

// commitFormat is the one that [archived] has.
const commitFormat = "%H %ct %(describe:tags=true,match=v[0-9]*)"

// commitLine takes the commit, its time, the nearest tag, and the distance from that.
var commitLine = text.Pattern(`^([0-9a-f]{40,}) (\d+) ?(\S*?)(-\d+-g[0-9a-f]+)?$`)

// ofCommit gives a commit the version that Go would.
func ofCommit(line string) Identity {
	parts := commitLine().FindStringSubmatch(strings.TrimSpace(line))
	if parts == nil {
		return Identity{}
	}
	commit, tag, distance := parts[1], parts[3], parts[4]
	if semver.Canonical(tag) != tag {
		tag = ""
	}
	if tag != "" && distance == "" {
		return Identity{tag, commit}
	}
	seconds, _ := strconv.ParseInt(parts[2], 10, 64) // they are digits
	return Identity{module.PseudoVersion(semver.Major(tag), tag, time.Unix(seconds, 0), commit[:12]), commit}
}

// OfCheckout is the identity of the git checkout that tracks the files in dir.
func OfCheckout(ctx context.Context, dir string) (Identity, error) {
	if !filepath.IsAbs(dir) {
		return Identity{}, errors.New("the checkout's folder is not known")
	}
	git := func(args ...string) (string, error) {
		argv := append([]string{"git", "--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)
		output, err := child.Output(child.Command(ctx, dir, nil, argv...))
		return string(output), err
	}
	// An unpacked copy may lie inside somebody else's repository.
	if _, err := git("ls-files", "--error-unmatch", "."); err != nil {
		return Identity{}, fmt.Errorf("%s is not part of a git checkout: %w", dir, err)
	}
	line, noCommit := git("log", "-1", "--no-show-signature", "--format="+commitFormat)
	changes, noStatus := git("status", "--porcelain")
	if err := errors.Join(noCommit, noStatus); err != nil {
		return Identity{}, err
	}
	id := ofCommit(line)
	if id.Version == "" {
		return id, fmt.Errorf("git describes the commit as %q; use git 2.35 or later", line)
	}
	if changes != "" {
		id.Version += dirty
	}
	return id, nil
}

func sourceFolder() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(file)
}
