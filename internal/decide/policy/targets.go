package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/targets"
	"github.com/metaharness/metaharness/protocol"
)

const (
	targetPrefix = "target:"
	// noTarget stands for a place that no target names.
	noTarget = ""
	// maxPlaces bounds the patterns of all of a file's targets.
	maxPlaces = 1000
)

// A target is patterns of places, by their kind.
type target map[targets.Kind][]string

func (target) JSONSchemaExtend(schema *jsonschema.Schema) {
	schema.PropertyNames = enum(targets.Kinds())
}

func (f *file) readTargets(n yamldoc.Node) {
	f.Targets, f.targetsLine = map[string]target{}, n.Line()
	places := 0
	n.Each(func(name, kinds yamldoc.Node) {
		t := target{}
		kinds.Each(func(key, patterns yamldoc.Node) {
			kind := yamldoc.OneOf(key, targets.Kinds()...)
			t[kind] = yamldoc.List(patterns, func(n yamldoc.Node) string {
				if places++; places > maxPlaces {
					n.Fail("the targets may name %d places; use * to join some", maxPlaces)
				}
				return readPlace(n, kind)
			})
			if len(t[kind]) == 0 {
				key.Fail("want a list of names here")
			}
		})
		if len(t) == 0 || name.String() == noTarget || strings.ContainsAny(name.String(), "* ") {
			name.Fail("a target is one word and its places, as in `production: {kubernetes: [prod]}`")
		}
		f.Targets[name.String()] = t
	})
}

func (f *file) addTargets(more map[string]target) {
	for name, kinds := range more {
		if f.Targets[name] == nil {
			f.Targets[name] = target{}
		}
		for kind, patterns := range kinds {
			f.Targets[name][kind] = append(f.Targets[name][kind], patterns...)
		}
	}
}

func readPlace(n yamldoc.Node, kind targets.Kind) string {
	pattern := n.String()
	switch {
	case pattern == "":
		n.Fail("want a name here")
	case kind == targets.Branch:
		return strings.TrimPrefix(pattern, "refs/heads/")
	case kind == targets.Database && (strings.ContainsAny(pattern, "/@") || strings.Count(pattern, ":") == 1):
		n.Fail("want a host alone here, with no scheme, port or database")
	case kind == targets.Database:
		return strings.ToLower(pattern)
	}
	return pattern
}

// targetsOf gives the targets that the ith file's bindings speak of: its own, or else those of the file
// beneath it. No file's targets loosen a file that it tightens, or it could call production staging.
func targetsOf(files []*file, i int) map[string]target {
	switch {
	case files[i].Targets != nil || i == 0:
		return files[i].Targets
	case files[i].Include != "":
		return targetsOf(files, i-1)
	}
	return files[0].Targets
}

// bindersOf gives the files that have a say on a finding at one of the ith file's targets. Beside
// that file, they are those beneath it that bind the target, so a project can add to what is production.
func bindersOf(files []*file, i int, name, code string) []*file {
	binders := []*file{files[i]}
	if name == noTarget || files[i].Targets == nil {
		return binders
	}
	for _, beneath := range files[:i] {
		if slices.ContainsFunc(beneath.bindings, func(b binding) bool { return b.isOfTarget(name) && matches(b.code, code) }) {
			binders = append(binders, beneath)
		}
	}
	return binders
}

func (b binding) isOfTarget(name string) bool {
	pattern, is := strings.CutPrefix(b.resource, targetPrefix)
	return is && matches(pattern, name)
}

// mayBe gives the targets that a place may belong to. One that is not known may be any, or none.
func mayBe(all map[string]target, kind targets.Kind, place targets.Place) (names []string) {
	holding := func(holds func(pattern string) bool) (names []string) {
		for name, t := range all {
			if slices.ContainsFunc(t[kind], holds) {
				names = append(names, name)
			}
		}
		return names
	}
	if len(place.Names) == 0 {
		names = append(holding(func(string) bool { return true }), noTarget)
	}
	for _, name := range place.Names {
		found := holding(func(pattern string) bool {
			return matches(pattern, name) || place.Alias != "" && matches(pattern, place.Alias)
		})
		if len(found) == 0 {
			found = []string{noTarget}
		}
		names = appendNew(names, found)
	}
	slices.Sort(names)
	return names
}

