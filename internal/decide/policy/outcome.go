package policy

import (
	"cmp"

	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// An outcome is what a command rule or a tool rule says of a call that it matches.
type outcome struct {
	Verdict verdict `json:"verdict"`
	Code    string  `json:"code,omitempty" jsonschema:"pattern=^[A-Z][A-Z0-9_]*$"`
	Message string  `json:"message,omitempty"`
	Safer   string  `json:"safer,omitempty"`
}

// fieldsWith adds the outcome's keys to a rule's own.
func (o *outcome) fieldsWith(own yamldoc.Fields) yamldoc.Fields {
	own["verdict"] = func(n yamldoc.Node) { o.Verdict = readVerdict(n) }
	own["code"] = func(n yamldoc.Node) { o.Code = readOwnCode(n) }
	own["message"] = yamldoc.Into(&o.Message)
	own["safer"] = yamldoc.Into(&o.Safer)
	return own
}

func (o outcome) allows() bool { return protocol.PolicyVerdict(o.Verdict) == protocol.VerdictAllow }

// rule has the usual one's advice, unless the file gives its own.
func (o outcome) rule(usual guard.Rule) guard.Rule {
	return guard.Rule{Code: o.Code, Verdict: protocol.PolicyVerdict(o.Verdict), Safer: cmp.Or(o.Safer, usual.Safer)}
}

func (o outcome) messageFor(match string) string {
	return cmp.Or(o.Message, "the policy has a rule for `"+match+"`")
}
