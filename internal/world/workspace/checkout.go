package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// CheckOut makes a repository of this commit, with as much of its past as
// `git describe` needs, since builds take their version from that. A clone would
// bring the later commits, and with them, often, the task's solution.
func (c Commit) CheckOut(ctx context.Context, dir string) error {
	return c.checkOut(ctx, dir, c.fetchToDescribe)
}

func (c Commit) checkOut(ctx context.Context, dir string, fetch func(ctx context.Context, own git) error) error {
	format := sha1Format
	if len(c.ID) == 64 {
		format = sha256Format
	}
	err := git{dir: dir}.initialize(ctx, format)
	if err == nil {
		err = fetchTrusted(ctx, dir, fetch)
	}
	if err == nil {
		err = c.writeFiles(ctx, dir)
	}
	if err != nil {
		return fmt.Errorf("checking out %s: %w", c.ID, err)
	}
	return nil
}

func fetchTrusted(ctx context.Context, dir string, fetch func(ctx context.Context, own git) error) error {
	// The operator's git has accepted the repository, whoever owns it. Only a file says so to the other end of a fetch.
	trust := filepath.Join(dir, ".git", "trust")
	if err := os.WriteFile(trust, []byte("[safe]\ndirectory = *\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(trust)
	return fetch(ctx, git{dir: dir}.with("GIT_CONFIG_GLOBAL="+trust))
}

func (c Commit) fetchToDescribe(ctx context.Context, own git) error {
	// With no tag to go by, describe fails, and the commit comes alone.
	const exact = "--abbrev=40"
	depth, wanted := 1, map[string]string{}
	for _, kind := range []string{"--tags", "--no-tags"} {
		described, err := c.ask(ctx, "describe", kind, "--long", exact, c.ID)
		if parts := strings.Split(described, "-"); err == nil && len(parts) >= 3 {
			distance, _ := strconv.Atoi(parts[len(parts)-2]) // --long always has it
			depth, wanted[kind] = max(depth, distance+1), described
		}
	}
	if err := c.fetch(ctx, own, depth, len(wanted) > 0); err != nil {
		return err
	}
	for kind, described := range wanted {
		// Around a merge, a cut in the history can change the count.
		if got, _ := own.run(ctx, "", "describe", kind, "--long", exact, c.ID); got != described {
			return c.fetch(ctx, own, math.MaxInt32, true)
		}
	}
	return nil
}

// fetch brings the commit to a depth, and perhaps the tags of the commits that came.
func (c Commit) fetch(ctx context.Context, own git, depth int, withTags bool) error {
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", c.repository}
	if _, err := own.run(ctx, "", append(fetch, "--depth="+strconv.Itoa(depth), c.ID)...); err != nil || !withTags {
		return err
	}
	history, errHistory := own.run(ctx, "", "rev-list", c.ID)
	tags, errTags := c.ask(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
	if err := errors.Join(errHistory, errTags); err != nil {
		return err
	}
	commits := strings.Fields(history)
	slices.Sort(commits)
	var refspecs strings.Builder
	for line := range strings.Lines(tags) {
		if fields := strings.Fields(line); has(commits, fields[len(fields)-1]) {
			fmt.Fprintf(&refspecs, "%s:%[1]s\n", fields[0])
		}
	}
	if refspecs.Len() == 0 {
		return nil
	}
	_, err := own.run(ctx, refspecs.String(), append(fetch, "--stdin")...)
	return err
}

// writeFiles checks the commit out as the operator's git would, with its filters and line ends.
func (c Commit) writeFiles(ctx context.Context, dir string) error {
	o, err := readOperator(ctx, c.repository, nil)
	if err != nil {
		return err
	}
	gitDir := filepath.Join(dir, ".git")
	_, common, _ := gitdir.Of(filepath.Join(c.repository, ".git"))
	common = cmp.Or(common, c.repository) // it is bare
	for _, name := range []string{"exclude", "attributes"} {
		if err := prependInfo(gitDir, name, readRules(filepath.Join(common, "info", name))); err != nil {
			return err
		}
	}
	// First with no filter, which may be a script among these files.
	own := git{dir: dir}
	if _, err := own.run(ctx, "", "reset", "--quiet", "--hard", c.ID); err != nil {
		return err
	}
	if err := o.handDown(ctx, dir); err != nil {
		return err
	}
	tracked, err := own.run(ctx, "", "ls-files", "-z")
	if err != nil {
		return err
	}
	all, err := attributesOf(ctx, own, "", records(tracked))
	if err != nil {
		return err
	}
	var again []string
	for _, name := range records(tracked) {
		path, filter := filepath.Join(dir, name), all[name].filter
		mayDiffer := o.hasFilter(filter) || o.convertsLineEnds() || o.attributes != ""
		if is, _ := stampOf(path); !is.isRegular() || !mayDiffer {
			continue
		}
		if filter == lfs && o.hasFilter(lfs) {
			err = c.copyLFSObject(path, o.lfsStore(common), gitDir)
		} else {
			err = copyFilterKeys(ctx, filter, common, gitDir)
		}
		// Git writes only a file that looks changed.
		if err := cmp.Or(err, anywhere.setTime(path, unix.Timespec{Sec: 1})); err != nil {
			return err
		}
		again = append(again, name)
	}
	filtering := o.withOnly(dir, nil).with("GIT_LFS_SKIP_SMUDGE=0")
	_, err = filtering.run(ctx, pathList(again), "checkout-index", "--force", "--index", "-z", "--stdin")
	return err
}

var lfsPointer = text.Pattern(
	`^version https://\S+\n(?:ext-.*\n)*oid sha256:(([0-9a-f]{2})([0-9a-f]{2})[0-9a-f]{60})\n`)

// copyLFSObject brings the object that a pointer names, and none of a later commit's.
func (c Commit) copyLFSObject(pointer, store, gitDir string) error {
	content, err := readRegular(pointer, 1024)
	match := lfsPointer().FindStringSubmatch(string(content))
	if match == nil {
		return err
	}
	object := filepath.Join("objects", match[2], match[3], match[1])
	if !realpath.IsFile(filepath.Join(store, object)) {
		return fmt.Errorf("%s lacks the content of %s; run `git lfs fetch origin %s` there",
			c.repository, filepath.Base(pointer), c.ID)
	}
	target := filepath.Join(gitDir, lfs, object)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return CopyFile(filepath.Join(store, object), target, 0o644)
}
