package sql

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// Check judges a command, if it is a database's client or a migration tool.
func Check(s *guard.Scan, c guard.Command) {
	switch c.Name {
	case "psql":
		psql(newSession(s, c, postgres))
	case "mysql", "mariadb":
		mysqlClient(newSession(s, c, mysql))
	case "sqlite3", "sqlite":
		sqliteClient(newSession(s, c, sqlite))
	case "dropdb":
		dropdb(newSession(s, c, postgres))
	case "pg_restore":
		pgRestore(newSession(s, c, postgres))
	case "mysqladmin", "mariadb-admin":
		mysqladmin(newSession(s, c, mysql))
	default:
		migrationTool(s, c)
	}
}

// Text judges SQL of an unknown dialect.
func Text(s *guard.Scan, sql string) {
	findings, _ := readBothWays(s.Site, sql)
	for _, f := range findings {
		s.Report(guard.Rule{Code: f.Code, Verdict: f.Verdict, Safer: f.Safer}, f.Part, f.Message)
	}
}

// readBothWays reads text as PostgreSQL would and, if it could differ, as MySQL
// would. Harm counts in either reading; a failure to parse only in both.
func readBothWays(site guard.Site, text string) (findings []protocol.Finding, parsed int) {
	read := func(d dialect) *session {
		s := newSession(&guard.Scan{Site: site}, guard.Command{}, d)
		s.read(text, viaClient)
		return s
	}
	first := read(maybePostgres)
	findings = first.scan.Findings
	differs := strings.ContainsAny(text, `\#`) || strings.Contains(text, "/*") || strings.Contains(strings.ToLower(text), "delimiter ")
	if first.exhausted || !differs {
		return findings, first.parsed
	}
	second := read(maybeMySQL).scan.Findings
	if !slices.ContainsFunc(second, isUnparsed) {
		findings = slices.DeleteFunc(findings, isUnparsed)
	}
	for _, f := range second {
		if !isUnparsed(f) && !slices.ContainsFunc(findings, func(other protocol.Finding) bool { return other.Code == f.Code }) {
			findings = append(findings, f)
		}
	}
	return findings, first.parsed
}

func isUnparsed(f protocol.Finding) bool { return f.Code == unparsed.Code }

// Resembles reports whether text is SQL, rather than a search phrase or another
// query language. A phrase that is also a valid statement, such as "truncate
// logs", is SQL.
func Resembles(text string) bool {
	head := maybeMySQL.phrase(text[:min(len(text), 1<<12)]).skip("( ;")
	if !strings.Contains(text, ";") && !strings.ContainsAny(text, `\`) && len(head) > 0 && !head[0].is(verbs) && !strings.Contains(text, "/*") {
		return false
	}
	findings, parsed := readBothWays(guard.Site{}, text)
	harm := func(f protocol.Finding) bool { return !isUnparsed(f) && f.Code != unresolved.Code }
	return slices.ContainsFunc(findings, harm) || parsed > 0 && !slices.ContainsFunc(findings, isUnparsed) || head.shapedLikeSQL()
}

// shapedLikeSQL knows a statement that doesn't parse by its clauses and its punctuation.
func (p phrase) shapedLikeSQL() bool {
	has := func(list string) bool { return slices.ContainsFunc(p, func(t token) bool { return t.is(list) }) }
	punctuated := has("= ; * (") || slices.ContainsFunc(p, func(t token) bool { return t.text[0] == '`' })
	switch first := p.at(0); {
	case first.is("select delete"):
		return punctuated && has("from")
	case first.is("insert replace merge"):
		return punctuated && has("into")
	case first.is("update"):
		return has("set") && has("=")
	case first.is("with"):
		return has("as") && has("(") && has("select")
	case first.is("create alter drop truncate"):
		return punctuated && p.from(1).skip("or replace temporary unique").at(0).is("table database schema index view")
	}
	return p.at(0).is(verbs) && has(";")
}
