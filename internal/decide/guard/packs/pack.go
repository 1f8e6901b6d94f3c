// Package packs guards the tools whose rules are data. A pack is a YAML file that
// says how its programs read their options, which commands it stops, and which pass.
package packs

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

// Format tags a pack's file.
const Format = "metaharness.rules/1"

// Limits. A pack past one of them is refused.
const (
	maxFile    = 256 << 10 // bytes
	maxEntries = 5000      // codes, tools, programs, patterns and examples together
	maxText    = 2000      // bytes of one of them, or of a tool's options
)

// A Pack is one file's rules.
type Pack struct {
	Path  string
	Rules []guard.Rule

	tools    []tool
	examples []example
	lines    map[string]int // where each code is declared
}

// A tool is what a pack says of programs that read their arguments alike.
type tool struct {
	programs       []string
	spec           options.Spec
	ignoreCase     bool
	harmlessVerbs  []string
	passesComputed bool
	// script and scriptFiles name the options that give code in the tool's own language.
	script, scriptFiles []string
	readsScripts        bool // a pattern is an expression

	pass []pattern
	stop []stop
}

type stop struct {
	rule     guard.Rule
	patterns []pattern
}

// Load reads a team's pack. Its codes may not be among those that are taken.
func Load(path string, taken func(code string) bool) (*Pack, error) {
	data, err := textfile.ReadStart(path, maxFile+1)
	if err != nil {
		return nil, fmt.Errorf("the pack %w", textfile.Explain(path, err))
	}
	if len(data) > maxFile {
		line := bytes.Count(data[:maxFile], []byte("\n")) + 1
		return nil, fmt.Errorf("the pack %s: line %d: the file goes past %d KiB here; split it", path, line, maxFile>>10)
	}
	return parse(path, data, taken)
}

// A reader fills a pack from its document.
type reader struct {
	*Pack
	taken   func(code string) bool
	entries int
}

func parse(path string, data []byte, taken func(code string) bool) (*Pack, error) {
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("the pack %s: %w", path, err)
	}
	r := &reader{Pack: &Pack{Path: path, lines: map[string]int{}}, taken: taken}
	var format string
	var afterCodes []func()
	root.Read("a pack", yamldoc.Fields{
		"format": func(n yamldoc.Node) {
			if format = n.String(); format != Format {
				n.Fail("this release reads the format %s, not %q; correct it, or upgrade metaharness", Format, format)
			}
		},
		"codes": func(n yamldoc.Node) { n.Each(r.readCode) },
		"tools": func(n yamldoc.Node) {
			afterCodes = append(afterCodes, func() { r.tools = yamldoc.List(n, r.readTool) })
		},
		"examples": func(n yamldoc.Node) { afterCodes = append(afterCodes, func() { n.Each(r.readExamples) }) },
	})
	for _, read := range afterCodes {
		read()
	}
	if format == "" || len(r.tools) == 0 {
		root.Fail("a pack needs `format: %s`, codes and tools", Format)
	}
	if err := root.Err(); err != nil {
		return nil, fmt.Errorf("the pack %s: %w", path, err)
	}
	return r.Pack, nil
}

// entry reads text, and counts it against the limits. It is empty after an error.
func (r *reader) entry(n yamldoc.Node) string {
	r.entries++
	switch value := n.String(); {
	case r.entries > maxEntries:
		n.Fail("the pack has more than %d entries; split it", maxEntries)
	case len(value) > maxText:
		n.Fail("this text is longer than %d bytes; split it", maxText)
	case strings.TrimSpace(value) == "":
		n.Fail("want text here; quote it if it begins with ! or #")
	}
	return strings.TrimSpace(n.String())
}

func (r *reader) readCode(key, value yamldoc.Node) {
	rule := guard.Rule{Code: r.entry(key), Verdict: protocol.VerdictRequireApproval}
	if !guard.IsCode(rule.Code) || r.taken(rule.Code) {
		key.Fail("want a code of your own here, in capitals, as in SHOP_PURGE")
	}
	value.Read("a code", yamldoc.Fields{
		"meaning": func(n yamldoc.Node) { rule.Meaning = r.entry(n) },
		"safer":   func(n yamldoc.Node) { rule.Safer = r.entry(n) },
		"verdict": func(n yamldoc.Node) {
			rule.Verdict = yamldoc.OneOf(n, protocol.VerdictWarn, protocol.VerdictRequireApproval, protocol.VerdictBlock)
		},
	})
	if rule.Meaning == "" || rule.Safer == "" {
		key.Fail("a code needs a meaning and a safer way")
	}
	r.Rules = append(r.Rules, rule)
	r.lines[rule.Code] = key.Line()
}

