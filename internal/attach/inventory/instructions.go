package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A reading is the instruction files so far, in the order that the model sees them.
type reading struct {
	*census
	loaded   map[string]bool
	excluded []exclusion
	imports  int
	claudeMD string // a project's own file, which keeps AGENTS.md out
}

type exclusion struct{ pattern, by string }

func (c *census) listInstructions() {
	r := reading{census: c, loaded: map[string]bool{}}
	eachSetting(c, "claudeMdExcludes", func(patterns []string, from *claudeconfig.Source) {
		for _, pattern := range patterns {
			r.excluded = append(r.excluded, exclusion{pattern, from.Path})
		}
	})
	start := Item{Status: Active}
	if on, by := c.switchedOn("CLAUDE_CODE_DISABLE_CLAUDE_MDS"); on {
		start.mark(Disabled, "CLAUDE_CODE_DISABLE_CLAUDE_MDS", by)
	}
	r.add(start.in(claudeconfig.Managed), c.places.Managed, "CLAUDE.md")
	var inline string
	if from := c.managedSetting("claudeMd", &inline); inline != "" {
		item := start.in(claudeconfig.Managed)
		item.Name, item.Path = "claudeMd", from.Path
		c.Instructions = append(c.Instructions, item)
	}
	r.addRules(start.in(claudeconfig.Managed), filepath.Join(c.places.Managed, claudefiles.Folder))
	r.add(start.in(claudeconfig.User), c.Config, "CLAUDE.md")
	r.addRules(start.in(claudeconfig.User), c.Config)

	chain := realpath.Upward(c.Dir)
	for _, dir := range chain {
		r.findClaudeMD(dir)
	}
	for _, dir := range slices.Backward(chain) {
		r.addFolder(start, dir)
	}
	start.mark(OnDemand, "once a file in its folder is read", "")
	atStart := r.claudeMD
	for _, dir := range c.nested {
		r.claudeMD = atStart
		r.findClaudeMD(dir)
		r.addFolder(start, dir)
	}
}

func (i Item) in(scope claudeconfig.Scope) Item {
	i.Scope = scope
	return i
}

func (r *reading) findClaudeMD(dir string) {
	for _, name := range []string{"CLAUDE.md", claudefiles.Folder + "/CLAUDE.md", "CLAUDE.local.md"} {
		path := filepath.Join(dir, name)
		if r.claudeMD == "" && realpath.Leads(path) && !r.loaded[resolved(path)] && (name == "CLAUDE.local.md" || !r.inMainWorktree(dir)) {
			r.claudeMD = path
		}
	}
}

// inMainWorktree reports whether dir is a parent only because this worktree
// lies inside the main one.
func (c *census) inMainWorktree(dir string) bool {
	main := c.places.Project()
	return c.top != "" && c.top != main && realpath.Within(main, dir) && !realpath.Within(c.top, dir)
}

func (r *reading) addFolder(start Item, dir string) {
	shared := start.in(claudeconfig.Project)
	if r.inMainWorktree(dir) {
		shared.mark(Disabled, "it belongs to the main worktree, around this one", "")
	}
	r.add(shared, dir, "CLAUDE.md")
	if own := filepath.Join(dir, claudefiles.Folder); resolved(own) != resolved(r.Config) {
		r.add(shared, own, "CLAUDE.md")
		r.addRules(shared, own)
	}
	r.add(start.in(claudeconfig.Local), dir, "CLAUDE.local.md")
	if r.claudeMD != "" {
		shared.mark(Shadowed, "read only where the project has no CLAUDE.md", r.claudeMD)
	}
	r.onlyNewer(&shared, "AGENTS.md")
	r.add(shared, dir, "AGENTS.md")
	r.add(shared, filepath.Join(dir, claudefiles.Folder), "AGENTS.md")
}

func (r *reading) add(item Item, dir, name string) {
	item.Name, item.Path = name, filepath.Join(dir, name)
	r.load(item, 0)
}

func (r *reading) addRules(item Item, base string) {
	for _, path := range r.markdownUnder(filepath.Join(base, "rules")) {
		rule := item
		rule.Name, rule.Path = strings.TrimPrefix(path, base+"/"), path
		if resolved(path) != filepath.Join(resolved(filepath.Dir(base)), filepath.Base(base), rule.Name) {
			r.checkExternal(&rule)
		}
		r.load(rule, 0)
	}
}

// checkExternal holds back what a project brings in from outside Dir.
func (r *reading) checkExternal(item *Item) {
	if item.Scope != claudeconfig.User && !r.state.ExternalImports && !realpath.Within(r.Dir, resolved(item.Path)) {
		item.mark(Unapproved, "it lies outside this folder, and is left out until that is approved", item.By)
	}
}

func (r *reading) load(item Item, depth int) {
	file := resolved(item.Path)
	if r.loaded[file] {
		return
	}
	doc, ok := r.readDocument(item.Path)
	if !ok {
		return
	}
	for _, excluded := range r.excluded {
		if item.Scope != claudeconfig.Managed && doublestar.MatchUnvalidated(excluded.pattern, item.Path) {
			item.mark(Disabled, "in claudeMdExcludes", excluded.by)
		}
	}
	if doc.conditional && item.Status == Active && strings.HasPrefix(item.Name, "rules/") {
		item.mark(OnDemand, "once a file that matches its paths is read", "")
	}
	r.Instructions = append(r.Instructions, item)
	if !item.inPlay() || item.Status == Unapproved {
		return
	}
	r.loaded[file] = true
	for _, target := range claudefiles.Imports(doc.body) {
		r.follow(item, target, depth+1)
	}
}

func (r *reading) follow(parent Item, target string, depth int) {
	item, dir := parent, filepath.Dir(resolved(parent.Path))
	item.Name, item.Path, item.By = "@"+target, r.absolute(dir, target), parent.Path
	if bare := strings.TrimRight(target, claudefiles.AfterImport); !realpath.Leads(item.Path) && bare != "" {
		item.Name, item.Path = "@"+bare, r.absolute(dir, bare)
		r.onlyNewer(&item, "an import that punctuation follows")
	}
	if !realpath.Leads(item.Path) || realpath.IsFolder(item.Path) { // most are mentions of people and packages
		return
	}
	if r.imports++; r.imports > maxImports {
		r.problem("stopped following @imports after %d", maxImports)
		return
	}
	if depth > claudefiles.MaxImportDepth {
		item.mark(Disabled, "more than four imports deep", parent.Path)
	}
	if !claudefiles.IsImportable(item.Path) {
		item.mark(Disabled, "not a text file", parent.Path)
	}
	r.checkExternal(&item)
	r.load(item, depth)
}
