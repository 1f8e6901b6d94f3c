package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// A Problem is a part of a policy that can't do what its author meant.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p Problem) String() string { return fmt.Sprintf("%s: line %d: %s", p.File, p.Line, p.Message) }

// A binding is one verdict under resources, as it was written.
type binding struct {
	resource, code string
	verdict        protocol.PolicyVerdict
	line           int
}

// A writtenPath is one of protect or secret.
type writtenPath struct {
	pattern string
	line    int
}

// Problems are the rules that can't match or do nothing, for a project in dir.
func (p *Policy) Problems(dir string) (all []Problem) {
	for _, f := range p.all() {
		found := slices.Clone(f.warnings)
		warn := func(line int, message string) {
			if message != "" {
				found = append(found, yamldoc.Error{Line: line, Message: message})
			}
		}
		for _, rule := range f.Commands {
			warn(rule.line, rule.whyNoMatch())
		}
		for _, path := range f.paths {
			warn(path.line, path.whyNotAsMeant(f.base, dir))
		}
		for _, b := range f.bindings {
			warn(b.line, b.whyNotATool(f))
			warn(b.line, p.whyNeverFound(b))
		}
		p.findLoosenings(f, warn)
		p.findIdleTargets(f, warn)
		p.findIdleApprovers(f, warn)
		slices.SortStableFunc(found, func(a, b yamldoc.Error) int { return a.Line - b.Line })
		for _, warning := range found {
			all = appendNew(all, []Problem{{f.name, warning.Line, warning.Message}})
		}
	}
	if p.also != nil {
		all = appendNew(all, p.also.Problems(dir))
	}
	return all
}

// Warnings are those problems in words, for whoever has loaded the policy.
func (p *Policy) Warnings(dir string) (warnings []string) {
	for _, problem := range p.Problems(dir) {
		warnings = append(warnings, text.Line("the policy "+problem.String(), 2000))
	}
	return warnings
}

func (w writtenPath) whyNotAsMeant(base, dir string) string {
	if !strings.Contains(w.pattern, "/") && strings.Contains(w.pattern, "*") && strings.Trim(w.pattern, "*") != "" {
		return fmt.Sprintf("%q matches only at the top of the project; write \"**/%[1]s\" for any depth, or \"./%[1]s\" if the top is meant", w.pattern)
	}
	if base == "" && dir != "" {
		base = Root(dir)
	}
	rest, isAbsolute := strings.CutPrefix(w.pattern, "/")
	first, _, _ := strings.Cut(rest, "/")
	if isAbsolute && base != "" && !realpath.Exists("/"+first) && realpath.Exists(filepath.Join(base, first)) {
		return fmt.Sprintf("%q starts from the root of the machine, which has no /%s; for the project's, write %q", w.pattern, first, rest)
	}
	return ""
}

// whyNotATool finds a binding that looks like a verdict on a tool.
func (b binding) whyNotATool(f *file) string {
	isOfTool := strings.HasPrefix(b.resource, "mcp:") || strings.HasPrefix(b.resource, "tool:") && !slices.Contains(guardedTools, b.resource)
	hasRule := slices.ContainsFunc(f.Tools, func(r toolRule) bool { return matches(r.resource, spelled(b.resource)) })
	if !isOfTool || hasRule || !slices.Contains(webTools, b.resource) && (b.code != "*" || !b.verdict.Stops()) {
		return ""
	}
	return fmt.Sprintf("a binding only regrades what the guards find, so a call of %s with no finding still runs; "+
		"to give the tool itself a verdict, write `tools: [{match: %q, verdict: %s}]`, and otherwise name the codes, as in \"SQL_*\"",
		b.resource, strings.TrimPrefix(b.resource, "tool:"), b.verdict)
}

// findLoosenings looks at a file that can only tighten. What a repository includes may loosen elsewhere, so it is left alone.
func (p *Policy) findLoosenings(f *file, warn func(line int, message string)) {
	if f == &p.user || f.isIncluded && f.base != "" {
		return
	}
	cause, beneath := "a file with an include can only tighten it", &p.user
	if f.base != "" {
		cause, beneath = "a repository's file can only tighten; put it in your own policy", &file{}
	}
	loosens := func(line int, what string) { warn(line, what+" has no effect: "+cause) }
	if f.Unbound == "observe" && beneath.Unbound != "observe" {
		loosens(f.unboundLine, "unbound: observe")
	}
	if len(f.Packs.Off) > 0 {
		loosens(f.Packs.offLine, "switching a pack off")
	}
	for _, rule := range f.Commands {
		if rule.allows() {
			loosens(rule.line, fmt.Sprintf("ALLOW for %q", rule.Match))
		}
	}
	for i, rule := range f.Tools {
		isException := slices.ContainsFunc(f.Tools[i:], func(later toolRule) bool { return !later.allows() })
		if rule.allows() && !isException {
			loosens(rule.line, fmt.Sprintf("ALLOW for %q", rule.Match))
		}
	}
	for _, line := range f.textLines {
		loosens(line, "reading an argument as text")
	}
	rules := slices.Concat(ownRulesOf(p.all()), Rules())
	for _, b := range f.bindings {
		if b.onlyLoosens(f, beneath, rules) {
			loosens(b.line, fmt.Sprintf("%s for %s", b.verdict, b.code))
		}
	}
}

func (b binding) onlyLoosens(f, beneath *file, rules []guard.Rule) (loosens bool) {
	for _, rule := range rules {
		if !matches(b.code, rule.Code) {
			continue
		}
		held := rule.Verdict
		if bound, is := lookUp(beneath.Resources, []string{spelled(b.resource)}, rule.Code); is {
			held = protocol.PolicyVerdict(bound)
		}
		// It may tighten, or make an exception to a broader binding that does.
		if slices.ContainsFunc(f.bindings, func(other binding) bool {
			return other.covers(b) && matches(other.code, rule.Code) && held.Stricter(other.verdict) != held
		}) {
			return false
		}
		loosens = loosens || held != b.verdict
	}
	return loosens
}

// covers reports whether a binding would hold in some of the places where another does, if that were taken out.
func (b binding) covers(other binding) bool {
	if b.resource == other.resource {
		return matches(b.code, other.code)
	}
	return matches(b.resource, other.resource) || strings.HasPrefix(other.resource, targetPrefix) && !strings.HasPrefix(b.resource, targetPrefix)
}
