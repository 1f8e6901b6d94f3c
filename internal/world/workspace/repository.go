package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxFirstCommitFile is the largest file in the commit of a repository that we found.
const maxFirstCommitFile = 100 << 20

// readyRepositories makes the agent's git see the copy as the operator's sees the source.
func (w *Workspace) readyRepositories(ctx context.Context, tree *workTree) error {
	for _, folder := range tree.repositories {
		err := restampIndex(filepath.Join(w.dir, folder, ".git"), func(name string, indexed indexStamp) {
			if folder != "." {
				name = folder + "/" + name
			}
			switch file := tree.files[name]; {
			case file == nil || !indexed.fits(file.original):
			case w.moved[name] != nil:
				indexed.set(w.baseline.find(name).stamp)
			default:
				indexed.set(file.entry.stamp)
			}
		})
		if err := cmp.Or(err, w.operator.withoutLocal().handDown(ctx, filepath.Join(w.dir, folder))); err != nil {
			return err
		}
	}
	if slices.Contains(tree.repositories, ".") {
		return nil
	}
	return w.foundRepository(ctx)
}

// foundRepository gives a folder that has no repository one whose only commit
// is the baseline, so that the agent can diff and commit.
func (w *Workspace) foundRepository(ctx context.Context) error {
	own, gitDir := git{dir: w.dir}, filepath.Join(w.dir, ".git")
	if err := own.initialize(ctx, w.ledger.format); err != nil {
		return err
	}
	ignores := []string{w.ledger.ignores}
	var entries []*entry
	for i, e := range w.baseline.entries {
		if e.size > maxFirstCommitFile {
			ignores = append(ignores, "/"+literalRule.Replace(e.name))
		} else {
			entries = append(entries, &w.baseline.entries[i])
		}
	}
	lines, err := w.packEntries(ctx, gitDir, entries)
	if err := cmp.Or(err, prependInfo(gitDir, "exclude", strings.Join(ignores, "\n"))); err != nil {
		return err
	}
	tree, err := own.writeTree(ctx, lines)
	if err != nil {
		return err
	}
	commit, err := own.run(ctx, "", "commit-tree", "-m", "The workspace as it was given", tree)
	if err != nil {
		return err
	}
	if _, err := own.run(ctx, "", "update-ref", "HEAD", commit); err != nil {
		return err
	}
	return restampIndex(gitDir, func(name string, indexed indexStamp) {
		if e := w.baseline.find(name); e != nil {
			indexed.set(e.stamp)
		}
	})
}

var literalRule = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// packEntries stores entries in a git directory as the agent sees them, and returns their lines for its index.
func (w *Workspace) packEntries(ctx context.Context, gitDir string, entries []*entry) (string, error) {
	var mu sync.Mutex
	var lines []string
	add := func(p *pack, e *entry) error {
		b, err := w.baseline.read(e.name)
		if w.moved[e.name] != nil {
			b, err = readAt(filepath.Join(w.dir, e.name), e.stamp)
		}
		if err != nil {
			return err
		}
		line, err := p.indexLine(e.name, b)
		mu.Lock()
		defer mu.Unlock()
		lines = append(lines, line)
		return err
	}
	err := writePack(gitDir, w.ledger.format, func(p *pack) error {
		return inBatches(ctx, entries, func(batch []*entry) error {
			for _, e := range batch {
				if err := add(p, e); err != nil {
					return err
				}
			}
			return nil
		})
	})
	// Git fills its index in linear time only from names in order.
	name := func(line string) string { return line[strings.IndexByte(line, '\t')+1:] }
	slices.SortFunc(lines, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	return strings.Join(lines, ""), err
}

// handDown gives a repository of the agent's what its git needs to see the files
// as the operator's does: the global rules, the line ends, and the filters that its
// files use. Nothing else of the configuration goes there, and its own settings stay.
func (o operator) handDown(ctx context.Context, workTree string) error {
	gitDir := filepath.Join(workTree, ".git")
	if err := prependInfo(gitDir, "exclude", o.ignores); err != nil {
		return err
	}
	setDefault := func(key, value string) error {
		g, file := git{dir: "/"}, "--file="+filepath.Join(gitDir, "config")
		if _, err := g.run(ctx, "", "config", file, "--get", key); err == nil {
			return nil
		}
		_, err := g.run(ctx, "", "config", file, "--", key, value)
		return err
	}
	if o.attributes != "" {
		// In info/attributes they would outrank the project's. Git reads this path from the top of the work tree.
		const file = ".git/info/global-attributes"
		err := writeFile(filepath.Join(workTree, file), []byte(o.attributes), 0o644)
		if err := cmp.Or(err, setDefault("core.attributesfile", file)); err != nil {
			return err
		}
	}
	var used []string
	if slices.ContainsFunc(o.settings, func(s setting) bool { return s.driver() != "" }) {
		used = filtersInUse(ctx, workTree)
	}
	for _, s := range slices.Backward(o.settings) { // the last one counts
		if s.isAboutLineEnds() || slices.Contains(used, s.driver()) {
			if err := setDefault(s.key, s.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// filtersInUse names the filters of a repository's files. One that git can't read has none.
func filtersInUse(ctx context.Context, workTree string) (drivers []string) {
	g := operator{}.withOnly(workTree, []setting{{key: "core.fsmonitor"}})
	tracked, _ := g.run(ctx, "", "ls-files", "-z")
	all, _ := attributesOf(ctx, g, "", records(tracked))
	for _, a := range all {
		if a.filter != "" && !slices.Contains(drivers, a.filter) {
			drivers = append(drivers, a.filter)
		}
	}
	return drivers
}
