package policy

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/guard"
	"github.com/metaharness/metaharness/internal/guard/shell"
	"github.com/metaharness/metaharness/internal/guard/sql"
)

// readArguments finds SQL and commands in an MCP call by the names of its
// arguments: at any depth, in any letter case, and each time that one comes.
func (p *Policy) readArguments(s *guard.Scan, input []byte, resources []string) {
	in := jsontext.NewDecoder(bytes.NewReader(input), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return
		}
		if kind, index := in.StackIndex(in.StackDepth()); err == nil && kind == '{' && index%2 == 1 {
			// Go's own decoder folds ſ to s and K to k.
			name := strings.ToLower(strings.ToUpper(token.String()))
			if next := in.PeekKind(); next == '"' || next == '[' {
				if readings := p.readings(name, resources); len(readings) > 0 {
					var value jsontext.Value
					value, err = in.ReadValue()
					p.readValue(s, value.Clone(), readings, resources)
				}
			}
		}
		if err != nil {
			s.Report(guard.Unreadable, "", "its arguments are not valid JSON")
			return
		}
	}
}

// Readings that only a name suggests. Many tools call a search phrase a query,
// and some call a statement a command.
const (
	asSQLIfItResembles reading = "sql?"
	asCommand          reading = "shell or sql"
)

func (p *Policy) readings(name string, resources []string) (readings []reading) {
	own, named := lookUp(p.user.Arguments, resources, name)
	switch {
	case named:
	case name == "sql":
		own = asSQL
	case name == "query" || name == "statement" || name == "queries" || name == "statements":
		own = asSQLIfItResembles
	case name == "command" || name == "cmd" || name == "commands":
		own = asCommand
	}
	readings = append(readings, own)
	for _, repository := range p.repository {
		more, _ := lookUp(repository.Arguments, resources, name)
		readings = append(readings, more)
	}
	return slices.DeleteFunc(readings, func(r reading) bool { return r == "" || r == asText })
}

// readValue takes a string, or a list, which may be of commands or one's argv.
func (p *Policy) readValue(s *guard.Scan, value jsontext.Value, readings []reading, resources []string) {
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	items := []jsontext.Value{value}
	if value.Kind() == '[' && json.Unmarshal(value, &items, lenient) != nil {
		return // the caller reports it
	}
	var texts []string
	for _, item := range items {
		var text string
		if json.Unmarshal(item, &text, lenient) == nil {
			texts = append(texts, text)
		} else if item.Kind() == '{' {
			p.readArguments(s, item, resources)
		}
	}
	for _, how := range readings {
		isShell := how == asShell || how == asCommand
		if isShell && len(texts) > 1 && !strings.ContainsAny(texts[0], " \n") {
			shell.Argv(s, texts, p.commands(s))
			if how == asCommand {
				continue
			}
		}
		for _, text := range texts {
			isSQL := how == asSQL || how != asShell && sql.Resembles(text)
			if isSQL {
				sql.Text(s, text)
			}
			if isShell {
				p.readCommand(s, text, isSQL)
			}
		}
	}
}

// readCommand doesn't hold it against SQL that no shell could parse it.
func (p *Policy) readCommand(s *guard.Scan, text string, isSQL bool) {
	before := len(s.Findings)
	shell.Script(s, text, p.commands(s))
	for i := len(s.Findings) - 1; isSQL && i >= before; i-- {
		if s.Findings[i].Code == shell.Unparsed.Code {
			s.Findings = slices.Delete(s.Findings, i, i+1)
		}
	}
}
