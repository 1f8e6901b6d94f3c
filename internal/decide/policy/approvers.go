package policy

import (
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/approval"
)

const (
	atConsole = "console"
	locally   = "local"
)

// Approvers says who answers a held call. The console counts as stricter than this
// machine, so any file can ask for it, and every file that does must allow a way round it.
func (p *Policy) Approvers() (who approval.Approvers) {
	blocks := false
	for ; p != nil; p = p.also {
		for _, f := range p.all() {
			if f.Approvers == atConsole {
				who.AtConsole = true
				who.NotOwner = who.NotOwner || f.barsOwner()
				blocks = blocks || f.OnApprovalUnavailable != locally
			}
		}
	}
	who.LocalFallback = who.AtConsole && !blocks
	return who
}

func (f *file) barsOwner() bool { return f.OwnerMayApprove != nil && !*f.OwnerMayApprove }

// checkApprovers refuses the keys that would promise more than they hold.
func (f *file) checkApprovers(root yamldoc.Node) {
	root.Each(func(key, value yamldoc.Node) {
		switch name := key.String(); {
		case name != "on_approval_unavailable" && name != "owner_may_approve", value.IsNull():
		case f.Approvers != atConsole:
			key.Fail("%s is about the console; add `approvers: console` to this file", name)
		case f.barsOwner() && f.OnApprovalUnavailable == locally:
			key.Fail("the owner could cut the network and then approve locally; " +
				"take out `on_approval_unavailable: local` or `owner_may_approve: false`")
		}
	})
}

// findIdleApprovers warns of what another file overrules.
func (p *Policy) findIdleApprovers(f *file, warn func(line int, message string)) {
	switch who := p.Approvers(); {
	case f.Approvers == locally && who.AtConsole:
		warn(f.approversLine, "approvers: local has no effect: another file asks for the console")
	case f.OnApprovalUnavailable == locally && !who.LocalFallback:
		warn(f.approversLine, "on_approval_unavailable: local has no effect: another file blocks")
	}
}
