package sql

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// line reads the client's arguments as its program would.
func (s *session) line() options.Line { return options.Of(s.command.Name).Parse(s.command.Args) }

// readRest reads stdin, unless the options gave the client its SQL.
func (s *session) readRest(l options.Line, given bool) {
	if !given {
		s.readStdin()
	}
	if len(l.Unresolved) > 0 || !given && !s.command.Stdin.Given && slices.ContainsFunc(l.Operands, options.SuggestsOptions) {
		s.report(unresolved, "runs with options that can't be resolved, and may hold SQL")
	}
}

func mysqlClient(s *session) {
	l := s.line()
	if l.Has("help", "version") {
		return
	}
	for _, text := range l.Values("init-command", "execute") {
		s.readWord(text, viaClient)
	}
	if l.Has("delimiter") {
		s.report(unresolved, "ends its statements with a delimiter of its own")
	}
	s.readRest(l, l.Has("execute"))
}

// mysqlCommand takes the client's commands: \X anywhere, or a name where a statement would begin.
func (r *reader) mysqlCommand(text string) (rest string, ok bool) {
	name := ""
	if text[0] == '\\' && len(text) > 1 {
		name = text[:2]
	} else if len(r.words) == 0 {
		name = strings.ToLower(leadingName(text))
	}
	switch {
	case name == `\g` || name == `\G`:
		r.send()
		return text[2:], true
	case name == `\c`:
		r.take()
		return text[2:], true
	case name == "":
		return text, false
	case options.Among(name, `\q quit exit \s status \W warnings \w nowarning notee`):
		return text[len(name):], true
	case !options.Among(name, `\. source \! system \d delimiter \u use \r connect charset tee`):
		return text, false
	}
	line, _ := cutLine(text[len(name):])
	r.spend(len(line))
	if !options.Among(name, `\! system \d delimiter`) {
		line, _, _ = strings.Cut(line, r.delimiter)
	}
	switch argument := strings.TrimSpace(line); name {
	case `\.`, "source":
		r.readFile(guard.Word{Text: argument})
	case `\!`, "system":
		r.shell(argument)
	case `\d`, "delimiter":
		if argument != "" {
			first := strings.Fields(argument)[0]
			r.delimiter = first[:min(len(first), maxDelimiter)]
			line = line[:strings.Index(line, r.delimiter)+len(r.delimiter)]
		}
	case `\u`, "use": // a statement may follow the database's name
		if fields := strings.Fields(line); len(fields) > 1 {
			line = line[:strings.Index(line, fields[0])+len(fields[0])]
		}
	}
	return text[len(name)+len(line):], true
}

func sqliteClient(s *session) {
	l := options.SingleDash("cmd= init= help version separator= newline= nullvalue= vfs= mmap= maxsize= escape= nonce= " +
		"heap= lookaside== pagecache==").Parse(s.command.Args)
	for _, option := range l.Options {
		switch option.Name {
		case "help", "version":
			return
		case "cmd":
			s.readWord(option.Value, viaClient)
		case "init":
			s.readFile(option.Value)
		}
	}
	s.throwaway = len(l.Operands) > 0 && s.isThrowaway(l.Operands[0]) && len(l.Unresolved) == 0
	for _, text := range l.Operands[min(1, len(l.Operands)):] {
		s.readWord(text, viaClient)
	}
	s.readRest(l, len(l.Operands) > 1)
}

// isThrowaway knows a database of SQLite's that is in memory or in a temp folder.
func (s *session) isThrowaway(database guard.Word) bool {
	path := database.Text
	if !filepath.IsAbs(path) {
		path = s.command.Dir + "/" + path
	}
	isPlain := !database.Unknown && !database.Glob && !s.command.Remote && !strings.HasPrefix(database.Text, "file:")
	return database.Text == ":memory:" || isPlain && s.scan.IsScratch(path)
}

// sqliteCommand takes a dot-command, whose name may be abbreviated, or a comment.
func (r *reader) sqliteCommand(text string) (rest string, ok bool) {
	if len(r.words) > 0 || text[0] != '.' && text[0] != '#' {
		return text, false
	}
	line, rest := cutLine(text)
	words := options.Split(line[1:])
	if text[0] == '#' || len(words) < 2 {
		return rest, true
	}
	is := func(name string, least int) bool {
		return abbreviates(words[0].Text, name, least)
	}
	args := options.Texts(words[1:])
	outer := r.part
	r.part = line
	r.openedFile = r.openedFile || is("open", 2)
	switch {
	case is("read", 3):
		r.readFile(words[1])
	case is("shell", 2), is("system", 2):
		r.shell(strings.Join(args, " "))
	case is("restore", 3):
		r.report(restoreOver, "replaces the database with a backup")
	case is("open", 2) && (slices.Contains(args, "--new") || slices.Contains(args, "-new")):
		r.report(drop, "deletes the database's file, to begin a new one")
	case is("output", 1), is("once", 2):
		r.pipe(strings.Join(args, " "))
	case is("import", 2):
		for _, arg := range args {
			r.pipe(arg)
		}
	}
	r.part = outer
	return rest, true
}

func dropdb(s *session) {
	if l := s.line(); !l.Has("help", "version") && len(l.Operands) > 0 {
		s.report(drop, "drops the database "+l.Operands[0].Text)
	}
}

func pgRestore(s *session) {
	l := s.line()
	if l.Has("clean") && l.Has("dbname") && !l.Has("list", "help", "version") { // with no database it only prints SQL
		s.report(restoreOver, "drops the database's objects before it restores them")
	}
}

func mysqladmin(s *session) {
	l := s.line()
	for i := 0; i < len(l.Operands) && !l.Has("help", "version"); i++ {
		switch command := strings.ToLower(l.Operands[i].Text); { // any unique prefix will do
		case command == "create", command == "password":
			i++
		case abbreviates(command, "drop", 2):
			s.report(drop, "drops a database")
		case abbreviates(command, "shutdown", 2):
			s.report(serverChange, "stops the server")
		}
	}
}

func abbreviates(given, name string, least int) bool {
	return len(given) >= least && strings.HasPrefix(name, given)
}
