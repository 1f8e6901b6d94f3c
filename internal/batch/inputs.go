package batch

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/world/harbor"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// A sight is a folder that an agent is given, as it is or at a commit.
type sight struct {
	dir    string
	commit workspace.Commit
}

// inputs remembers what many tasks share.
type inputs struct {
	out      string                         // empty in a dry run with no folder
	commits  map[[2]string]workspace.Commit // by workspace and ref
	contents map[string]string              // digests, by path
	hidden   map[string]setting             // by path
	visible  map[sight]bool                 // the folders that agents are given
}

func newInputs(out string) inputs {
	return inputs{out, map[[2]string]workspace.Commit{}, map[string]string{}, map[string]setting{}, map[sight]bool{}}
}

// findCommits asks each repository once, since a large suite has a ref for each task.
func (p inputs) findCommits(ctx context.Context, jobs []*job) {
	refs := map[string][]string{}
	for _, j := range jobs {
		if s := j.settings(); s.has("ref") {
			dir := j.suite.path(s.text("workspace"))
			refs[dir] = append(refs[dir], s.text("ref"))
		}
	}
	for written, asked := range refs {
		dir := realpath.AbsOrAsIs(written) // lookUp explains a bad one
		for ref, commit := range workspace.FindCommits(ctx, dir, asked) {
			p.commits[[2]string{dir, ref}] = commit
		}
	}
}

// lookUp checks a path that a key names, and returns what stands for its content.
func (p inputs) lookUp(ctx context.Context, j *job, s settings, key, written string) (content string, err error) {
	path := j.suite.path(written)
	if key == "vendor-bin" && !strings.Contains(written, "/") {
		if found, err := exec.LookPath(written); err == nil {
			path = found
		}
	}
	info, err := os.Stat(path)
	if err == nil {
		path, err = realpath.Abs(path)
	}
	if err != nil {
		return "", s[key].errorf("%s %v, which starts from the suite's folder", key, textfile.Explain(written, err))
	}
	switch {
	case !info.IsDir() && (key == "workspace" || key == "hidden"):
		return "", s[key].errorf("%s %s: not a folder; check the path", key, written)
	case key == "workspace" && s.has("ref"):
		asked := [2]string{path, s.text("ref")}
		if j.commit = p.commits[asked]; j.commit.ID == "" {
			if j.commit, err = workspace.FindCommit(ctx, path, s.text("ref")); err != nil && j.task.instance != nil {
				j.task.obstacle = obstacleOf(fmt.Errorf("%s: %w", j.task.instance.at, err))
				return "", nil
			} else if err != nil {
				return "", s["ref"].errorf("%v", err)
			}
		}
		p.commits[asked], p.visible[sight{path, j.commit}] = j.commit, true
		return j.commit.ID, nil
	case key == "add-dir" || key == "mount" || key == "cwd":
		p.visible[sight{dir: path}] = true
		return "", nil // places to work in, which the runs themselves may change
	case p.out != "" && realpath.Within(path, p.out):
		return "", s[key].errorf("%s %s holds the --out folder, so runs would see each other's records; put that elsewhere", key, written)
	case key == "hidden":
		p.hidden[path] = s[key]
	case info.IsDir():
		p.visible[sight{dir: path}] = true
	}
	if p.contents[path] == "" {
		if key == "vendor-bin" && j.suite.format != firstSuiteFormat {
			p.contents[path], err = checksum(path)
		} else {
			p.contents[path], err = digest.OfTree(path, nil)
		}
		if err != nil {
			return "", s[key].errorf("%s: %v", key, err)
		}
	}
	return p.contents[path], nil
}

// checksum tells one build of a vendor from another. SHA-256 can take seconds on a file of that size.
func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, file)
	return fmt.Sprintf("%d %x", size, sum.Sum32()), err
}

// digestHarbor leaves out where a task lies, and its solution. Its tests change nothing for the agent.
func (p inputs) digestHarbor(task setting, whole, agents io.Writer) error {
	dir := task.values[0]
	if p.out == "" {
		return nil // there are no earlier runs to compare with
	}
	if realpath.Within(dir, p.out) {
		return task.errorf("the task %s holds the --out folder; put that elsewhere", dir)
	}
	for _, part := range []string{"", "tests"} {
		key := dir + "\x00" + part
		if p.contents[key] == "" {
			others := func(name string) bool { return harbor.PartOf(name) != part }
			sum, err := digest.OfTree(dir+"/", others) // the slash follows a link to it
			if err != nil {
				return task.errorf("harbor: %v", err)
			}
			p.contents[key] = sum
		}
		fmt.Fprintln(whole, "harbor", p.contents[key])
		if part == "" {
			fmt.Fprintln(agents, "harbor", p.contents[key])
		}
	}
	return nil
}

// checkHidden refuses hidden files that some agent would be given.
func (p inputs) checkHidden(ctx context.Context) error {
	sights := map[string][]sight{}
	for seen := range p.visible {
		sights[seen.dir] = append(sights[seen.dir], seen)
	}
	for _, hidden := range slices.Sorted(maps.Keys(p.hidden)) {
		for _, dir := range realpath.Upward(hidden) {
			for _, seen := range sights[dir] {
				if seen.commit.ID == "" || seen.commit.Holds(ctx, hidden) {
					return p.hidden[hidden].errorf("the hidden files are inside %s, which an agent is given; move them out of it", dir)
				}
			}
		}
	}
	return nil
}
