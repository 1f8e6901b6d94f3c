package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/shlex"
	"github.com/invopop/jsonschema"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// Format tags a policy file. One without a tag has this format.
const Format = "metaharness.policy/1"

// A file is one policy as it was written.
type file struct {
	Format    string                        `json:"format,omitempty" jsonschema:"enum=metaharness.policy/1"`
	Include   string                        `json:"include,omitempty" jsonschema_description:"A policy to build on, which this file can only tighten."`
	Unbound   string                        `json:"unbound,omitempty" jsonschema:"enum=defaults,enum=observe" jsonschema_description:"What holds for a finding that the file does not bind."`
	Resources map[string]map[string]verdict `json:"resources,omitempty" jsonschema_description:"Verdicts by resource, then by reason code. A * in either matches any text."`
	Protect   []string                      `json:"protect,omitempty" jsonschema_description:"Paths that may not be changed."`
	Secret    []string                      `json:"secret,omitempty" jsonschema_description:"Paths that may not be read or changed."`
	Commands  []commandRule                 `json:"commands,omitempty"`
	Tools     []toolRule                    `json:"tools,omitempty" jsonschema_description:"Verdicts on tools. The first rule that matches holds."`
	Packs     packChoice                    `json:"packs,omitzero"`
	Targets   map[string]target             `json:"targets,omitempty" jsonschema_description:"By name, then by kind: the places that the resource target:NAME stands for."`
	Tests     []test                        `json:"tests,omitempty" jsonschema_description:"Calls and their expected verdicts, for check --lint."`
	Arguments map[string]map[string]reading `json:"arguments,omitempty" jsonschema_description:"By MCP resource, then by argument name: the guard that reads it."`

	Approvers             string `json:"approvers,omitempty" jsonschema:"enum=local,enum=console" jsonschema_description:"Where a held call is answered."`
	OnApprovalUnavailable string `json:"on_approval_unavailable,omitempty" jsonschema:"enum=block,enum=local" jsonschema_description:"What happens to a held call when the console can't be reached."`
	OwnerMayApprove       *bool  `json:"owner_may_approve,omitempty" jsonschema_description:"False asks the console for someone other than the machine's owner."`

	servers []string // the MCP servers that it names
	path    string
	base    string // what its relative paths start from; empty for the workspace

	// These are for its problems.
	name                     string // as it was given, which for a pipe is all there is
	isIncluded               bool
	includeLine, unboundLine int
	targetsLine              int
	textLines                []int // of the arguments that no guard is to read
	approversLine            int
	bindings                 []binding
	paths                    []writtenPath
	warnings                 []yamldoc.Error
}

const fetchTool = "tool:WebFetch"

// The tools that a guard reads, and the best known of those that none does.
var (
	guardedTools = []string{"tool:Bash", "tool:Read", "tool:Write", "tool:Edit", "tool:Glob", "tool:Grep"}
	webTools     = []string{fetchTool, "tool:WebSearch"}
)

// meantTool is the known tool that differs from a resource only in letter case, if one does.
func meantTool(resource string, known ...[]string) string {
	for _, tool := range slices.Concat(known...) {
		if resource != tool && strings.EqualFold(resource, tool) {
			return tool
		}
	}
	return ""
}

type verdict protocol.PolicyVerdict

func (verdict) JSONSchema() *jsonschema.Schema { return enum(protocol.PolicyVerdicts()) }

// A reading says which guard an MCP argument goes to.
type reading string

const (
	asSQL   reading = "sql"
	asShell reading = "shell"
	asText  reading = "text"
)

func (reading) JSONSchema() *jsonschema.Schema { return enum([]reading{asSQL, asShell, asText}) }

func enum[S ~string](values []S) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// Schema returns the JSON Schema of a policy file.
func Schema() ([]byte, error) {
	schema := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).Reflect(file{})
	schema.Title = Format
	return json.MarshalIndent(schema, "", "  ")
}

