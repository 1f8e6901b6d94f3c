package git

import (
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

const configOptions = "f,file= blob= t,type= default= comment= value= get get-all get-regexp unset unset-all l,list"

// unresolvedValue stands for an unresolved value in GIT_CONFIG_PARAMETERS.
const unresolvedValue = "${unresolved}"

// A setting is one line of configuration.
type setting struct {
	key        string // in lower case, but for its subsection
	value      guard.Word
	unknownKey bool
}

func splitKey(key string) (section, subsection, name string) {
	section, name, _ = strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		subsection, name = name[:dot], name[dot+1:]
	}
	return strings.ToLower(section), subsection, strings.ToLower(name)
}

func newSetting(key string, value guard.Word) setting {
	section, subsection, name := splitKey(key)
	if subsection != "" {
		section += "." + subsection
	}
	return setting{key: section + "." + name, value: value}
}

// assignment reads KEY=VALUE, or a KEY alone, which is true.
func assignment(word guard.Word) setting {
	key, _, valued := strings.Cut(word.Text, "=")
	s := newSetting(key, guard.Word{Text: "true"})
	if valued {
		s.value = options.From(word, len(key)+1)
		s.value.Unknown = s.value.Unknown || s.value.Text == unresolvedValue
	}
	s.unknownKey = word.Unknown && word.Known < len(key)
	return s
}

// fromVariable replaces a setting's value, which names a variable, with that variable's.
func (g *call) fromVariable(s setting) setting {
	value, ok := g.Getenv(s.value.Text)
	if !ok {
		value = guard.Word{Text: "$" + s.value.Text, Unknown: true}
	}
	s.value = value
	return s
}

// give takes a setting from the command line. One that names a program is
// judged as if git ran it.
func (g *call) give(s setting) {
	if options.Among(s.key, "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external") && !s.value.Unknown {
		g.Shell(s.value)
	}
	g.given = append(g.given, s)
}

// settings gives every value of a key, the one that wins last.
func (g *call) settings(key string) (values []guard.Word) {
	if !g.loaded {
		g.loaded, g.saved = true, g.load()
	}
	for _, s := range slices.Concat(g.saved, g.given) {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

func (g *call) setting(key string) (guard.Word, bool) {
	values := g.settings(key)
	if len(values) == 0 {
		return guard.Word{}, false
	}
	return values[len(values)-1], true
}

func isFalse(value guard.Word) bool {
	n, err := strconv.Atoi(value.Text)
	return !value.Unknown && (value.Text == "" || err == nil && n == 0 || options.Among(strings.ToLower(value.Text), "false no off"))
}

// config judges a setting as it is saved, since a later command of the same
// script would use it before any file shows it.
func (g *call) config(l options.Line) {
	words := l.Operands
	if len(words) > 0 && words[0].Text == "set" {
		words = words[1:]
	}
	if len(words) < 2 || l.Has("get", "get-all", "get-regexp", "unset", "unset-all", "list") {
		return
	}
	value := words[1]
	var destructive bool
	switch section, _, name := splitKey(words[0].Text); section + "." + name {
	case "clean.requireforce":
		destructive = value.Unknown || isFalse(value)
	case "remote.mirror":
		destructive = !isFalse(value)
	case "remote.push":
		destructive = options.Opaque(value) || g.wouldStop(func() { g.pushRefspec(value, false) })
	case "gc.pruneexpire", "gc.reflogexpire", "gc.reflogexpireunreachable":
		destructive = isSoon(value.Text)
	default:
		destructive = section == "alias" && g.wouldStop(func() { g.expand(name, value, nil) })
	}
	if destructive {
		g.report(destructiveConfig, "sets "+words[0].Text+" so that a plain command loses work")
	}
}

// wouldStop reports whether judge finds a reason to stop, and keeps none of its findings.
func (g *call) wouldStop(judge func()) bool {
	kept, redirected := g.scan.Findings, g.redirected
	defer func() { g.scan.Findings, g.redirected = kept, redirected }()
	g.scan.Findings, g.redirected = nil, true // a setting may be used in any repository
	judge()
	return protocol.Findings(g.scan.Findings).Verdict().Stops()
}
