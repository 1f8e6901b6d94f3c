package sql

import (
	"slices"
	"strconv"
	"strings"
)

// verbs are the words that a statement may begin with.
const verbs = "select insert update delete create alter drop truncate with replace merge values table explain describe desc show " +
	"use set reset begin start commit end rollback savepoint release abort pragma vacuum analyze reindex attach detach " +
	"grant revoke call do prepare execute deallocate lock unlock flush optimize repair check checksum rename load copy " +
	"kill shutdown restart purge help handler xa stop change install uninstall comment refresh declare"

// A LIMIT as high as this is no bound.
const noLimit = 1_000_000

// byKeywords judges a statement of MySQL or SQLite, and reports whether its
// form is one that it knows.
func (s *session) byKeywords(p phrase) bool {
	p = p.skip("(")
	if slices.ContainsFunc(p, func(t token) bool { return t.kind == unclosed || t.text == ";" && !p[0].is("create") }) {
		return false
	}
	switch first := p.at(0); {
	case first.is("with"), first.is("explain describe desc") && p.at(1).is("analyze"), first.is("analyze begin"):
		if _, rest := p.cut("select insert delete update drop truncate"); len(rest) > 0 {
			return s.byKeywords(rest)
		}
	case first.is("delete"):
		return s.deleteByKeywords(p[1:].skip("low_priority quick ignore"))
	case first.is("update"):
		return s.updateByKeywords(p[1:].skip("low_priority ignore or rollback abort replace fail"))
	case first.is("drop"):
		return s.dropByKeywords(p[1:])
	case first.is("truncate"):
		table, rest := p[1:].skip("table").cutName()
		if table == "" || len(rest) > 0 && !rest[0].is("wait nowait partition drop reuse cascade on") {
			return false
		}
		s.empties(table)
	case first.is("alter"):
		return s.alterByKeywords(p[1:].skip("online ignore"))
	case first.is("create") && p.at(1).is("temporary temp") && p.at(2).is("table"):
		table, _ := p[3:].skip("if not exists").cutName()
		s.temporary[table] = true
	case first.is("create") && p.at(2).is("replace") && p.at(3).is("table database schema"):
		s.report(drop, "drops the "+strings.ToLower(p[3].text)+" if it exists, to create it anew")
	case first.is("set") && p.at(1).is("@") && p.at(2).kind == word:
		s.texts["@"+strings.ToLower(p[2].text)] = s.textsOf(s.foreignExpression(p[3:].skip(": =")))
	case first.is("prepare") && p.at(2).is("from"):
		s.runDynamic(s.foreignExpression(p[3:]))
	case first.is("execute") && p.at(1).is("immediate"):
		text, _ := p[2:].cut("using")
		s.runDynamic(s.foreignExpression(text))
	case first.is("shutdown restart") && len(p) == 1, first.is("reset purge") && p.at(1).is("master binary replica slave"),
		first.is("set") && p.at(1).is("persist persist_only"):
		s.report(serverChange, "stops or reconfigures the server, or discards its logs")
	}
	return p.at(0).is(verbs)
}

func (s *session) deleteByKeywords(p phrase) bool {
	targets, from := p.cut("from")
	if len(from) == 0 { // some dialects leave FROM out
		table, rest := p.cutName()
		if rest.at(0).is("where") {
			s.bounds("deletes", table, s.rows(nil, rest, table))
		}
		return rest.at(0).is("where")
	}
	tables, clauses := from[1:].cut("where order limit returning")
	table, rest := tables.cutName()
	if rest = rest.skip("as"); !rest.at(0).is(afterTable) {
		rest = rest.from(1) // its alias
	}
	// DELETE a FROM a JOIN b names again what it deletes from.
	target, _ := targets.cutName()
	named := func(t token) bool {
		return strings.Trim(t.text, "`\"") == target[strings.LastIndexByte(target, '.')+1:]
	}
	if table == "" || len(rest) > 0 && !rest[0].is(afterTable) || target != "" && !slices.ContainsFunc(tables, named) {
		return false
	}
	s.bounds("deletes", table, s.rows(tables, clauses, table))
	return true
}

const afterTable = ", using join inner left right cross natural straight_join partition indexed not force use ignore"

func (s *session) updateByKeywords(p phrase) bool {
	tables, set := p.cut("set")
	table, _ := tables.cutName()
	assignments, clauses := set.cut("where order limit returning")
	if _, equals := assignments.cut("="); table == "" || len(equals) == 0 {
		return false
	}
	s.bounds("updates", table, s.rows(tables, clauses, table))
	return true
}

// rows says which rows a write reaches, by its joins, its WHERE and its LIMIT.
func (s *session) rows(tables, clauses phrase, table string) truth {
	rows := always
	if len(tables) > 1 && tables[len(tables)-1].text == hole { // DELETE FROM t $WHERE
		rows = unknowable
	}
	if _, outer := tables.cut("left right"); len(outer) == 0 {
		if _, on := tables.cut("on"); len(on) > 0 {
			rows = min(rows, s.foreignTruth(on[1:], table))
		} else if _, using := tables.cut("using"); using.at(1).is("(") {
			rows = sometimes
		}
	}
	if clauses.at(0).is("where") {
		where, _ := clauses[1:].cut("order limit returning")
		rows = min(rows, s.foreignTruth(where, table))
	}
	if _, limit := clauses.cut("limit"); len(limit) > 1 && !limit[1].is("-") {
		if count, _ := strconv.ParseFloat(limit[1].text, 64); count < noLimit {
			if rows == always && !s.temporary[table] {
				s.report(limitOnly, "changes whichever rows of "+table+" come first, up to its LIMIT")
			}
			rows = min(rows, sometimes)
		}
	}
	return rows
}

