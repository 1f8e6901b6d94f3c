package git

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const (
	pushOptions = "f,force mirror d,delete prune n,dry-run force-with-lease? force-if-includes all,branches tags " +
		"repo= remote= o,push-option= receive-pack= exec= recurse-submodules="
	fetchOptions = "f,force p,prune dry-run o,server-option= j,jobs= depth= deepen= upload-pack= refmap= filter= s,strategy= X,strategy-option="

	trunks = "main master trunk develop production HEAD"
)

func (g *call) push(l options.Line) {
	var remote guard.Word
	var refspecs []guard.Word
	if len(l.Operands) > 0 {
		remote, refspecs = l.Operands[0], l.Operands[1:]
	} else if repo, ok := l.Last("repo"); ok {
		remote = repo.Value
	}
	switch {
	case l.Has("force"):
		g.report(forcePush, "overwrites the remote's history, whatever others have pushed")
	case l.Has("mirror"):
		g.report(forcePush, "overwrites or deletes every ref on the remote, to match this repository")
	case l.Has("prune"):
		g.report(trunkDelete, "deletes every branch on the remote that this repository lacks")
	case options.Opaque(remote) && !suggestsName(remote),
		options.Opaque(remote) && options.FirstAmong(refspecs, "origin upstream"):
		g.report(unresolved, "pushes with "+remote.Text+", which may be an option")
	}
	for _, refspec := range refspecs {
		g.pushRefspec(refspec, l.Has("delete"))
	}
	if len(refspecs) == 0 {
		g.pushAsConfigured(remote, l.Has("branches", "tags"))
	}
}

func (g *call) pushRefspec(refspec guard.Word, deletes bool) {
	text, forced := strings.CutPrefix(refspec.Text, "+")
	ref, emptySource := strings.CutPrefix(text, ":")
	switch {
	case !deletes && (!emptySource || ref == ""): // a lone colon pushes the matching branches
		if forced {
			g.report(forcePush, "overwrites the remote's history by the refspec "+refspec.Text)
		}
	case options.Among(strings.TrimPrefix(strings.TrimPrefix(ref, "refs/"), "heads/"), trunks):
		g.report(trunkDelete, "deletes "+ref+" on the remote")
	default:
		g.report(remoteDelete, "deletes "+ref+" on the remote")
	}
}

// pushAsConfigured judges a push that leaves its refspecs to the configuration.
func (g *call) pushAsConfigured(remote guard.Word, chosen bool) {
	names := []string{remote.Text}
	if remote.Text == "" || remote.Unknown {
		names = g.defaultRemotes()
	}
	for _, name := range names {
		if mirror, ok := g.setting("remote." + name + ".mirror"); ok && !isFalse(mirror) {
			g.report(forcePush, "overwrites or deletes every ref on "+name+", which is configured as a mirror")
		}
		for _, refspec := range g.settings("remote." + name + ".push") {
			if options.Opaque(refspec) {
				g.report(unresolved, "pushes by a configured refspec that can't be resolved")
			} else if !chosen {
				g.pushRefspec(refspec, false)
			}
		}
	}
}

// defaultRemotes gives the remotes that a plain push may go to: the
// configuration's choice for the current branch, and any that -c sets up.
func (g *call) defaultRemotes() []string {
	head, _ := g.read(g.repository().Own, "HEAD")
	branch := "branch." + strings.TrimPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	names := []string{"origin"}
	for _, key := range []string{branch + ".remote", "remote.pushdefault", branch + ".pushremote"} {
		if name, ok := g.setting(key); ok {
			names[0] = name.Text
		}
	}
	for _, s := range g.given {
		if section, name, _ := splitKey(s.key); section == "remote" && !slices.Contains(names, name) && len(names) < maxRemotes {
			names = append(names, name)
		}
	}
	return names
}

const maxRemotes = 16

// fetch minds only refspecs that write to local branches.
func (g *call) fetch(l options.Line) {
	for _, refspec := range l.Operands[min(1, len(l.Operands)):] {
		_, target, _ := strings.Cut(refspec.Text, ":")
		switch {
		case target == "", strings.HasPrefix(target, "refs/") && !strings.HasPrefix(target, "refs/heads/") && target != "refs/*":
		case l.Has("prune") && strings.Contains(target, "*"):
			g.report(refDelete, "deletes every local branch that the remote lacks")
		case l.Has("force") || strings.HasPrefix(refspec.Text, "+"):
			g.report(refOverwrite, "overwrites the local "+target)
		}
	}
}

func (g *call) remote(l options.Line) {
	if mirror, ok := l.Last("mirror"); ok && !mirror.Negated && mirror.Value.Text != "fetch" {
		g.report(destructiveConfig, "adds a remote that every push would overwrite")
	}
}

// suggestsName reports whether an unresolved word looks like a remote, a
// revision or a path: by its variable's name, or because git itself prints it.
func suggestsName(word guard.Word) bool {
	if name := strings.Trim(word.Text, "${}"); len(name) == 1 && 'a' <= name[0] && name[0] <= 'z' {
		return true // a loop's variable
	}
	text := strings.ToLower(word.Text)
	for hint := range strings.FieldsSeq("(git `git base branch commit dir file fork hash head name origin parent path ref remote repo rev sha tag target upstream url") {
		if strings.Contains(text, hint) {
			return true
		}
	}
	return false
}

func (g *call) subtree(l options.Line) {
	l = options.Git("P,prefix= m,message= b,branch= annotate= onto=").Parse(l.Operands)
	if len(l.Operands) > 2 && l.Operands[0].Text == "push" {
		g.pushRefspec(l.Operands[2], false)
	}
}

// lfs lets a plain migrate pass, which like a rebase rewrites only what is not pushed.
func (g *call) lfs(l options.Line) {
	l = options.Git("everything include-ref= exclude-ref= I,include= X,exclude= above= h,help").Parse(l.Operands)
	if len(l.Operands) > 1 && l.Operands[0].Text == "migrate" && options.Among(l.Operands[1].Text, "import export") &&
		l.Has("everything", "include-ref") && !l.Has("help") {
		g.report(historyRewrite, "rewrites commits that may have been pushed")
	}
}
