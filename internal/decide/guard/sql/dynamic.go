package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// maxTexts bounds how many different strings an expression is taken to give.
const maxTexts = 16

// runBody judges the body of a DO, or of a routine that is defined and then called.
func (s *session) runBody(definition *node, name string) {
	body := definition.option("as").get("arg").name()
	switch language := strings.ToLower(cmp.Or(definition.option("language").get("arg").name(), "plpgsql")); language {
	case "sql":
		s.read(body, direct)
	case "plpgsql":
		s.nested(func() { s.plpgsql(body, name != "DO") })
	default:
		s.report(unresolved, "runs a body in "+language+", which the guard doesn't read")
	}
}

func (s *session) plpgsql(body string, routine bool) {
	words := postgres.phrase(body)
	if !s.spend(len(body)) || tooManyBlocks(words) {
		s.giveUp("a PL/pgSQL body has too many blocks")
		return
	}
	tree, err := parseTree(parsePLpgSQL, "DO '"+strings.ReplaceAll(body, "'", "''")+"'")
	switch {
	case err == nil:
		s.plpgsqlTree(tree)
	case s.loosely(body) && (routine || strings.HasSuffix(err.Error(), "is not a known variable")):
		// The parser knows neither a routine's parameters nor the fields of a table's row.
	case hasHole(body):
		s.report(unresolved, "what the body does depends on a part that can't be resolved")
	default:
		s.report(unparsed, "the PL/pgSQL body doesn't parse: "+err.Error())
	}
}

// loosely judges the statements in a body that doesn't parse as a whole, and
// reports whether it is free of dynamic SQL.
func (s *session) loosely(body string) (static bool) {
	static = true
	for _, part := range postgres.phrase(body).split(";") {
		_, statement := part.cut("delete update drop truncate alter with execute")
		if statement.at(0).is("execute") {
			static = false
		} else if before, _ := part.cut("select insert"); len(before) >= len(part)-len(statement) {
			s.byKeywords(statement)
		}
	}
	return static
}

// plpgsqlTree judges every branch, in order. A variable may hold anything that
// has been assigned to it so far.
func (s *session) plpgsqlTree(tree *node) {
	tree.walk(func(n *node) bool {
		query := func(key string) string { return n.str(key, "PLpgSQL_expr", "query") }
		switch n.key {
		case "PLpgSQL_var":
			if query("default_val") != "" {
				s.assign(n.str("refname"), s.expression(query("default_val")))
			}
			return false
		case "PLpgSQL_stmt_assign":
			target, source, _ := strings.Cut(query("expr"), "=")
			s.assign(strings.ToLower(strings.Trim(target, ": \t\n")), s.expression(source))
			return false
		case "PLpgSQL_stmt_dynexecute", "PLpgSQL_stmt_dynfors":
			s.runDynamic(s.expression(query("query")))
		case "dynquery":
			s.runDynamic(s.expression(n.str("PLpgSQL_expr", "query")))
		case "PLpgSQL_stmt_execsql":
			for _, field := range n.get("target", "PLpgSQL_row", "fields").list() {
				s.assign(field.str("name"), nil)
			}
		case "PLpgSQL_expr":
			if cmp.Or(n.str("parseMode"), "0") == "0" {
				s.read(n.str("query"), direct)
			} else {
				s.expression(n.str("query"))
			}
		}
		return true
	})
}

// expression parses and judges one expression. It is nil if that fails.
func (s *session) expression(text string) *node {
	targets := s.targets("SELECT " + text)
	if len(targets) != 1 {
		return nil
	}
	s.judge(targets[0])
	return targets[0]
}

// targets gives the expressions that a query selects.
func (s *session) targets(query string) (targets []*node) {
	if !s.spend(len(query)) {
		return nil
	}
	if tooDeep(postgres.phrase(query)) {
		s.report(guard.TooLarge, "an expression is nested too deeply")
		return nil
	}
	tree, _ := parseWithHoles(query)
	tree.walk(func(n *node) bool {
		switch n.key {
		case "targetList":
			for _, target := range n.kids {
				targets = append(targets, target.get("ResTarget", "val"))
			}
		case "", "stmts", "stmt", "SelectStmt", "larg", "rarg":
			return true
		}
		return false
	})
	return targets
}