// aiming makes a check note the targets of what it finds. It serves one call.
func (p *Policy) aiming(s *guard.Scan, check func(*guard.Scan, guard.Command)) func(guard.Command) {
	files := p.all()
	if !slices.ContainsFunc(files, func(f *file) bool { return len(f.Targets) > 0 }) {
		return func(c guard.Command) { check(s, c) }
	}
	var reader targets.Reader
	return func(c guard.Command) {
		apart := &guard.Scan{Site: s.Site, BranchesMoved: s.BranchesMoved, WorktreesChanged: s.WorktreesChanged}
		check(apart, c)
		s.BranchesMoved = s.BranchesMoved || apart.BranchesMoved
		s.WorktreesChanged = s.WorktreesChanged || apart.WorktreesChanged
		for _, finding := range apart.Findings {
			var byFile [][]string
			if kind := targets.KindOf(c.Name, finding.Code); namesKind(files, kind) {
				place := reader.Read(s, c)
				for i := range files {
					byFile = append(byFile, mayBe(targetsOf(files, i), kind, place))
				}
				finding.Message += describePlace(kind, place, byFile)
			}
			s.Add(finding, byFile)
		}
		reader.Note(c)
	}
}

func namesKind(files []*file, kind targets.Kind) bool {
	for _, f := range files {
		for _, t := range f.Targets {
			if len(t[kind]) > 0 {
				return true
			}
		}
	}
	return false
}

func describePlace(kind targets.Kind, place targets.Place, byFile [][]string) string {
	if len(place.Names) == 0 {
		return fmt.Sprintf(" (its %s target is not known, so the strictest holds; name it in the command)", kind)
	}
	names := slices.DeleteFunc(appendNew(nil, slices.Concat(byFile...)), func(name string) bool { return name == noTarget })
	return fmt.Sprintf(" (%s%s %s)", onlyIf(names, text.Line(text.List(names), 200)+": "), kind, text.Line(text.List(place.Names), 200))
}

// targetsIn gives the targets that a finding may have in the ith file.
func targetsIn(byFile [][]string, i int) []string {
	if byFile == nil {
		return []string{noTarget}
	}
	return byFile[i]
}

// withTarget puts a target among a call's resources.
func withTarget(resources []string, name string) []string {
	if name == noTarget {
		return resources
	}
	// What --resource names is narrower still.
	at := 0
	if len(resources) > 0 {
		if kind, _, _ := strings.Cut(resources[0], ":"); kind != "tool" && kind != "mcp" && kind != "exec" {
			at = 1
		}
	}
	return slices.Insert(slices.Clone(resources), at, targetPrefix+name)
}

// isStricter compares what two bindings of a finding would do.
func isStricter(a, b protocol.Finding) bool {
	inEffect := protocol.Findings{b}.Verdict()
	return inEffect.Stricter(protocol.Findings{a}.Verdict()) != inEffect
}

// findIdleTargets looks for a binding of a target that is not there, and for targets that nothing binds.
func (p *Policy) findIdleTargets(f *file, warn func(line int, message string)) {
	files := p.all()
	names := slices.Sorted(maps.Keys(targetsOf(files, slices.Index(files, f))))
	for _, b := range f.bindings {
		pattern, isOfTarget := strings.CutPrefix(b.resource, targetPrefix)
		switch kind := targets.KindOf("", b.code); {
		case !isOfTarget:
		case !slices.ContainsFunc(names, b.isOfTarget):
			warn(b.line, fmt.Sprintf("no target is named %q, so only --resource reaches this binding; add it under targets", pattern))
		// An included file may leave it to each project to name its places.
		case kind != "" && !f.isIncluded && !b.hasPlace(files, kind) && !matchesCode(ownRulesOf(files), b.code):
			warn(b.line, fmt.Sprintf("%s is never found on %s, which names no %s place; add one under targets", b.code, b.resource, kind))
		}
	}
	bindsTarget := func(f *file) bool {
		return slices.ContainsFunc(f.bindings, func(b binding) bool { return strings.HasPrefix(b.resource, targetPrefix) })
	}
	if len(f.Targets) > 0 && !slices.ContainsFunc(files, bindsTarget) {
		warn(f.targetsLine, fmt.Sprintf("the targets change no verdict; bind one under resources, as in `%s%s: {\"*\": BLOCK}`", targetPrefix, names[0]))
	}
}

func (b binding) hasPlace(files []*file, kind targets.Kind) bool {
	for _, f := range files {
		for name, t := range f.Targets {
			if b.isOfTarget(name) && len(t[kind]) > 0 {
				return true
			}
		}
	}
	return false
}
