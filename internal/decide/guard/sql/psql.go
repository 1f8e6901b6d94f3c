package sql

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func psql(s *session) {
	l := s.line()
	if l.Has("help", "version", "list") {
		return
	}
	for _, assignment := range l.Values("set") {
		text, _ := markHoles(assignment)
		name, value, _ := strings.Cut(text, "=")
		s.variables[name] = value
	}
	if l.Has("single-line") && (l.Has("file") || !l.Has("command")) {
		s.report(unresolved, "ends a statement at each line's end, which may cut off its condition")
	}
	for _, option := range l.Options {
		switch option.Name {
		case "command":
			s.readWord(option.Value, route(strings.HasPrefix(option.Value.Text, `\`)))
		case "file":
			s.readFile(option.Value)
		case "output":
			s.pipe(option.Value.Text)
		}
	}
	s.readRest(l, l.Has("command", "file"))
}

// pipe judges a destination, which is a command if it begins with a bar.
func (s *session) pipe(destination string) {
	if script, ok := strings.CutPrefix(strings.TrimSpace(destination), "|"); ok {
		s.shell(script)
	}
}

func (r *reader) psqlCommand(text string) (rest string, ok bool) {
	switch {
	case strings.HasPrefix(text, `\;`), strings.HasPrefix(text, `\:`):
		r.add(token{symbol, text[1:2]})
		return text[2:], true
	case strings.HasPrefix(text, `\\`):
		return text[2:], true
	case text[0] == '\\':
		return r.backslash(text[1:]), true
	case text[0] != ':':
		return text, false
	}
	value, length, defined := r.interpolate(text)
	slice := r.brackets > 0 && slices.ContainsFunc(r.words.from(max(len(r.words)-4, 0)), func(t token) bool { return t.text == "[" })
	if length == 0 || !defined && slice {
		return text, false
	}
	r.nested(func() { r.feed(value) })
	return text[length:], true
}

// interpolate reads the :name, :'name' or :"name" that text begins with. One
// that is not defined here may be by ~/.psqlrc or a query, so it is a hole.
func (s *session) interpolate(text string) (value string, length int, defined bool) {
	quote := ""
	if len(text) > 1 && (text[1] == '\'' || text[1] == '"') {
		quote = text[1:2]
	}
	name := leadingName(text[1+len(quote):])
	if name == "" || !strings.HasPrefix(text[1+len(quote)+len(name):], quote) {
		return "", 0, false
	}
	if value, defined = s.variables[name]; !defined {
		value = hole
	}
	if !s.spend(len(value)) {
		value = ""
	}
	if quote != "" {
		value = quote + strings.ReplaceAll(value, quote, quote+quote) + quote
	}
	return value, 1 + len(name) + 2*len(quote), defined
}

// backslash runs the command that follows a backslash, and gives what is left.
func (r *reader) backslash(text string) string {
	end := strings.IndexAny(text, " \t\r\n\\")
	if end < 0 {
		end = len(text)
	}
	name := text[:end]
	line, rest := cutLine(text[end:])
	if !r.spend(len(name) + len(line)) {
		return ""
	}
	outer := r.part
	defer func() { r.part = outer }()
	r.part = `\` + name + line

	var args []string
	switch {
	case strings.HasPrefix(name, "!"):
		r.shell(name[1:] + line)
	case strings.EqualFold(name, "copy"):
		r.clientCopy(postgres.phrase("copy " + line))
	case options.Among(name, "g gx o out w write") && strings.HasPrefix(strings.TrimSpace(line), "|"):
		r.pipe(line)
	default:
		var left string
		args, left = r.arguments(line)
		rest = text[end+len(line)-len(left):]
	}
	r.perform(name, args)
	return rest
}

func (r *reader) perform(name string, args []string) {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	within := func(dir string) string {
		if filepath.IsAbs(first) || strings.HasPrefix(first, "~/") {
			return strings.Replace(first, "~", r.scan.Home, strings.Count(first[:1], "~"))
		}
		return filepath.Join(dir, first)
	}
	switch name {
	case "gset":
		for _, t := range r.words { // any of them may name a column, and so a variable
			delete(r.variables, first+t.text)
		}
		r.send()
	case "g", "gx", "watch", "crosstabview", "parse", "sendpipeline":
		r.send()
	case "gexec":
		r.send()
		r.part = r.previous + ` \gexec`
		r.runResults(r.previous)
	case "r", "reset", "gdesc":
		r.take()
	case "i", "include":
		r.readFile(guard.Word{Text: within(r.dir)})
	case "ir", "include_relative":
		r.readFile(guard.Word{Text: within(filepath.Dir(r.file))})
	case "cd":
		r.dir = within(r.dir)
	case "set":
		r.variables[first] = strings.Join(args[min(1, len(args)):], "")
	case "unset", "getenv", "prompt":
		for _, variable := range args {
			delete(r.variables, variable)
		}
	}
}

// arguments reads a command's arguments, up to the next backslash.
func (r *reader) arguments(line string) (args []string, left string) {
	for line = strings.TrimLeft(line, " \t\r"); line != "" && line[0] != '\\'; line = strings.TrimLeft(line, " \t\r") {
		var arg strings.Builder
		for line != "" && strings.IndexByte(" \t\r\\", line[0]) < 0 {
			piece, length := line[:1], 1
			switch line[0] {
			case '\'':
				t := quoted(literal, line, 1, '\'', true)
				piece, length = t.unquote(true), len(t.text)
			case '`':
				t := quoted(literal, line, 1, '`', false)
				r.shell(t.unquote(false))
				piece, length = hole, len(t.text)
			case ':':
				if value, n, _ := r.interpolate(line); n > 0 {
					piece, length = value, n
				}
			}
			arg.WriteString(piece)
			line = line[length:]
		}
		args = append(args, arg.String())
	}
	if len(args) > 0 { // psql forgives a semicolon after a file's name
		args[len(args)-1] = strings.TrimSuffix(args[len(args)-1], ";")
	}
	return args, line
}

// clientCopy judges \copy, whose program runs on this machine.
func (r *reader) clientCopy(p phrase) {
	r.dataFollows = p.copiesFromStdin()
	subject, target := p.cut("from to")
	if target.at(1).is("program") && target.at(2).kind == literal {
		r.shell(target[2].unquote(false))
	}
	if subject.at(1).is("(") {
		_, query, _ := strings.Cut(r.part, "(")
		for depth, rest := 1, query; rest != ""; {
			t := postgres.lex(rest)
			switch t.text {
			case "(":
				depth++
			case ")":
				if depth--; depth == 0 {
					r.read(query[:len(query)-len(rest)], direct)
					return
				}
			}
			rest = rest[len(t.text):]
		}
	}
}

// unquote gives what a quoted token holds.
func (t token) unquote(escapes bool) string {
	quote := t.text[:1]
	inner := strings.ReplaceAll(strings.TrimSuffix(t.text[1:], quote), quote+quote, quote)
	if !escapes || !strings.Contains(inner, `\`) {
		return inner
	}
	return strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, "").Replace(inner)
}
