package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// A session is all the SQL that one call sends, and what its earlier
// statements have set up for later ones.
type session struct {
	scan    *guard.Scan
	command guard.Command // the client; without a Context for bare text
	dialect dialect

	part         string // the statement being judged
	spent, depth int
	exhausted    bool
	parsed       int // statements that PostgreSQL's grammar took

	dir, file string              // psql's \cd, and the file being read
	variables map[string]string   // psql's
	texts     map[string][]string // the SQL that a PL/pgSQL or MySQL variable may hold
	routines  map[string]*node    // defined here, and not yet called
	temporary map[string]bool     // tables that end with the session anyway

	throwaway, openedFile bool // SQLite began with a database that is no loss, and has since reached another
}

func newSession(s *guard.Scan, c guard.Command, d dialect) *session {
	return &session{
		scan: s, command: c, dialect: d, part: c.Source,
		variables: map[string]string{}, texts: map[string][]string{}, routines: map[string]*node{}, temporary: map[string]bool{},
	}
}

func (s *session) report(rule guard.Rule, message string) {
	if s.throwaway && !s.openedFile && slices.Contains([]guard.Rule{unboundedWrite, limitOnly, drop, truncate, dropColumn, dropObject}, rule) {
		return
	}
	show := func(text string) string { return strings.ReplaceAll(text[:min(len(text), maxShown)], hole, "$…") }
	if s.file != "" {
		message += ", in " + s.file
	}
	s.scan.Report(rule, show(s.part), show(message))
}

// giveUp ends the session's reading, at a limit.
func (s *session) giveUp(message string) {
	if !s.exhausted {
		s.report(guard.TooLarge, message)
	}
	s.exhausted = true
}

// spend counts bytes against maxSQL, and reports whether reading may go on.
func (s *session) spend(bytes int) bool {
	if s.spent += bytes; s.spent > maxSQL {
		s.giveUp(fmt.Sprintf("the statements come to more than %d MiB", maxSQL>>20))
	}
	return !s.exhausted
}

// nested runs read one level further in. Each level has a price, so that what
// includes itself twice over runs out soon.
func (s *session) nested(read func()) {
	if s.depth++; s.depth > maxNesting {
		s.giveUp("files, variables or dynamic SQL are nested too deeply")
	}
	if s.spend(16) {
		read()
	}
	s.depth--
}

// A route is how text reaches the server.
type route bool

const (
	direct    route = false // as it is
	viaClient route = true  // after the client has taken out its own commands
)

// read judges text, statement by statement.
func (s *session) read(text string, by route) {
	if len(text) > maxInput {
		s.giveUp(fmt.Sprintf("the SQL is larger than %d MiB", maxInput>>20))
		return
	}
	// The parser would stop at a NUL, as if the text ended there.
	if strings.IndexByte(text, 0) >= 0 {
		s.report(unparsed, "the SQL holds a NUL byte")
		text = strings.ReplaceAll(text, "\x00", " ")
	}
	s.nested(func() {
		r := reader{session: s, route: by, delimiter: ";"}
		r.feed(strings.TrimPrefix(text, "\ufeff"))
		r.send()
	})
}

func (s *session) readWord(w guard.Word, by route) {
	text, ok := markHoles(w)
	if !ok {
		s.part = s.command.Source
		s.report(unresolved, "runs SQL that can't be resolved")
	}
	s.read(text, by)
}

func (s *session) readStdin() {
	if in := s.command.Stdin; in.Given {
		s.readWord(guard.Word{Text: in.Text, Unknown: in.Unknown}, viaClient)
	}
}

func (s *session) readFile(path guard.Word) {
	if slices.Contains([]string{"-", "/dev/stdin", "/dev/fd/0"}, path.Text) {
		s.readStdin()
		return
	}
	if s.command.Context != nil && !hasHole(path.Text) && s.spend(1<<10) {
		if text, err := s.command.ReadFile(path); err == nil {
			outer := s.file
			s.file = path.Text
			s.read(text, viaClient)
			s.file = outer
			return
		}
	}
	s.report(unresolved, "runs the SQL in "+path.Text+", which can't be read")
}

// shell judges a command that the client would run.
func (s *session) shell(script string) {
	if s.command.Context == nil {
		s.report(unresolved, "runs a shell command from within SQL")
	} else if s.spend(1 << 10) {
		s.command.Shell(guard.Word{Text: strings.ReplaceAll(script, hole, "${unresolved}")})
	}
}

// statement judges one statement.
func (s *session) statement(text string, p phrase) {
	outer := s.part
	defer func() { s.part = outer }()
	s.part = text
	s.openedFile = s.openedFile || p.at(0).is("attach")
	if tooDeep(p) {
		s.report(guard.TooLarge, "the statement is nested too deeply")
		return
	}
	problem := "the statement is not one that the guard knows"
	if s.dialect.likePostgres() {
		tree, err := parseWithHoles(text)
		if err == nil {
			s.parsed++
			s.judge(tree)
			return
		}
		problem = "the statement doesn't parse: " + err.Error()
	}
	before := len(s.scan.Findings)
	known := (s.dialect != postgres || hasHole(text)) && s.byKeywords(p)
	if s.dialect == maybePostgres {
		s.runOn(p)
	}
	switch {
	case p.onlyReads() && (!hasHole(text) || s.command.Context == nil): // in bare text, :a is no variable
	case known && (!s.dialect.likePostgres() || len(s.scan.Findings) > before || s.dialect == maybePostgres && p.foreign()):
	case hasHole(text):
		s.report(unresolved, "what the statement does depends on a part that can't be resolved")
	default:
		s.report(unparsed, problem)
	}
}