func (r *reader) rule(code yamldoc.Node) guard.Rule {
	at := slices.IndexFunc(r.Rules, func(rule guard.Rule) bool { return rule.Code == code.String() })
	if at < 0 {
		code.Fail("the pack has no code %q; add it under `codes`", code.String())
		return guard.Rule{}
	}
	return r.Rules[at]
}

func (r *reader) readTool(n yamldoc.Node) tool {
	r.entries++
	t := tool{spec: options.Exact("")}
	var afterOptions []func()
	later := func(read func(yamldoc.Node)) func(yamldoc.Node) {
		return func(n yamldoc.Node) { afterOptions = append(afterOptions, func() { read(n) }) }
	}
	readPattern := func(n yamldoc.Node) pattern {
		p, err := t.compile(r.entry(n))
		if err != nil {
			n.Fail("%v", err)
		}
		t.readsScripts = t.readsScripts || p.expression != nil
		return p
	}
	readSource := func(n yamldoc.Node) string {
		source := r.entry(n)
		if source == operands {
			return source
		}
		if !t.spec.TakesValue(strings.TrimLeft(source, "-")) {
			n.Fail("want `%s`, or an option that `options` lists with a value", operands)
		}
		return t.spec.Name(strings.TrimLeft(source, "-"))
	}
	n.Read("a tool", yamldoc.Fields{
		"programs": func(n yamldoc.Node) { t.programs = yamldoc.List(n, r.readProgram) },
		"style": func(n yamldoc.Node) {
			t.spec.Style = yamldoc.OneOf(n, options.ExactStyle, options.GetoptStyle, options.GitStyle, options.SingleDashStyle)
		},
		"options":        func(n yamldoc.Node) { t.spec.Options = r.readOptions(n) },
		"ignore_case":    func(n yamldoc.Node) { t.ignoreCase = n.Bool() },
		"computed":       func(n yamldoc.Node) { t.passesComputed = yamldoc.OneOf(n, "ask", "pass") == "pass" },
		"harmless_verbs": later(func(n yamldoc.Node) { t.harmlessVerbs = strings.Fields(t.fold(r.entry(n))) }),
		"script":         later(func(n yamldoc.Node) { t.script = yamldoc.List(n, readSource) }),
		"script_files":   later(func(n yamldoc.Node) { t.scriptFiles = yamldoc.List(n, readSource) }),
		"pass": later(func(n yamldoc.Node) {
			t.pass = yamldoc.List(n, readPattern)
			if slices.ContainsFunc(t.pass, func(p pattern) bool { return p.expression != nil }) {
				n.Fail("an expression can only stop a script; narrow the one under `stop` instead")
			}
		}),
		"stop": later(func(n yamldoc.Node) {
			n.Each(func(code, list yamldoc.Node) {
				t.stop = append(t.stop, stop{r.rule(code), yamldoc.List(list, readPattern)})
			})
		}),
	})
	t.spec.Options += " help"
	for _, read := range afterOptions {
		read()
	}
	if len(t.programs) == 0 || len(t.stop) == 0 {
		n.Fail("a tool needs programs, and patterns under `stop`")
	}
	return t
}

func (r *reader) readProgram(n yamldoc.Node) string {
	program := r.entry(n)
	if strings.ContainsAny(program, "/* \t") {
		n.Fail("want one program's name here, with no folder or wildcard")
	}
	return program
}

func (r *reader) readOptions(n yamldoc.Node) string {
	listed := r.entry(n)
	for option := range strings.FieldsSeq(listed) {
		spellings := strings.TrimRight(option, "=?")
		malformed := func(spelling string) bool {
			return spelling == "" || spelling[0] == '-' || strings.ContainsAny(spelling, "=?$")
		}
		if len(option) > len(spellings)+1 || slices.ContainsFunc(strings.Split(spellings, ","), malformed) {
			n.Fail("%q is not an option; write its spellings with no dashes, as in `f,force n,namespace=`", option)
		}
	}
	return listed
}
