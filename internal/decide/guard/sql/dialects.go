package sql

import "slices"

// onlyReads reports whether a statement is a query, in whichever dialect, with no word that could make it more.
func (p phrase) onlyReads() bool {
	const writes = "insert update delete merge upsert drop truncate alter create into call exec execute grant revoke copy attach " +
		"shutdown kill backup restore dbcc ;"
	p = p.skip("(")
	for i, t := range p {
		isMistake := t.kind == unclosed || t.is("from") && (i == len(p)-1 || p[i+1].is("where"))
		if isMistake || t.is(writes) && (i != 1 || !p[0].is("show")) {
			return false
		}
	}
	return p.at(0).is("select with from show describe desc explain summarize")
}

// runOn judges a write that follows another statement with no semicolon between them, as SQL Server allows.
func (s *session) runOn(p phrase) {
	if !p.at(0).is("select use set") {
		return
	}
	if at := slices.IndexFunc(p, func(t token) bool { return t.is("drop truncate delete update") }); at > 0 {
		s.byKeywords(p[at:])
	}
}
