package policy

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/protocol"
)

// An exemption is what the user's ALLOW rules spare a command. The path rules, and
// the rules of the files that tighten the user's, hold whatever it is.
type exemption int

const (
	notExempt exemption = iota
	exemptFromOurPacks
	exemptFromGuards
)

// exemptionOf also looks at the commands that lead to c. To allow `make clean` is to allow its recipe. What a
// wrapper or a script on disk starts is spared only our packs, or `sudo *` would switch every guard off.
func (p *Policy) exemptionOf(c guard.Command) exemption {
	if p.allows(c) {
		return exemptFromGuards
	}
	spared, throughRecipe := notExempt, c.InRecipe
	for parent := c.Parent; parent != nil; parent = parent.Parent {
		if p.allows(*parent) {
			if throughRecipe {
				return exemptFromGuards
			}
			spared = exemptFromOurPacks
		}
		throughRecipe = throughRecipe || parent.InRecipe
	}
	return spared
}

func (p *Policy) allows(c guard.Command) bool {
	return slices.ContainsFunc(p.user.Commands, func(r commandRule) bool { return r.exempts(c) })
}

func (p *Policy) allowsTool(call gate.Call, resources []string) bool {
	rule, found := p.user.toolRuleFor(call, resources)
	return found && rule.allows()
}

// isExemptible is for what the guards find that a call does, and not for the paths that it reaches.
func isExemptible(f protocol.Finding) bool {
	ofPaths := []string{files.SelfProtection.Code, files.Protected.Code, files.ProtectedListed.Code, files.Secret.Code, instructions.Code}
	return !slices.Contains(ofPaths, f.Code) && isBuiltIn(f.Code) && f.Code != commandMatched.Code
}
