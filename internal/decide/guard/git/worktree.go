package git

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func (g *call) reset(l options.Line) {
	mode, chosen := l.Last("hard", "soft", "mixed", "merge", "keep")
	doubtful := func(w guard.Word) bool { return options.Opaque(w) && !suggestsName(w) }
	switch words := beforeDashes(l); {
	case mode.Name == "hard" && !mode.Negated:
		g.report(resetHard, "discards every uncommitted change to tracked files")
	case mode.Name == "merge" && !mode.Negated && !g.isMerging():
		g.report(discardFolder, "discards every staged change")
	case !chosen && len(words) > 0 && doubtful(words[0]):
		g.report(unresolved, "resets with "+words[0].Text+", which may be --hard")
	}
}

func (g *call) readTree(l options.Line) {
	if l.Has("reset") && l.Has("u") {
		g.report(resetHard, "discards every uncommitted change to tracked files")
	}
}

func (g *call) clean(l options.Line) {
	if l.Has("interactive") && !g.Stdin.Given {
		return
	}
	required, set := g.setting("clean.requireforce")
	switch {
	case l.Has("force", "interactive"), set && (required.Unknown || isFalse(required)):
		g.discard(g.widest(l.Operands), cleanAll, "deletes untracked files", l.Operands)
	case slices.ContainsFunc(beforeDashes(l), options.Opaque):
		g.report(unresolved, "cleans with an argument that may be --force")
	}
}

func (g *call) checkout(l options.Line) {
	paths := l.Operands
	switch {
	case l.Dashes >= 0:
		paths = paths[l.Dashes:]
	case l.Has("b", "B", "orphan", "detach", "track"):
		paths = nil
	case len(paths) > 0 && !l.Has("ours", "theirs") && !g.isPath(paths[0]):
		paths = paths[1:]
	}
	switch {
	case len(paths) > 0 || l.Has("pathspec-from-file", "patch"):
		g.overwrite(l, paths)
	case l.Has("force"):
		g.report(discardAll, "switches by force, which discards every uncommitted change")
	case l.Has("B"):
		g.report(refOverwrite, "resets the branch if it exists")
	}
}

func (g *call) restore(l options.Line) {
	if l.Has("worktree") || !l.Has("staged") {
		g.overwrite(l, l.Operands)
	}
}

// overwrite judges a checkout or a restore of paths.
func (g *call) overwrite(l options.Line, paths []guard.Word) {
	reach := g.widest(paths)
	switch {
	case l.Has("patch") && !g.Stdin.Given: // asks about each hunk
		return
	case l.Has("pathspec-from-file"):
		reach = folder
	case len(paths) == 0 && !l.Has("patch"):
		return
	case l.Has("ours", "theirs"): // settles conflicts, but overwrites other changes too
		reach = min(reach, folder)
	}
	g.discard(reach, discardAll, "discards uncommitted changes", paths)
}

func (g *call) switchBranch(l options.Line) {
	if l.Has("force", "discard-changes") {
		g.report(discardAll, "switches by force, which discards every uncommitted change")
	} else if l.Has("force-create") {
		g.report(refOverwrite, "resets the branch if it exists")
	}
}

func (g *call) checkoutIndex(l options.Line) {
	if l.Has("force") && !l.Has("prefix", "temp") {
		g.discard(g.widest(l.Operands), discardAll, "discards uncommitted changes", l.Operands)
	}
}

// remove is lenient with a folder: `git rm -rf old` is the usual way to retire
// one, and all that was committed survives.
func (g *call) remove(l options.Line) {
	if !l.Has("force") || l.Has("cached") {
		return
	}
	reach := file
	if len(l.Operands) > 0 && g.widest(l.Operands) == tree {
		reach = tree
	}
	g.discard(reach, discardAll, "deletes files along with their uncommitted changes", l.Operands)
}

func (g *call) worktree(l options.Line) {
	if action, _ := g.action(l); action == "remove" && l.Has("force") {
		g.report(discardFolder, "deletes a worktree along with its uncommitted work")
	}
}

