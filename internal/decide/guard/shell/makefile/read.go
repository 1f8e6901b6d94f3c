package makefile

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/foreign"
)

// A truth says whether the lines under a conditional count.
type truth int

const (
	no truth = iota
	maybe
	yes
)

// A conditional is an open ifeq or one of its kin.
type conditional struct {
	outer, branch truth
	taken         truth // by a branch so far
}

// A reader takes one file, line by line.
type reader struct {
	*maker
	lines   []string
	open    []conditional
	current []*rule // those that a line of recipe belongs to
}

// include reads a makefile, and reports whether it could.
func (m *maker) include(name string) bool {
	text, ok := m.host.ReadFile(name)
	if !ok || !m.descend() {
		return false
	}
	defer m.ascend()
	r := reader{maker: m, lines: logicalLines(strings.ReplaceAll(text, "\r\n", "\n"))}
	if !m.host.Spend(len(r.lines)/16, 0) {
		return true
	}
	for len(r.lines) > 0 && m.host.Spend(0, 0) {
		r.read(r.next())
	}
	return true
}

// logicalLines keeps a line together with those that continue it.
func logicalLines(text string) (lines []string) {
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\n':
			lines, start = append(lines, text[start:i]), i+1
		}
	}
	return append(lines, text[start:])
}

func (r *reader) next() (line string) {
	line, r.lines = r.lines[0], r.lines[1:]
	return line
}

func (r *reader) counts() truth {
	if len(r.open) == 0 {
		return yes
	}
	innermost := r.open[len(r.open)-1]
	return min(innermost.outer, innermost.branch)
}

func (r *reader) read(line string) {
	if command, ok := strings.CutPrefix(line, "\t"); ok && r.current != nil {
		if r.counts() != no {
			r.addCommand(command)
		}
		return
	}
	statement := strings.TrimSpace(strings.ReplaceAll(withoutComment(line), "\\\n", " "))
	directive, rest := cutWord(statement)
	if statement == "" || r.conditional(directive, rest) {
		return
	}
	if directive == "define" {
		r.define(rest)
		return
	}
	if r.counts() == no {
		return
	}
	r.current = nil
	if a, ok := parseAssignment(statement); ok {
		r.assignIfCounts(a)
		return
	}
	switch directive {
	case "include", "-include", "sinclude":
		for name := range strings.FieldsSeq(r.expand(rest)) {
			if !r.include(name) && (directive == "include" || strings.ContainsAny(name, "*"+foreign.Hole)) {
				r.partial = true
			}
		}
	case "export":
		r.exportAll = r.exportAll || rest == ""
		for name := range strings.FieldsSeq(r.expand(rest)) {
			r.exported[name] = true
		}
	default:
		r.rule(statement)
	}
}

func (r *reader) addCommand(command string) {
	if !r.host.Spend(0, len(r.current)*(len(command)+16)) {
		return
	}
	for _, to := range r.current {
		to.recipe = append(to.recipe, strings.ReplaceAll(command, "\\\n\t", "\\\n"))
	}
}

func (r *reader) assignIfCounts(a assignment) {
	if r.counts() == maybe {
		a.text = foreign.Hole
	}
	if r.counts() != no {
		r.assign(a)
	}
}

func (r *reader) define(head string) {
	var body []string
	for len(r.lines) > 0 {
		line := r.next()
		if first, _ := cutWord(strings.TrimSpace(line)); first == "endef" {
			break
		}
		body = append(body, line)
	}
	r.assignIfCounts(assignment{name: strings.TrimRight(head, " :?+="), operator: "=", text: strings.Join(body, "\n")})
}

// conditional takes a line if it opens, continues or closes one.
func (r *reader) conditional(directive, rest string) bool {
	switch last := len(r.open) - 1; {
	case options.Among(directive, "ifeq ifneq ifdef ifndef"):
		holds := no
		if r.counts() != no {
			holds = r.test(directive, rest)
		}
		r.open = append(r.open, conditional{r.counts(), holds, holds})
	case directive == "else" && last >= 0:
		c := &r.open[last]
		c.branch = yes - c.taken
		if rest != "" && min(c.outer, c.branch) != no {
			c.branch = min(c.branch, r.test(cutWord(rest)))
		}
		c.taken = max(c.taken, c.branch)
	case directive == "endif" && last >= 0:
		r.open = r.open[:last]
	default:
		return false
	}
	return true
}

func (r *reader) test(directive, operands string) truth {
	var left, right string
	switch {
	case strings.HasSuffix(directive, "def"):
		left = r.decided("$(" + operands + ")")
	case strings.HasPrefix(operands, "("):
		sides := splitOutside(strings.TrimSuffix(operands[1:], ")"), 2)
		left, right = r.decided(sides[0]), r.decided(sides[len(sides)-1])
	default:
		return maybe
	}
	switch {
	case strings.Contains(left+right, foreign.Hole):
		return maybe
	case (left == right) == options.Among(directive, "ifeq ifndef"):
		return yes
	}
	return no
}

func (r *reader) rule(statement string) {
	colon := indexOutside(statement, ":")
	if colon < 0 {
		r.expand(statement) // for what it runs
		return
	}
	names := strings.Fields(r.expand(statement[:colon]))
	rest := strings.TrimLeft(statement[colon:], ":")
	r.current = []*rule{}
	if !r.host.Spend(len(names)/8, 0) {
		return
	}
	if a, ok := parseAssignment(strings.TrimSpace(rest)); ok {
		for _, name := range names {
			r.target(name).assignments = append(r.target(name).assignments, a)
		}
		return
	}
	rest, command, hasCommand := strings.Cut(rest, ";")
	rest = r.expand(rest)
	static, after, isStatic := strings.Cut(rest, ":")
	if isStatic {
		rest = after
	}
	normal, orderOnly, _ := strings.Cut(rest, "|")
	prerequisites := strings.Fields(normal)
	if !r.host.Spend(0, len(names)*(len(rest)+16*strings.Count(rest, " "))) {
		return
	}
	shared := &rule{}
	if isStatic {
		shared.pattern, shared.prerequisites, prerequisites = strings.TrimSpace(static), prerequisites, nil
	}
	r.current = append(r.current, shared)
	for _, name := range names {
		if strings.Contains(name, "%") {
			pattern := &rule{pattern: name, prerequisites: prerequisites}
			r.patterns, r.current = append(r.patterns, pattern), append(r.current, pattern)
			continue
		}
		if r.firstGoal == "" && (name[0] != '.' || strings.Contains(name, "/")) {
			r.firstGoal = name
		}
		t := r.target(name)
		t.rules = append(t.rules, shared)
		t.prerequisites = append(t.prerequisites, prerequisites...)
		t.orderOnly = slices.AppendSeq(t.orderOnly, strings.FieldsSeq(orderOnly))
	}
	if hasCommand {
		r.addCommand(command)
	}
}

func withoutComment(line string) string {
	if at := indexOutside(line, "#"); at >= 0 {
		return line[:at]
	}
	return line
}

func cutWord(text string) (first, rest string) {
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// indexOutside finds the first of the marks that is neither in brackets nor escaped.
func indexOutside(text, marks string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && strings.IndexByte(marks, c) >= 0:
			return i
		case c == '\\' && depth == 0:
			i++
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth = max(depth-1, 0)
		}
	}
	return -1
}

// splitOutside cuts a function's arguments into at most limit.
func splitOutside(text string, limit int) (parts []string) {
	for len(parts) < limit-1 {
		comma := indexOutside(text, ",")
		if comma < 0 {
			break
		}
		parts, text = append(parts, text[:comma]), text[comma+1:]
	}
	return append(parts, text)
}
