package sql

import "strings"

// A reader cuts text into statements, as the dialect's own client would.
type reader struct {
	*session
	route     route
	delimiter string // MySQL's client can change it

	text             strings.Builder
	words            phrase
	brackets, blocks int
	routine          bool   // the statement defines one, so its body may hold semicolons
	previous         string // the last statement sent
	dataFollows      bool   // from the next line on, for a COPY
}

func (r *reader) feed(text string) {
	for text != "" && !r.exhausted {
		if rest, ok := r.clientCommand(text); ok {
			text = rest
			continue
		}
		if r.delimiter != ";" && strings.HasPrefix(text, r.delimiter) {
			r.send()
			text = text[len(r.delimiter):]
			continue
		}
		t := r.dialect.lex(text)
		if at := strings.Index(t.text, r.delimiter); t.kind == word && at > 0 && r.spend(len(t.text)) { // END$$
			t.text = t.text[:at]
		}
		switch {
		case t.text == ";" && r.blocks <= 0 && (r.brackets <= 0 || !r.dialect.likePostgres()):
			r.send()
		case t.text == "\n" && r.dataFollows:
			t.text, r.dataFollows = r.copyData(text), false
		default:
			r.add(t)
		}
		text = text[len(t.text):]
	}
}

// clientCommand takes from the front of text what the client would not send on.
func (r *reader) clientCommand(text string) (rest string, ok bool) {
	switch {
	case r.route == direct:
		return text, false
	case r.dialect.likePostgres():
		return r.psqlCommand(text)
	case r.dialect.likeMySQL():
		return r.mysqlCommand(text)
	}
	return r.sqliteCommand(text)
}

func (r *reader) add(t token) {
	if t.kind == blank && len(r.words) == 0 || !r.spend(len(t.text)) {
		return
	}
	r.text.WriteString(t.text)
	if t.kind == blank {
		return
	}
	afterEnd := r.routine && r.words.at(len(r.words)-1).is("end")
	r.words = append(r.words, t)
	switch {
	case t.text == "(" || t.text == "[":
		r.brackets++
	case t.text == ")" || t.text == "]":
		r.brackets--
	case !r.routine:
		r.routine = r.brackets == 0 && len(r.words) < 12 && r.words[0].is("create") && t.is("function procedure trigger event")
	case r.brackets > 0:
	case t.is("begin"), t.is("case") && !afterEnd, t.is("if loop while repeat") && afterEnd:
		r.blocks++
	case t.is("end"):
		r.blocks--
	}
}

// take empties the buffer.
func (r *reader) take() (string, phrase) {
	text, words := strings.TrimSpace(r.text.String()), r.words
	r.text.Reset()
	r.words, r.brackets, r.blocks, r.routine = nil, 0, 0, false
	return text, words
}

func (r *reader) send() {
	open := r.blocks > 0
	text, words := r.take()
	if len(words) == 0 || r.exhausted {
		return
	}
	if open && r.dialect != postgres {
		r.report(unparsed, "a BEGIN has no END")
	}
	r.previous = text
	r.dataFollows = r.dataFollows || r.route == viaClient && r.dialect != mysql && r.dialect != sqlite && words.copiesFromStdin()
	r.statement(text, words)
}

func (p phrase) copiesFromStdin() bool {
	if !p.at(0).is("copy") {
		return false
	}
	_, source := p.cut("from")
	return source.at(1).is("stdin")
}

// copyData gives the rows that text begins with, up to the line that ends them.
func (r *reader) copyData(text string) string {
	length := 0
	for line := range strings.Lines(text) {
		if length += len(line); strings.TrimRight(line, "\r\n") == `\.` {
			return text[:length]
		}
	}
	if r.dialect != postgres { // only psql is known to take the rest for rows
		r.spend(len(text))
		return text[:1]
	}
	return text
}

// cutLine leaves the line's end with the rest.
func cutLine(text string) (line, rest string) {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