// apply minds a patch only when it is the uncommitted changes, reversed.
func (g *call) apply(l options.Line) {
	producer := g.Stdin.Producer
	if producer == nil || producer.Name != "git" {
		return
	}
	at := slices.IndexFunc(producer.Args, func(w guard.Word) bool { return w.Text == "diff" })
	if at < 0 {
		return
	}
	diff := options.Git("R no-index").Parse(producer.Args[at+1:])
	l = options.Git("R,reverse cached check stat numstat summary dry-run").Parse(l.Operands)
	if l.Has("reverse") == diff.Has("R") || diff.Has("no-index") || l.Has("cached", "check", "stat", "numstat", "summary", "dry-run") {
		return
	}
	var paths []guard.Word
	for i, operand := range diff.Operands {
		if diff.Dashes >= 0 && i >= diff.Dashes || g.isPath(operand) {
			paths = append(paths, operand)
		} else if operand.Text != "HEAD" {
			return // the changes of commits, which keep them
		}
	}
	g.discard(g.widest(paths), discardAll, "discards uncommitted changes", paths)
}

// deleteUntracked judges a delete of what ls-files --others lists as the clean that it is.
func (g *call) deleteUntracked() {
	for _, arg := range g.Args {
		if l := arg.Listing; l != nil && l.Untracked && l.Whole {
			roots := options.Literals(l.Roots...)
			g.discard(g.widest(roots), cleanAll, "deletes untracked files", roots)
		}
	}
}

// A reach is how much of the working tree some pathspecs cover.
type reach int

const (
	file reach = iota
	folder
	tree
)

// discard reports a loss by its reach; whole is the rule for the whole tree.
func (g *call) discard(r reach, whole guard.Rule, loss string, paths []guard.Word) {
	if r == tree {
		g.report(whole, loss+" throughout the tree")
		return
	}
	if len(paths) > 0 {
		loss += " in " + strings.Join(options.Texts(paths), ", ")
	}
	if r == folder {
		g.report(discardFolder, loss)
	} else {
		g.report(discardFile, loss)
	}
}

// widest gives the whole tree for no pathspecs, or none but exclusions.
func (g *call) widest(pathspecs []guard.Word) reach {
	widest, included := file, false
	for _, word := range pathspecs {
		spec := options.ReadPathspec(word.Text)
		if spec.Excludes {
			continue
		}
		word.Text = spec.Path
		widest, included = max(widest, g.reachOf(word)), true
	}
	if !included {
		return tree
	}
	return widest
}

func (g *call) reachOf(word guard.Word) reach {
	if word.Unknown {
		// A substitution, or what xargs adds, is a list of any length.
		if !strings.HasPrefix(word.Text[min(word.Known, len(word.Text)):], "$") || strings.ContainsAny(word.Text, "(@*") ||
			strings.HasSuffix(word.Text, "/") || options.Opaque(word) && !suggestsName(word) {
			return folder
		}
		return file
	}
	path := g.path(word)
	switch {
	case strings.Trim(filepath.Clean(word.Text), "./*?") == "",
		path != "" && (path == g.Dir || g.scan.Workspace != "" && realpath.Within(path, g.scan.Workspace)):
		return tree
	case strings.HasSuffix(word.Text, "/"):
		return folder
	}
	// A name such as pages/[id].tsx is a pattern only if no such file exists.
	if info, err := g.scan.Files.Lstat(path); err == nil && info.IsDir() || err != nil && strings.ContainsAny(word.Text, "*?") {
		return folder
	}
	return file
}

// isPath decides whether checkout's first operand is a path or a revision. As
// in git, a name that is both is the revision.
func (g *call) isPath(word guard.Word) bool {
	name := word.Text
	switch {
	case word.Unknown:
		return strings.HasPrefix(name, "$(git diff") || strings.HasPrefix(name, "$(git ls-files")
	case strings.HasPrefix(name, ":/") && len(name) > 2: // a search of commit messages
		return false
	case strings.IndexAny(name, ".:/") == 0, strings.ContainsAny(name, "*?"), strings.HasSuffix(name, "/"):
		return true // no ref may be named so
	}
	if _, err := g.scan.Files.Lstat(g.path(word)); err != nil {
		return false
	}
	common := g.repository().Common
	packed, _ := g.read(common, "packed-refs")
	for _, ref := range []string{"refs/heads/" + name, "refs/tags/" + name} {
		if _, ok := g.read(common, ref); ok || strings.Contains(packed, " "+ref+"\n") {
			return false
		}
	}
	return true
}
