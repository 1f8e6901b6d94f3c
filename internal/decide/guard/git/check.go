package git

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

// A call is one run of git, as its global options set it up.
type call struct {
	scan *guard.Scan
	guard.Command

	gitDir  string    // from --git-dir
	given   []setting // from -c and --config-env
	saved   []setting // from files and the environment, once loaded
	loaded  bool
	aliases []string // those being expanded

	redirected bool // its folder doesn't tell which repository or files it acts on
}

// Check judges a command, if it is git or does the work of one of its commands.
func Check(s *guard.Scan, c guard.Command) {
	start := func() *call { return &call{scan: s, Command: c} }
	switch name, dashed := strings.CutPrefix(c.Name, "git-"); {
	case dashed:
		start().subcommand(name, c.Args)
	case name == "git", name == "hub":
		start().run(c.Args)
	case name == "patch":
		start().apply(options.Line{Operands: c.Args})
	case name == "rm", name == "shred", name == "unlink":
		start().deleteUntracked()
	}
}

func (g *call) report(rule guard.Rule, message string) {
	if !g.losesNothing(rule) {
		g.scan.Report(rule, g.Source, message)
	}
}

// run judges what follows the word git.
func (g *call) run(args []guard.Word) {
	global := options.Of("git").Parse(args)
	if len(global.Unresolved) > 0 {
		g.report(unresolved, "runs git with an option that can't be resolved")
	}
	for _, option := range global.Options {
		switch option.Name {
		case "help", "version":
			return
		case "C":
			g.Dir = g.path(option.Value)
		case "git-dir":
			g.gitDir, g.redirected = g.path(option.Value), true
		case "work-tree":
			g.redirected = true
		case "c":
			g.give(assignment(option.Value))
		case "config-env":
			g.give(g.fromVariable(assignment(option.Value)))
		}
	}
	switch args = global.Operands; {
	case len(args) == 0:
	case args[0].Unknown || args[0].Glob:
		g.report(unresolved, "runs a git subcommand that can't be resolved")
	case !g.subcommand(args[0].Text, args[1:]):
		g.alias(args[0].Text, args[1:])
	}
}

// harmless are the built-in commands with nothing to judge. No alias can take
// their names, so the configuration need not be read for them.
const harmless = "status diff log show add commit grep blame annotate am archive bugreport bundle cat-file check-attr " +
	"check-ignore cherry cherry-pick clone commit-tree count-objects describe diff-files diff-index diff-tree for-each-ref " +
	"format-patch fsck hash-object help init ls-files ls-remote ls-tree maintenance merge merge-base merge-tree mv name-rev " +
	"notes range-diff repack replace rerere rev-list rev-parse revert shortlog show-branch show-ref sparse-checkout stage " +
	"symbolic-ref update-index var verify-commit verify-tag version write-tree"

// subcommand judges a command of git's own, and reports whether it is one.
func (g *call) subcommand(name string, args []guard.Word) bool {
	g.note(name)
	spec, judge := lookup(name)
	if judge == nil {
		return options.Among(name, harmless)
	}
	if options.FirstAmong(args, "-h --help") {
		return true
	}
	if spec == "" {
		judge(g, options.Line{Operands: args})
		return true
	}
	l := options.Git(spec + " h,help").Parse(args)
	if l.Has("help", "dry-run") {
		return true
	}
	before := len(g.scan.Findings)
	judge(g, l)
	stopped := protocol.Findings(g.scan.Findings[before:]).Verdict().Stops()
	if !stopped && !options.Among(name, "config fetch pull rebase tag remote") &&
		(len(l.Unresolved) > 0 || slices.ContainsFunc(beforeDashes(l), options.SuggestsOptions)) {
		g.report(unresolved, "runs git "+name+" with options that can't be resolved")
	}
	return true
}

// lookup gives a command's options, or none if it reads its own arguments.
func lookup(name string) (string, func(*call, options.Line)) {
	switch name {
	case "push", "send-pack":
		return pushOptions, (*call).push
	case "fetch", "pull":
		return fetchOptions, (*call).fetch
	case "remote":
		return "mirror? t,track= m,master=", (*call).remote
	case "reset":
		return "hard soft mixed merge keep p,patch pathspec-from-file=", (*call).reset
	case "read-tree":
		return "reset u n,dry-run prefix= index-output=", (*call).readTree
	case "clean":
		return "f,force n,dry-run i,interactive e,exclude=", (*call).clean
	case "checkout":
		return options.Of("git checkout").Options, (*call).checkout
	case "checkout-index":
		return "f,force a,all stdin temp prefix= stage=", (*call).checkoutIndex
	case "restore":
		return options.Of("git restore").Options, (*call).restore
	case "switch":
		return "f,force discard-changes C,force-create= c,create= orphan= conflict= t,track?", (*call).switchBranch
	case "rm":
		return options.Of("git rm").Options, (*call).remove
	case "worktree":
		return "f,force b= B= reason= expire=", (*call).worktree
	case "branch":
		return branchOptions, (*call).branch
	case "tag":
		return "f,force d,delete m,message= F,file= u,local-user= format= sort= n?", (*call).tag
	case "update-ref":
		return "d stdin m=", (*call).updateRef
	case "stash":
		return "", (*call).stash
	case "reflog":
		return "", (*call).reflog
	case "gc":
		return "prune?", (*call).gc
	case "prune":
		return "n,dry-run expire=", (*call).prune
	case "filter-branch":
		return "", (*call).filter
	case "filter-repo":
		return "analyze dry-run version", (*call).filter
	case "apply":
		return "", (*call).apply
	case "subtree":
		return "", (*call).subtree
	case "lfs":
		return "", (*call).lfs
	case "config":
		return configOptions, (*call).config
	case "rebase":
		return "x,exec= onto= s,strategy= X,strategy-option= S,gpg-sign? r,rebase-merges? C=", (*call).runsOption
	case "difftool":
		return "x,extcmd= t,tool=", (*call).runsOption
	case "submodule":
		return "", (*call).submodule
	case "bisect":
		return "", (*call).bisect
	case "for-each-repo":
		return "", (*call).forEachRepo
	}
	return "", nil
}

// beforeDashes gives the operands that would be options if they began with a dash.
func beforeDashes(l options.Line) []guard.Word {
	if l.Dashes < 0 {
		return l.Operands
	}
	return l.Operands[:l.Dashes]
}

// action splits off the first operand, which names what a command such as stash does.
func (g *call) action(l options.Line) (string, []guard.Word) {
	l = options.Git("q,quiet cached").Leading().Parse(l.Operands)
	if l.Unlisted || l.Dashes >= 0 || len(l.Operands) == 0 { // as in stash -m drop
		return "", nil
	}
	if options.Opaque(l.Operands[0]) {
		g.report(unresolved, "runs a git subcommand that can't be resolved")
	}
	return l.Operands[0].Text, l.Operands[1:]
}

// path makes a word absolute. It is empty when that can't be done.
func (g *call) path(word guard.Word) string {
	switch {
	case word.Unknown:
		return ""
	case filepath.IsAbs(word.Text):
		return filepath.Clean(word.Text)
	case g.Dir == "":
		return ""
	}
	return filepath.Join(g.Dir, word.Text)
}
