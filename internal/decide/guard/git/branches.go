package git

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// Branches gives the branches that a git command would change, or none if that is
// not known. It also says whether the answer rests on the repository's state.
func Branches(s *guard.Scan, c guard.Command) (names []string, fromHead bool) {
	g := &call{scan: s, Command: c}
	global := options.Of("git").Parse(c.Args)
	if len(global.Unresolved) > 0 || len(global.Operands) == 0 || global.Has("c", "config-env") {
		return nil, false
	}
	for _, option := range global.Options {
		switch option.Name {
		case "C":
			g.Dir = g.path(option.Value)
		case "git-dir":
			if g.gitDir = g.path(option.Value); g.gitDir == "" {
				return nil, false
			}
		}
	}
	switch name, args := global.Operands[0].Text, global.Operands[1:]; {
	case name == "push":
		names, fromHead = g.pushedTo(options.Git(pushOptions).Parse(args))
	case name == "branch":
		l := options.Git(branchOptions).Parse(args)
		for _, operand := range l.Operands {
			names = append(names, branchNamed(operand))
		}
		if fromHead = !l.Has("delete", "D"); fromHead {
			names = append(names, g.currentBranch())
		}
	case options.Among(name, "reset commit merge cherry-pick revert am clean restore rm add"):
		names, fromHead = []string{g.currentBranch()}, true
	}
	if slices.Contains(names, "") {
		return nil, false
	}
	return names, fromHead
}

func (g *call) pushedTo(l options.Line) (names []string, fromHead bool) {
	if len(l.Unresolved) > 0 || l.Has("mirror", "branches", "tags", "prune") {
		return nil, false
	}
	// The configuration may send a branch that is given no destination to another name.
	mode, _ := g.setting("push.default")
	isMapped := mode.Text != "" && !options.Among(mode.Text, "simple current")
	remotes := g.defaultRemotes()
	if len(l.Operands) > 0 {
		remotes = []string{l.Operands[0].Text}
		isMapped = isMapped || l.Operands[0].Unknown
	}
	for _, remote := range remotes {
		isMapped = isMapped || len(g.settings("remote."+remote+".push"))+len(g.settings("remote."+remote+".mirror")) > 0
	}
	refspecs := []guard.Word{{Text: "HEAD"}}
	if len(l.Operands) > 1 {
		refspecs = l.Operands[1:]
	}
	for _, refspec := range refspecs {
		source, destination, hasDestination := strings.Cut(strings.TrimPrefix(refspec.Text, "+"), ":")
		switch {
		case refspec.Unknown, isMapped && !hasDestination:
			return nil, false
		case hasDestination:
			names = append(names, branchNamed(guard.Word{Text: destination}))
		case source == "HEAD" || source == "@":
			names, fromHead = append(names, g.currentBranch()), true
		default:
			names = append(names, branchNamed(guard.Word{Text: source}))
		}
	}
	return names, fromHead
}

// branchNamed is empty for a word that is not plainly one branch.
func branchNamed(word guard.Word) string {
	if word.Unknown || word.Text == "HEAD" || word.Text == "-" || strings.ContainsAny(word.Text, "*?[{") {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(word.Text, "refs/"), "heads/")
}

// currentBranch is empty when HEAD is detached or can't be read.
func (g *call) currentBranch() string {
	if folder, _ := g.Getenv("GIT_DIR"); folder.Unknown {
		return ""
	}
	head, _ := g.read(g.repository().Own, "HEAD")
	if name, ok := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/"); ok && name != ".invalid" {
		return name
	}
	return ""
}
