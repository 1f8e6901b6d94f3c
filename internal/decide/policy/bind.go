package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/protocol"
)

// bind gives a finding its verdict: the strictest that it has on any of its targets.
func (p *Policy) bind(found protocol.Finding, resources []string, targets [][]string) (f protocol.Finding) {
	for i, name := range targetsIn(targets, 0) {
		here := found
		if v, bound := lookUp(p.user.Resources, withTarget(resources, name), found.Code); bound {
			here.Verdict = protocol.PolicyVerdict(v)
		} else {
			here.Observed = p.observes() && !p.asksFor(found.Code)
		}
		if i == 0 || isStricter(here, f) {
			f = here
		}
	}
	all := p.all()
	for i := 1; i < len(all); i++ {
		for _, name := range targetsIn(targets, i) {
			for _, binder := range bindersOf(all, i, name, f.Code) {
				v, bound := lookUp(binder.Resources, withTarget(resources, name), f.Code)
				if bound && isStricter(protocol.Finding{Verdict: protocol.PolicyVerdict(v)}, f) {
					f.Verdict, f.Observed = protocol.PolicyVerdict(v), false
				}
			}
		}
	}
	return f
}

// observes lets a file that includes an observing one tighten that too.
func (p *Policy) observes() bool {
	return p.user.Unbound == "observe" && !slices.ContainsFunc(p.repository, func(f *file) bool { return f.Include != "" && f.Unbound == "defaults" })
}

// asksFor reports whether a code is bound by a file's own rules. The policy's
// protection of itself is, or observing would undo all that is bound.
func (p *Policy) asksFor(code string) bool {
	return code == files.SelfProtection.Code || slices.ContainsFunc(p.all(), func(f *file) bool {
		return (code == files.Protected.Code || code == files.ProtectedListed.Code) && len(f.Protect) > 0 || code == files.Secret.Code && len(f.Secret) > 0 ||
			hasCode(f.ownRules(), code)
	})
}

// lookUp takes the narrowest resource that has the key, and in it the narrowest key.
func lookUp[V any](table map[string]map[string]V, resources []string, key string) (value V, found bool) {
	for _, resource := range narrowestFirst(table, resources) {
		if keys := narrowestFirst(table[resource], []string{key}); len(keys) > 0 {
			return table[resource][keys[0]], true
		}
	}
	return value, false
}

// narrowestFirst returns the keys that match a name: for each name in turn,
// itself and then its patterns from the longest. A lone * comes last.
func narrowestFirst[V any](table map[string]V, names []string) (keys []string) {
	sorted := slices.SortedFunc(maps.Keys(table), func(a, b string) int {
		return cmp.Or(min(strings.Count(a, "*"), 1)-min(strings.Count(b, "*"), 1), len(b)-len(a), strings.Compare(a, b))
	})
	for i, name := range names {
		for _, key := range sorted {
			// A pattern that also covers a broader name belongs with that one.
			broader := slices.ContainsFunc(names[i+1:], func(later string) bool { return matches(key, later) })
			if key != "*" && matches(key, name) && !broader {
				keys = append(keys, key)
			}
		}
	}
	if _, all := table["*"]; all {
		keys = append(keys, "*")
	}
	return keys
}
