package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

const (
	maxToolRules = 1000
	// webPrefix begins a match for a web fetch, by its host.
	webPrefix = "web:"
)

var toolMatched = guard.Rule{
	Code: "TOOL_RULE", Verdict: protocol.VerdictBlock, Meaning: "one of the policy's own tool rules, with that rule's verdict",
	Safer: "Do without this tool, or say what you needed it for.",
}

// A toolRule is the user's own word on a tool.
type toolRule struct {
	Match     string            `json:"match" jsonschema_description:"A tool's name, mcp:SERVER/TOOL, mcp:SERVER or web:HOST. A * matches any text."`
	Arguments map[string]string `json:"arguments,omitempty" jsonschema_description:"Patterns for the call's arguments, by name. A dot leads into an object."`
	outcome

	resource string // the match, as calls are looked up
	line     int
}

func (f *file) readTools(n yamldoc.Node) {
	if n.IsMap() {
		n.Fail("want a list of rules here, as in `- {match: WebFetch, verdict: BLOCK}`; the first that matches holds")
	}
	for _, item := range yamldoc.List(n, func(item yamldoc.Node) yamldoc.Node { return item }) {
		if len(f.Tools) == maxToolRules {
			item.Fail("a policy may have %d tool rules; join some with a *", maxToolRules)
			return
		}
		rule := readToolRule(item)
		if i := slices.IndexFunc(f.Tools, rule.isShadowedBy); i >= 0 {
			item.Warn("this rule never holds, since the earlier one for %q matches all that it does; put it first", f.Tools[i].Match)
		}
		f.noteServer(strings.TrimSpace(rule.Match))
		f.Tools = append(f.Tools, rule)
	}
}

func readToolRule(n yamldoc.Node) toolRule {
	rule := toolRule{outcome: outcome{Code: toolMatched.Code}, line: n.Line()}
	n.Read("a tool rule", rule.fieldsWith(yamldoc.Fields{
		"match": func(n yamldoc.Node) { rule.Match, rule.resource = n.String(), readToolMatch(n) },
		"arguments": func(n yamldoc.Node) {
			rule.Arguments = map[string]string{}
			n.Each(func(name, pattern yamldoc.Node) { rule.Arguments[name.String()] = readArgumentPattern(pattern) })
		},
	}))
	if rule.Match == "" || rule.Verdict == "" {
		n.Fail("a tool rule needs a match and a verdict")
	}
	return rule
}

// readArgumentPattern spells YAML's True and TRUE as a call's JSON does.
func readArgumentPattern(n yamldoc.Node) string {
	pattern := n.String()
	if lower := strings.ToLower(pattern); (lower == "true" || lower == "false") && string(n.JSON()) == lower {
		return lower
	}
	return pattern
}

// readToolMatch refuses what can't match. No released file has this key, so none is broken by that.
func readToolMatch(n yamldoc.Node) string {
	match := strings.TrimSpace(n.String())
	if host, isWeb := strings.CutPrefix(match, webPrefix); isWeb {
		host = strings.TrimSuffix(strings.ToLower(host), ".")
		if !isPlainHost(strings.ReplaceAll(host, "*", "x")) {
			n.Fail("want a host alone after web:, in ASCII and with no scheme, port or path, as in web:*.example.com")
		}
		return webPrefix + host
	}
	if why := whyNoTool(match); why != "" {
		n.Fail("%s", why)
	}
	if match != "*" && !strings.Contains(match, ":") {
		match = "tool:" + match
	}
	if err := CheckResource(match); err != nil {
		n.Fail("%v", err)
	}
	if meant := meantTool(match, guardedTools, webTools); meant != "" {
		n.Fail("no call has that tool; write %s", strings.TrimPrefix(meant, "tool:"))
	}
	return spelled(match)
}

func (r toolRule) isShadowedBy(earlier toolRule) bool {
	covers := matches(earlier.resource, r.resource) || strings.HasPrefix(r.resource, earlier.resource+"/") ||
		earlier.resource == fetchTool && strings.HasPrefix(r.resource, webPrefix)
	return covers && (len(earlier.Arguments) == 0 || maps.Equal(earlier.Arguments, r.Arguments))
}

// fits takes what can't be read for a match, unless the rule would allow the call.
func (r toolRule) fits(call gate.Call, resources []string) bool {
	if pattern, isWeb := strings.CutPrefix(r.resource, webPrefix); isWeb {
		urls, readable := argumentValues(call.Input, "url")
		if call.Operation.Op != protocol.WebRead || readable && urls == nil {
			return false
		}
		hosts, known := hostsOf(urls)
		if !r.fitsValues(pattern, hosts, readable && known) {
			return false
		}
	} else if r.resource != "*" && !slices.ContainsFunc(resources, func(name string) bool { return matches(r.resource, name) }) {
		return false
	}
	for name, pattern := range r.Arguments {
		if values, readable := argumentValues(call.Input, name); !r.fitsValues(pattern, values, readable) {
			return false
		}
	}
	return true
}

// fitsValues lets no further value ride along with an allowed one.
func (r toolRule) fitsValues(pattern string, values []string, readable bool) bool {
	if !r.allows() {
		return !readable || slices.ContainsFunc(values, func(value string) bool { return matches(pattern, value) })
	}
	return readable && values != nil && !slices.ContainsFunc(values, func(value string) bool { return !allowedBy(pattern, value) })
}

// toolRuleFor gives the file's first rule that matches.
func (f *file) toolRuleFor(call gate.Call, resources []string) (toolRule, bool) {
	i := slices.IndexFunc(f.Tools, func(r toolRule) bool { return r.fits(call, resources) })
	if i < 0 {
		return toolRule{}, false
	}
	return f.Tools[i], true
}

// checkTools gives each file's rule its say.
func (p *Policy) checkTools(s *guard.Scan, call gate.Call, resources []string) {
	for _, f := range p.all() {
		if r, found := f.toolRuleFor(call, resources); found && !r.allows() {
			s.Report(r.rule(toolMatched), call.Name, r.messageFor(r.Match))
		}
	}
}
