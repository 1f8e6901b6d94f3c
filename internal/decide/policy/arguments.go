package policy

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/decide/guard/sql"
)

// An argumentReader finds SQL, commands and paths in an MCP call by the names of its
// arguments: at any depth, in any letter case, and each time that one comes.
type argumentReader struct {
	policy    *Policy
	scan      *guard.Scan
	resources []string
	commands  func(guard.Command)
	files     *mcpFiles
}

func (p *Policy) readArguments(s *guard.Scan, call gate.Call, resources []string, commands func(guard.Command)) {
	named := &mcpFiles{tool: wordsOf(call.Operation.Tool)}
	argumentReader{p, s, resources, commands, named}.read(call.Input)
	named.judge(s)
	checkInstructions(s, call.Instructions, named.judge)
}

func (r argumentReader) read(input []byte) {
	in := loosejson.NewDecoder(input)
	var objects []splitCommand // one for each that is open
	for {
		token, err := in.ReadToken()
		switch kind, index := in.StackIndex(in.StackDepth()); {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
		case token.Kind() == '{':
			objects = append(objects, splitCommand{})
		case token.Kind() == '}':
			if c := objects[len(objects)-1]; c.program != nil && c.args != nil {
				shell.Argv(r.scan, append(c.program, c.args...), r.commands)
			}
			objects = objects[:len(objects)-1]
		case kind == '{' && index%2 == 1:
			// Go's own decoder folds ſ to s and K to k.
			name := strings.ToLower(strings.ToUpper(token.String()))
			words := wordsOf(token.String())
			readings, declared := r.policy.readings(name, words, r.resources)
			isPath := !declared && r.files.wants(words)
			isRead := len(readings) > 0 || options.Among(name, "args arguments argv")
			r.files.notice(words)
			if next := in.PeekKind(); (next == '"' || next == '[') && (isRead || isPath) {
				var value jsontext.Value
				value, err = in.ReadValue()
				texts := r.readValue(value.Clone(), readings)
				if isPath {
					r.files.add(words, texts)
				} else {
					objects[len(objects)-1].add(texts, readings)
				}
			}
		}
		if err != nil {
			r.scan.Report(guard.Unreadable, "", "its arguments are not valid JSON")
			return
		}
	}
}

// A splitCommand is {"command":"git","args":["push"]}.
type splitCommand struct{ program, args []string }

func (c *splitCommand) add(texts []string, readings []reading) {
	if len(texts) == 1 {
		texts = strings.Fields(texts[0])
	}
	if len(readings) == 0 {
		c.args = texts
	} else if slices.Contains(readings, asCommand) || slices.Contains(readings, asShell) {
		c.program = texts
	}
}

// Readings that only a name suggests. Many tools call a search phrase a query,
// and some call a statement a command.
const (
	asSQLIfItResembles reading = "sql?"
	asCommand          reading = "shell or sql"
)

// readings takes an argument's name, folded and in words. It also says whether the user's file declares it.
func (p *Policy) readings(name string, words, resources []string) (readings []reading, declared bool) {
	own, declared := lookUp(p.user.Arguments, resources, name)
	switch {
	case declared:
	case name == "sql":
		own = asSQL
	case (name == "query" || name == "queries") && onlySearches(resources):
	case name == "query" || name == "statement" || name == "queries" || name == "statements":
		own = asSQLIfItResembles
	case name == "command" || name == "cmd" || name == "commands":
		own = asCommand
	case lastSays(words, "command commands cmd script") && says(words, "shell bash terminal"):
		own = asCommand
	case strings.Contains(name, "sql"), says(words, "ddl dml"), lastSays(words, "statement statements stmt"),
		says(words, "query queries") && !says(words, "search") && !onlySearches(resources):
		own = asSQLIfItResembles
	}
	readings = append(readings, own)
	for _, repository := range p.repository {
		more, _ := lookUp(repository.Arguments, resources, name)
		readings = append(readings, more)
	}
	return slices.DeleteFunc(readings, func(r reading) bool { return r == "" || r == asText }), declared
}

// onlySearches reports whether a call's names say that its query is a search
// phrase. Where they say nothing, or both, it may be SQL.
func onlySearches(resources []string) bool {
	const (
		prose    = "doc docs documentation web websearch wiki kb knowledge manual help issue issues"
		searches = prose + " search find lookup grep browse google bing brave duckduckgo exa tavily perplexity context7 stackoverflow"
		runs     = "execute exec run write mutate"
		stores   = "db database databases pg supabase neon planetscale bigquery snowflake redshift clickhouse oracle athena " +
			"cockroach databricks trino turso d1 prisma warehouse"
	)
	var server, tool []string
	for _, resource := range resources {
		if !strings.HasPrefix(resource, "tool:") {
			serverName, toolName, _ := strings.Cut(resource, "/")
			server, tool = append(server, wordsOf(serverName)...), append(tool, wordsOf(toolName)...)
		}
	}
	isDatabase := func(words []string) bool {
		return says(words, stores) || slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(word, "sql") || strings.Contains(word, "postgres") || strings.HasSuffix(word, "db")
		})
	}
	switch {
	case isDatabase(tool), says(tool, runs):
		return false
	case isDatabase(server): // which may have a manual too
		return says(tool, "docs documentation manual")
	}
	return says(tool, searches) || says(server, searches)
}

// wordsOf splits snake_case, kebab-case and camelCase.
func wordsOf(name string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		afterLower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// readValue takes a string, or a list, which may be of commands or one's argv.
func (r argumentReader) readValue(value jsontext.Value, readings []reading) (texts []string) {
	items := []jsontext.Value{value}
	if value.Kind() == '[' && loosejson.Decode(value, &items) != nil {
		return nil // the caller reports it
	}
	for _, item := range items {
		var text string
		if loosejson.Decode(item, &text) == nil {
			texts = append(texts, text)
		} else if item.Kind() == '{' {
			r.read(item)
		}
	}
	for _, how := range readings {
		isShell := how == asShell || how == asCommand
		if isShell && len(texts) > 1 && !strings.ContainsAny(texts[0], " \n") {
			shell.Argv(r.scan, texts, r.commands)
			if how == asCommand {
				continue
			}
		}
		for _, text := range texts {
			isSQL := how == asSQL || how != asShell && sql.Resembles(text)
			if isSQL {
				sql.Text(r.scan, text)
			}
			if isShell {
				r.readCommand(text, isSQL)
			}
		}
	}
	return texts
}

// readCommand doesn't hold it against SQL that no shell could parse it.
func (r argumentReader) readCommand(text string, isSQL bool) {
	s := r.scan
	before := len(s.Findings)
	shell.Script(s, text, r.commands)
	for i := len(s.Findings) - 1; isSQL && i >= before; i-- {
		if s.Findings[i].Code == shell.Unparsed.Code {
			s.Findings = slices.Delete(s.Findings, i, i+1)
		}
	}
}

// readPowerShell takes the input of Claude Code's tool of that name.
func readPowerShell(s *guard.Scan, input []byte, commands func(guard.Command)) {
	var in struct {
		Command string `json:"command"`
	}
	if json.Unmarshal(input, &in, jsontext.AllowInvalidUTF8(true)) != nil {
		s.Report(guard.Unreadable, "", "its input is not valid JSON with one command")
		return
	}
	shell.PowerShell(s, in.Command, commands)
}