// foreignTruth gives PostgreSQL's grammar one alternative at a time, if it
// doesn't take them together. One that it can't read is taken to filter.
func (s *session) foreignTruth(where phrase, table string) truth {
	if len(where) == 0 {
		return unknowable
	}
	c := condition{&node{key: "relname", text: table}}
	if expr := s.parseForeign(where); expr != nil {
		return c.truth(expr)
	}
	rows := sometimes
	for _, alternative := range where.split("or ||") {
		if expr := s.parseForeign(alternative); expr != nil {
			rows = max(rows, c.truth(expr))
		}
	}
	return rows
}

// foreignExpression is parseForeign for a string, which may be a lone variable.
func (s *session) foreignExpression(p phrase) *node {
	for len(p) > 2 && p[0].is("(") && p[1].is("select") && p[len(p)-1].is(")") {
		p, _ = p[2 : len(p)-1].cut("from")
	}
	return s.parseForeign(p)
}

// parseForeign parses an expression, respelled as PostgreSQL would have it.
func (s *session) parseForeign(p phrase) *node {
	var text strings.Builder
	for i := 0; i < len(p); i++ {
		t := p[i]
		switch {
		case t.kind == literal && !s.dialect.likePostgres():
			t.text = "'" + strings.ReplaceAll(t.unquote(s.dialect.likeMySQL()), "'", "''") + "'"
		case t.kind == quotedName:
			t.text = `"` + strings.ToLower(strings.ReplaceAll(t.text[1:len(t.text)-1], `"`, "")) + `"`
		case t.is("@ :") && p.at(i+1).kind == word:
			i++
			t.text = `"@` + strings.ToLower(p[i].text) + `"`
		case t.is("?"):
			t.text = "$1"
		case t.is("== <=>"):
			t.text = "="
		case t.is("&&"):
			t.text = "AND"
		case t.is("||") && s.dialect.likeMySQL():
			t.text = "OR"
		}
		// The lexer gives <= and 1.5 in pieces.
		if i > 0 && (!t.is("= >") || !p[i-1].is("< > !")) && !t.is(".") && !p[i-1].is(". $") {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	if targets := s.targets("SELECT (" + text.String() + ")"); len(targets) == 1 {
		return targets[0]
	}
	return nil
}

func (s *session) dropByKeywords(p phrase) bool {
	kind := p.at(0)
	switch {
	case kind.is("temporary prepare"):
		return true
	case kind.is("index view trigger function procedure event user role sequence server tablespace"):
		s.report(dropObject, "drops a "+strings.ToLower(kind.text))
		return true
	case !kind.is("table tables database schema"):
		return false
	}
	var names []string
	for _, item := range p[1:].skip("if exists").split(",") {
		name, rest := item.cutName()
		if name == "" || len(rest) > 0 && !rest[0].is("cascade restrict purge wait nowait sync on") {
			return false
		}
		names = append(names, name)
	}
	for _, name := range names {
		if kind.is("table tables") {
			s.dropsTable(name)
		} else {
			s.report(drop, "drops the database "+name)
		}
	}
	return len(names) > 0
}

func (s *session) alterByKeywords(p phrase) bool {
	if !p.at(0).is("table") {
		return p.at(0).kind == word && !hasHole(p[0].text)
	}
	table, changes := p[1:].skip("if exists").cutName()
	for _, change := range changes.split(",") {
		switch what := change.at(1); {
		case hasHole(change.at(0).text):
			return false
		case change.at(0).is("truncate"):
			s.empties("a partition of " + table)
		case change.at(0).is("drop discard") && what.is("partition tablespace"):
			s.report(drop, "drops a part of "+table+" with its rows")
		case change.at(0).is("drop") && !what.is("index key primary foreign constraint check"):
			column, _ := change[1:].skip("column if exists").cutName()
			s.report(dropColumn, "drops the column "+column+" with its data")
		}
	}
	return true
}

// foreign reports whether a statement that PostgreSQL refuses bears the marks
// of another dialect, rather than of a mistake.
func (p phrase) foreign() bool {
	if p.at(0).is("show describe desc use pragma replace attach detach explain set flush optimize rename lock unlock begin") {
		return true
	}
	return slices.ContainsFunc(p, func(t token) bool {
		return t.text[0] == '`' || t.is("? @ [ limit auto_increment autoincrement engine unsigned duplicate ignore replace "+
			"regexp rlike glob separator interval modify change after rowid strict virtual trigger straight_join top qualify")
	}) || p.at(0).is("delete update") && slices.ContainsFunc(p, func(t token) bool { return t.is("join") })
}
