package policy

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/packs"
	"github.com/metaharness/metaharness/protocol"
)

// insists reports whether a finding counts even in a project's own script or recipe, on a command with an unresolved part.
func (p *Policy) insists(c guard.Command, f protocol.Finding, resources []string, targets [][]string) bool {
	// A pack or a command rule goes by the verb, whatever the rest turns out to be.
	ofPack := f.Code != packs.Unresolved.Code && (hasCode(packs.Rules(), f.Code) ||
		slices.ContainsFunc(p.all(), func(in *file) bool { return hasCode(in.Packs.rules(), f.Code) }))
	ofRule := slices.ContainsFunc(p.all(), func(in *file) bool {
		return slices.ContainsFunc(in.Commands, func(r commandRule) bool { return r.Code == f.Code })
	})
	// A recipe is chosen by name, while a script often has the command behind a condition that is not known.
	if c.InRecipe && (ofPack || ofRule) || ofPack && p.bind(f, resources, targets).Verdict == protocol.VerdictBlock {
		return true
	}
	return p.stopsOnATarget(f.Code, targets)
}

func (p *Policy) stopsOnATarget(code string, byFile [][]string) bool {
	for i, names := range byFile {
		for _, name := range names {
			for _, binder := range bindersOf(p.all(), i, name, code) {
				v, bound := lookUp(binder.Resources, []string{targetPrefix + name}, code)
				if name != noTarget && bound && protocol.PolicyVerdict(v).Stops() {
					return true
				}
			}
		}
	}
	return false
}
