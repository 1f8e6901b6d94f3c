package makefile

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/foreign"
)

// unset stands, within an expansion, for a variable that nothing here sets. A condition
// takes it as empty. To a recipe it is a hole, since the call's shell may export more than we see.
const unset = "\x01"

const maxArguments = 16

type variable struct {
	text      string
	expanded  bool
	overrides bool // it is from the command line, or marked so
}

type assignment struct {
	name, operator, text string
	overrides, exports   bool
}

func parseAssignment(statement string) (a assignment, ok bool) {
	at := indexOutside(statement, ":=;")
	if at <= 0 {
		return a, false
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(statement[at:], ":"), "=")
	name := strings.TrimRight(statement[:at], "?+!")
	a.operator, a.text = statement[len(name):len(statement)-len(rest)], strings.TrimSpace(rest)
	words := strings.Fields(name)
	if !ok || len(words) == 0 {
		return a, false
	}
	a.name = words[len(words)-1]
	a.overrides, a.exports = slices.Contains(words, "override"), slices.Contains(words, "export")
	return a, true
}

func (m *maker) assign(a assignment) {
	name := m.expand(a.name)
	if a.exports {
		m.exported[name] = true
	}
	old, defined := m.variables[name]
	if inherited, ok := m.host.Getenv(name); ok && !defined {
		old, defined = variable{text: inherited}, true
	}
	next := variable{text: a.text, overrides: a.overrides}
	switch {
	case old.overrides && !a.overrides, a.operator == "?=" && defined:
		return
	case a.operator == "!=":
		next.text = m.host.Output(m.expand(a.text))
	case a.operator == "+=" && old.expanded:
		next.text, next.expanded = strings.TrimSpace(old.text+" "+m.substitute(a.text)), true
	case a.operator == "+=":
		next.text = strings.TrimSpace(old.text + " " + a.text)
	case strings.HasPrefix(a.operator, ":"):
		next.text, next.expanded = m.substitute(a.text), true
	}
	if m.host.Spend(0, len(next.text)) {
		m.variables[name] = next
	}
}

// restorer returns a function that gives a variable the value that it has now.
func (m *maker) restorer(name string) func() {
	old, defined := m.variables[name]
	return func() {
		delete(m.variables, name)
		if defined {
			m.variables[name] = old
		}
	}
}

// expand replaces the references in text.
func (m *maker) expand(text string) string {
	return strings.ReplaceAll(m.substitute(text), unset, foreign.Hole)
}

func (m *maker) value(name string) string {
	return strings.ReplaceAll(m.lookUp(name), unset, foreign.Hole)
}

// decided is expand for a condition.
func (m *maker) decided(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(m.substitute(text), unset, ""))
}

func (m *maker) substitute(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	if !m.host.Spend(0, len(text)) || !m.descend() {
		return foreign.Hole
	}
	defer m.ascend()
	var out strings.Builder
	for {
		plain, rest, _ := strings.Cut(text, "$")
		out.WriteString(plain)
		if rest == "" {
			return out.String()
		}
		var given string
		switch end := closing(rest); {
		case rest[0] == '$':
			given, text = "$", rest[1:]
		case end < 0:
			return out.String() + foreign.Hole
		case end == 0:
			given, text = m.lookUp(rest[:1]), rest[1:]
		default:
			given, text = m.reference(rest[1:end]), rest[end+1:]
		}
		if out.Len()+len(given) > maxValue || !m.host.Spend(0, len(given)+64) {
			return foreign.Hole
		}
		out.WriteString(given)
	}
}

// closing finds the bracket that ends a reference: 0 for one of a single letter, and -1 if there is none.
func closing(text string) int {
	kind := strings.IndexByte("({", text[0])
	if kind < 0 {
		return 0
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case text[0]:
			depth++
		case ")}"[kind]:
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

func (m *maker) lookUp(name string) string {
	if v, ok := m.variables[name]; ok && v.expanded {
		return v.text
	} else if ok {
		return m.substitute(v.text)
	}
	if inherited, ok := m.host.Getenv(name); ok {
		return inherited
	}
	isFurtherOptions := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch {
	case name == "RM":
		return "rm -f"
	case m.partial || strings.Contains(name, foreign.Hole) || options.Among(name, "CC CXX AR SHELL MAKEFILE_LIST MAKE_VERSION MAKELEVEL"):
		return foreign.Hole
	case slices.ContainsFunc([]string{"FLAGS", "ARGS", "OPTS", "OPTIONS"}, isFurtherOptions):
		return ""
	}
	return unset
}

// reference gives what stands between the brackets of $(…).
func (m *maker) reference(inner string) string {
	if function, arguments := cutWord(inner); arguments != "" && !strings.ContainsAny(function, "$:") {
		return m.function(function, arguments)
	}
	name, edit, edits := strings.Cut(m.expand(inner), ":")
	if from, to, ok := strings.Cut(edit, "="); edits && ok {
		if !strings.Contains(from, "%") {
			from, to = "%"+from, "%"+to
		}
		return m.replaceWords(from, to, m.lookUp(name))
	}
	return m.lookUp(name)
}

func (m *maker) function(name, text string) string {
	args := append(splitOutside(text, 3), "", "")
	switch name {
	case "shell":
		return m.host.Output(m.expand(text))
	case "info", "warning", "error":
		return ""
	case "strip":
		return strings.Join(strings.Fields(m.substitute(text)), " ")
	case "if":
		switch condition := m.decided(args[0]); {
		case condition == "":
			return m.substitute(args[2])
		case !strings.Contains(condition, foreign.Hole):
			return m.substitute(args[1])
		}
	case "call":
		return m.call(splitOutside(text, maxArguments))
	case "foreach":
		return m.forEach(m.decided(args[0]), m.substitute(args[1]), args[2])
	case "patsubst":
		return m.replaceWords(m.decided(args[0]), m.substitute(args[1]), m.substitute(args[2]))
	case "addprefix":
		return m.replaceWords("%", m.substitute(args[0])+"%", m.substitute(args[1]))
	case "addsuffix":
		return m.replaceWords("%", "%"+m.substitute(args[0]), m.substitute(args[1]))
	case "abspath", "realpath":
		if path := m.expand(text); filepath.IsAbs(path) {
			return path
		} else if !strings.ContainsAny(path, " "+foreign.Hole) {
			return filepath.Join(m.Dir, path)
		}
	case "eval":
		m.partial = true
		return ""
	}
	return foreign.Hole
}

func (m *maker) call(args []string) string {
	for i, arg := range args {
		args[i] = m.substitute(arg)
	}
	for i, arg := range args {
		defer m.restorer(strconv.Itoa(i))()
		m.variables[strconv.Itoa(i)] = variable{text: arg, expanded: true}
	}
	return m.lookUp(strings.TrimSpace(args[0]))
}

func (m *maker) forEach(name, list, body string) string {
	defer m.restorer(name)()
	return m.mapWords(list, func(item string) string {
		m.variables[name] = variable{text: item, expanded: true}
		return m.substitute(body)
	})
}

func (m *maker) replaceWords(from, to, list string) string {
	return m.mapWords(list, func(item string) string {
		if stem, ok := stemOf(from, item); ok {
			return strings.Replace(to, "%", stem, 1)
		}
		return item
	})
}

func (m *maker) mapWords(list string, change func(string) string) string {
	var changed []string
	for item := range strings.FieldsSeq(list) {
		item = change(item)
		if !m.host.Spend(0, len(item)+64) {
			return foreign.Hole
		}
		changed = append(changed, item)
	}
	return strings.Join(changed, " ")
}
