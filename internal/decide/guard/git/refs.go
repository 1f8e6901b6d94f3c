package git

import (
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const branchOptions = "D f,force d,delete M C m,move c,copy r,remotes u,set-upstream-to= t,track? sort= format= points-at="

func (g *call) branch(l options.Line) {
	switch {
	case l.Has("D"), l.Has("delete") && l.Has("force"):
		if !l.Has("remotes") && !g.areKeptElsewhere(l.Operands) { // remotes come back with the next fetch
			g.report(refDelete, "deletes a branch even if its commits are on no other")
		}
	case l.Has("force"), l.Has("C"), l.Has("M") && len(l.Operands) > 1: // `branch -M main` begins most repositories
		g.report(refOverwrite, "overwrites the branch if it exists")
	}
}

func (g *call) tag(l options.Line) {
	if l.Has("force", "delete") {
		g.report(refOverwrite, "moves or deletes a tag, which has no reflog")
	}
}

func (g *call) updateRef(l options.Line) {
	switch {
	case l.Has("stdin") && (g.Stdin.Unknown || !g.Stdin.Given):
		g.report(unresolved, "changes refs by instructions that can't be resolved")
	case l.Has("stdin"):
		for line := range strings.FieldsFuncSeq(g.Stdin.Text, func(r rune) bool { return r == '\n' || r == 0 }) {
			if words := options.Split(line); len(words) > 1 && options.Among(words[0].Text, "update delete") {
				g.setRef(words[1:], words[0].Text == "delete")
			}
		}
	case len(l.Operands) > 0:
		g.setRef(l.Operands, l.Has("d"))
	}
}

// setRef takes a ref and its new value, which deletes it if it is all zeros.
func (g *call) setRef(words []guard.Word, deletes bool) {
	ref := words[0].Text
	deletes = deletes || len(words) > 1 && !words[1].Unknown && strings.Trim(words[1].Text, "0") == ""
	switch {
	case deletes && ref == "refs/stash":
		g.report(stashClear, "deletes every stash")
	case deletes:
		g.report(refDelete, "deletes "+ref+" along with its reflog")
	case ref == "HEAD" || strings.HasPrefix(ref, "refs/heads/"):
		g.report(refOverwrite, "moves "+ref+" with no check of what it leaves behind")
	}
}

func (g *call) stash(l options.Line) {
	switch action, rest := g.action(l); {
	case options.Git("h,help").Parse(rest).Has("help"):
	case action == "clear":
		g.report(stashClear, "deletes every stash")
	case action == "drop":
		g.report(stashDrop, "deletes a stash without applying it")
	}
}

func (g *call) reflog(l options.Line) {
	if len(l.Operands) > 0 && suggestsName(l.Operands[0]) {
		return
	}
	action, rest := g.action(l)
	if options.Among(action, "expire delete drop") && !options.Git("n,dry-run h,help").Parse(rest).Has("dry-run", "help") {
		g.report(recoveryLoss, "deletes reflog entries, by which lost commits are found")
	}
}

func (g *call) gc(l options.Line) {
	var expiries []guard.Word
	keys := []string{"gc.reflogexpire", "gc.reflogexpireunreachable"}
	if prune, ok := l.Last("prune"); !ok || !prune.Negated && prune.Value.Text == "" {
		keys = append(keys, "gc.pruneexpire")
	} else if !prune.Negated {
		expiries = append(expiries, prune.Value)
	}
	for _, key := range keys {
		if expiry, ok := g.setting(key); ok {
			expiries = append(expiries, expiry)
		}
	}
	for _, expiry := range expiries {
		if expiry.Unknown {
			g.report(unresolved, "collects garbage with an expiry that can't be resolved")
		} else if isSoon(expiry.Text) {
			g.report(recoveryLoss, "deletes unreachable commits at once, so lost work can't be recovered")
		}
	}
}

func (g *call) prune(l options.Line) {
	if expiry, ok := l.Last("expire"); !ok || isSoon(expiry.Value.Text) || expiry.Value.Unknown {
		g.report(recoveryLoss, "deletes unreachable commits at once, so lost work can't be recovered")
	}
}

// isSoon reports whether an expiry, such as now or 5.minutes.ago, spares less than a day.
func isSoon(expiry string) bool {
	expiry = strings.ToLower(expiry)
	unit := strings.TrimLeft(expiry, "0123456789")
	count, err := strconv.Atoi(expiry[:len(expiry)-len(unit)])
	if err != nil {
		return options.Among(expiry, "now all today")
	}
	return count == 0 || strings.Contains(unit, "second") && count < 24*60*60 ||
		strings.Contains(unit, "minute") && count < 24*60 || strings.Contains(unit, "hour") && count < 24
}

func (g *call) filter(l options.Line) {
	if !l.Has("analyze", "version") {
		g.report(historyRewrite, "rewrites the repository's commits")
	}
}