// parse reads the file at path, which is empty for a pipe.
func parse(data []byte, path, home string) (*file, error) {
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, Resources: map[string]map[string]verdict{}, Arguments: map[string]map[string]reading{}}
	readResources := func() {} // last, since they may name the codes of commands
	root.Read("a policy", yamldoc.Fields{
		"format": func(n yamldoc.Node) {
			if f.Format = n.String(); f.Format != Format {
				n.Fail("this release reads the format %s, not %q; correct it, or upgrade metaharness", Format, f.Format)
			}
		},
		"include": func(n yamldoc.Node) {
			if n.IsList() || n.String() == "" {
				n.Fail("want the path of one policy here; that one may include another")
			}
			f.Include, f.includeLine = n.String(), n.Line()
		},
		"tools":     f.readTools,
		"packs":     func(n yamldoc.Node) { f.readPacks(n, home) },
		"targets":   f.readTargets,
		"tests":     f.readTests,
		"unbound":   func(n yamldoc.Node) { f.Unbound, f.unboundLine = yamldoc.OneOf(n, "defaults", "observe"), n.Line() },
		"resources": func(n yamldoc.Node) { readResources = func() { n.Each(f.readBinding) } },
		"protect":   func(n yamldoc.Node) { f.Protect = yamldoc.List(n, f.readPath) },
		"secret":    func(n yamldoc.Node) { f.Secret = yamldoc.List(n, f.readPath) },
		"commands":  func(n yamldoc.Node) { f.Commands = yamldoc.List(n, readCommandRule) },
		"arguments": func(n yamldoc.Node) { n.Each(f.readArguments) },

		"approvers":               func(n yamldoc.Node) { f.Approvers, f.approversLine = yamldoc.OneOf(n, locally, atConsole), n.Line() },
		"on_approval_unavailable": func(n yamldoc.Node) { f.OnApprovalUnavailable = yamldoc.OneOf(n, "block", locally) },
		"owner_may_approve":       func(n yamldoc.Node) { f.OwnerMayApprove = new(n.Bool()) },
	})
	f.checkApprovers(root)
	readResources()
	isEmpty := true
	root.Each(func(key, value yamldoc.Node) { isEmpty = isEmpty && (key.String() == "format" || value.IsNull()) })
	if isEmpty {
		root.Warn("the file has no rules, so the defaults hold; write some, or remove it")
	}
	f.warnings = root.Warnings()
	return f, root.Err()
}

func readVerdict(n yamldoc.Node) verdict {
	return verdict(yamldoc.OneOf(n, protocol.PolicyVerdicts()...))
}

// CheckResource says what is wrong with a resource's name.
func CheckResource(name string) error {
	if kind, rest, _ := strings.Cut(name, ":"); name != "*" && (kind == "" || rest == "" || strings.HasPrefix(rest, " ")) {
		return fmt.Errorf("%q is not a resource; write KIND:NAME, as in tool:Bash, mcp:db or db:prod", name)
	}
	return nil
}

// readResource returns a resource's part of a table. Names that are spelled alike share one.
func readResource[V any](f *file, table map[string]map[string]V, n yamldoc.Node) map[string]V {
	if err := CheckResource(n.String()); err != nil {
		n.Fail(`%v, or "*" for all`, err)
	}
	if meant := meantTool(n.String(), guardedTools); meant != "" {
		n.Fail("no call has the resource %s; write %s", n.String(), meant)
	}
	f.noteServer(n.String())
	name := spelled(n.String())
	if table[name] == nil {
		table[name] = map[string]V{}
	}
	return table[name]
}

func (f *file) noteServer(resource string) {
	if names, ok := strings.CutPrefix(resource, "mcp:"); ok {
		if server, _, _ := strings.Cut(names, "/"); !strings.Contains(server, "*") {
			f.servers = append(f.servers, server)
		}
	}
}

// readBinding leaves the codes of a file with an include to [link], which knows them all.
func (f *file) readBinding(resource, codes yamldoc.Node) {
	known := slices.Concat(Rules(), f.ownRules())
	bound := readResource(f, f.Resources, resource)
	codes.Each(func(code, value yamldoc.Node) {
		if why := whyUnknown(code.String(), known); why != "" && f.Include == "" {
			code.Fail("%s", why)
		}
		f.bindings = append(f.bindings, binding{resource.String(), code.String(), protocol.PolicyVerdict(readVerdict(value)), code.Line()})
		// No call can tell two names apart that are spelled alike, so the stricter holds for both.
		earlier := cmp.Or(protocol.PolicyVerdict(bound[code.String()]), protocol.VerdictAllow)
		bound[code.String()] = verdict(earlier.Stricter(protocol.PolicyVerdict(readVerdict(value))))
	})
}