func (s *session) assign(variable string, expr *node) {
	s.texts[variable] = capped(slices.Concat(s.texts[variable], s.textsOf(expr)))
}

// runResults judges a query whose results are run in their turn, by \gexec.
func (s *session) runResults(query string) {
	targets := s.targets(query)
	if len(targets) == 0 {
		targets = []*node{nil}
	}
	for _, target := range targets {
		s.runDynamic(target)
	}
}

// runDynamic judges the SQL that an expression would give.
func (s *session) runDynamic(expr *node) {
	for _, text := range s.textsOf(expr) {
		if text == hole {
			s.report(unresolved, "runs SQL that is only known when it runs")
		} else {
			s.read(text, direct)
		}
	}
}

// textsOf gives the strings that an expression may have as its value, with
// holes for what can't be known.
func (s *session) textsOf(expr *node) []string {
	kind, body := expr.unwrap()
	args := body.get("args").list()
	switch kind {
	case "A_Const":
		if v, ok := constant(expr); ok {
			return []string{v.text}
		}
		return []string{cmp.Or(body.str("sval", "sval"), hole)}
	case "ColumnRef":
		if texts := s.texts[body.name()]; texts != nil {
			return texts
		}
	case "TypeCast":
		return s.textsOf(body.get("arg"))
	case "A_Expr":
		if body.get("name").lastName() == "||" {
			return s.concatenation(body.get("lexpr"), body.get("rexpr"))
		}
	case "CaseExpr":
		var texts []string
		for _, when := range args {
			texts = append(texts, s.textsOf(when.get("CaseWhen", "result"))...)
		}
		if otherwise := body.get("defresult"); otherwise != nil {
			texts = append(texts, s.textsOf(otherwise)...)
		}
		return capped(texts)
	case "FuncCall":
		switch name := body.get("funcname").lastName(); {
		case name == "concat":
			return s.concatenation(args...)
		case name == "if" && len(args) == 3:
			return capped(slices.Concat(s.textsOf(args[1]), s.textsOf(args[2])))
		case name == "string_agg" && len(args) > 0:
			return s.textsOf(args[0])
		case name == "quote_literal" || name == "quote_nullable":
			return []string{"'" + hole + "'"}
		case name == "format" && len(args) > 0:
			texts := slices.Clone(s.textsOf(args[0]))
			for i, text := range texts {
				texts[i] = s.format(text, args[1:])
			}
			return texts
		}
	}
	return []string{hole}
}

func (s *session) concatenation(parts ...*node) []string {
	texts := []string{""}
	for _, part := range parts {
		var longer []string
		for _, tail := range s.textsOf(part) {
			for _, head := range texts {
				// Copying is cheap beside parsing, so it costs less.
				if !s.spend((len(head) + len(tail)) / 16) {
					return nil
				}
				longer = append(longer, head+tail)
			}
		}
		texts = capped(longer)
	}
	return texts
}

// capped puts a hole in place of the texts that are too many.
func capped(texts []string) []string {
	if len(texts) > maxTexts {
		return append(texts[:maxTexts-1:maxTexts-1], hole)
	}
	return texts
}

// format fills in the %s, %I and %L of PostgreSQL's format().
func (s *session) format(template string, args []*node) string {
	var out strings.Builder
	for next := 0; ; {
		before, after, _ := strings.Cut(template, "%")
		out.WriteString(before)
		verb := strings.TrimLeft(after, "0123456789$-*")
		if verb == "" {
			return out.String()
		}
		filling := hole
		switch {
		case verb[0] == '%':
			filling, next = "%", next-1
		case verb[0] == 'L':
			filling = "'" + hole + "'"
		case len(verb) < len(after): // by position
			next = len(args)
		case verb[0] == 's' && next < len(args):
			if texts := s.textsOf(args[next]); len(texts) == 1 && s.spend(len(texts[0])) {
				filling = texts[0]
			}
		}
		out.WriteString(filling)
		template, next = verb[1:], next+1
	}
}
