package batch

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
)

const (
	// statementMark stands for the problem's text in a prompt, and idMark for the instance in an image's name.
	statementMark = "{problem_statement}"
	idMark        = "{id}"

	instancePrompt = "Resolve the issue below by changing the repository in the working directory.\n\n" + statementMark
	// activation gives every shell the image's environment, which not each vendor's would read by itself.
	activation    = "BASH_ENV=/root/.bashrc"
	instanceImage = "docker.io/swebench/sweb.eval.x86_64." + idMark + ":latest"
)

// dropLaterHistory leaves an image's repository only what led to its HEAD. An image may have one commit of its own.
const dropLaterHistory = `git merge-base --is-ancestor %[1]s HEAD && test "$(git rev-list --count %[1]s..HEAD)" -le 1 ||
	{ echo "the image's repository is not at the instance's base_commit"; exit 1; }
git for-each-ref --no-merged HEAD --format='delete %%(refname)' | git update-ref --no-deref --stdin
rm -f .git/FETCH_HEAD .git/ORIG_HEAD
git reflog expire --expire=now --all
git gc --quiet --prune=now
`

// A swebenchEntry has the keys that only such an entry of tasks takes.
type swebenchEntry struct{ file, repos *place }

// readSWEbench adds a task for each instance. Each gets the entry's other keys.
func (r suiteReader) readSWEbench(listed *entry, own swebenchEntry) error {
	name, cloneOf := own.file.node.String(), r.clones(own.repos)
	if listed.name != "" || listed.settings.has("harbor") {
		listed.node.Fail("swebench names tasks that have ids of their own; leave out id and harbor")
	}
	if err := listed.err(); err != nil {
		return err
	}
	instances, err := readInstances(r.path(name), name)
	if err != nil {
		return own.file.errorf("swebench %v", err)
	}
	for _, one := range instances {
		e := listed.named(one.ID)
		err := one.problem
		if err == nil && r.ids[one.ID] {
			err = fmt.Errorf("%s: an earlier task has the id %q too; keep one of them", one.at, one.ID)
		}
		if !isName(one.ID) || r.ids[one.ID] {
			e.name = one.at
		}
		if err == nil {
			err = e.becomeInstance(one, cloneOf)
		}
		if err != nil {
			e.obstacle = obstacleOf(err)
		}
		r.add(e)
	}
	return listed.err()
}

func (e *entry) becomeInstance(one *instance, cloneOf func(repo string) string) error {
	metadata, err := json.Marshal(one.about)
	if err != nil {
		return err
	}
	var tags []string
	for _, tag := range []string{one.Repo, one.Difficulty} {
		if tag != "" {
			tags = append(tags, tag)
		}
	}
	e.instance = one
	e.label(tags, metadata)
	if cloneOf == nil {
		return nil
	}
	clone := cloneOf(one.Repo)
	if clone == "" {
		return fmt.Errorf("%s: repos has no clone of %q; add one", one.at, one.Repo)
	}
	e.setPath("workspace", clone)
	e.setFlag("ref", one.BaseCommit)
	return nil
}

// clones reads a map from OWNER/NAME to a clone, or a folder of clones. It is nil without either.
func (r suiteReader) clones(repos *place) func(repo string) string {
	if repos == nil {
		return nil
	}
	if repos.node.IsMap() {
		named := map[string]string{}
		repos.node.Each(func(repo, clone yamldoc.Node) { named[repo.String()] = clone.String() })
		return func(repo string) string { return named[repo] }
	}
	folder := repos.node.String()
	if !realpath.IsFolder(r.path(folder)) {
		repos.node.Fail("repos %s: not a folder; name a folder of clones, or a map from OWNER/NAME to each", folder)
	}
	return func(repo string) string {
		for _, name := range []string{repo, strings.ReplaceAll(repo, "/", "__"), path.Base(repo)} {
			if clone := filepath.Join(folder, name); filepath.IsLocal(name) && realpath.Exists(filepath.Join(r.path(clone), ".git")) {
				return clone
			}
		}
		return ""
	}
}

// complete adds to a run's settings what the suite has left unsaid.
func (one *instance) complete(s settings, at place) {
	imply := func(key, value string, unless ...string) {
		if !slices.ContainsFunc(append(unless, key), s.has) {
			s[key] = flagAt(at, value)
		}
	}
	fill := func(key, mark, value string) {
		if s.has(key) {
			s[key] = flagAt(s[key].place, strings.ReplaceAll(s.text(key), mark, value))
		}
	}
	imply("prompt", instancePrompt)
	fill("prompt", statementMark, one.Statement)
	imply("stock", "true", "offer")
	if s.has("ref") {
		imply("sandbox", "true", "image") // or the agent could read the clone, and the file of instances
	} else {
		imply("image", instanceImage)
		imply("workdir", "/testbed")
		s["env"] = setting{place: at, values: append([]string{activation}, s["env"].values...), isFlag: true}
		s["setup"] = flagAt(cmp.Or(s["setup"].place, at), fmt.Sprintf(dropLaterHistory, one.BaseCommit)+s.text("setup"))
	}
	fill("image", idMark, strings.ToLower(strings.ReplaceAll(one.ID, "__", "_1776_")))
	if s.confined() {
		imply("decisions", "observe", "allow", "frame")
	}
}