// whyUnknown finds a code that matches nothing: a typing error would otherwise leave a call unbound in silence.
func whyUnknown(code string, known []guard.Rule) string {
	if matchesCode(known, code) {
		return ""
	}
	family, _, _ := strings.Cut(strings.ToUpper(code), "_")
	var near []string
	for _, rule := range known {
		if strings.HasPrefix(rule.Code, family+"_") {
			near = append(near, rule.Code)
		}
	}
	return fmt.Sprintf("no reason code matches %q; %s", code, cmp.Or(onlyIf(near, "use one of "+text.List(near)), "`metaharness check --codes` lists them"))
}

func matchesCode(rules []guard.Rule, pattern string) bool {
	return slices.ContainsFunc(rules, func(r guard.Rule) bool { return matches(pattern, r.Code) })
}

// ownRules are the codes and verdicts of the file's packs, commands and tools.
func (f *file) ownRules() []guard.Rule {
	rules := f.Packs.rules()
	for _, r := range f.Commands {
		rules = append(rules, r.rule(commandMatched))
	}
	for _, r := range f.Tools {
		rules = append(rules, r.rule(toolMatched))
	}
	return rules
}

func ownRulesOf(files []*file) (rules []guard.Rule) {
	for _, f := range files {
		rules = append(rules, f.ownRules()...)
	}
	return rules
}

func onlyIf(some []string, words string) string {
	if len(some) == 0 {
		return ""
	}
	return words
}

func (f *file) readArguments(resource, names yamldoc.Node) {
	readings := readResource(f, f.Arguments, resource)
	names.Each(func(name, value yamldoc.Node) {
		argument, how := strings.ToLower(name.String()), yamldoc.OneOf(value, asSQL, asShell, asText)
		if how == asText {
			f.textLines = append(f.textLines, name.Line())
		}
		switch earlier := readings[argument]; {
		case earlier == "" || earlier == asText:
			readings[argument] = how
		case how != asText && how != earlier:
			readings[argument] = asCommand
		}
	})
}

func (f *file) readPath(n yamldoc.Node) string {
	f.paths = append(f.paths, writtenPath{n.String(), n.Line()})
	switch pattern := n.String(); {
	case strings.TrimSpace(pattern) == "":
		n.Fail(`the path is empty; quote a lone "~"`)
	case strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "$") || strings.HasPrefix(pattern, "~") && pattern != "~" && !strings.HasPrefix(pattern, "~/"):
		n.Fail("a path begins with /, ~/ or a name in the workspace; variables and negation are not read")
	case !doublestar.ValidatePattern(pattern):
		n.Fail("%q is not a valid pattern; close its brackets, or put a backslash before them", pattern)
	}
	return n.String()
}

func readCommandRule(n yamldoc.Node) commandRule {
	rule := commandRule{outcome: outcome{Code: commandMatched.Code}, line: n.Line()}
	n.Read("a command rule", rule.fieldsWith(yamldoc.Fields{
		"match": func(n yamldoc.Node) {
			rule.Match = n.String()
			var err error
			if rule.words, err = shlex.Split(strings.ReplaceAll(rule.Match, "\u00a0", " ")); err != nil || slices.ContainsFunc(rule.words, isOperator) {
				n.Fail("want one program and its words here, as in `kubectl delete`, with its quotes closed")
			}
		},
	}))
	if len(rule.words) == 0 || rule.Verdict == "" {
		n.Fail("a command rule needs a match and a verdict")
	}
	return rule
}

func readOwnCode(n yamldoc.Node) string {
	code := n.String()
	if !guard.IsCode(code) || isReserved(code) {
		n.Fail("want a code of your own here, in capitals, as in K8S_DELETE")
	}
	return code
}

func isOperator(word string) bool {
	return slices.Contains([]string{"|", "||", "&&", "&", ">", ">>", "<"}, word)
}
