package foreign

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// PowerShell rewrites a script as Bash that starts the same programs, one on each line.
// Its cmdlets for files become their Unix kin, and every block is taken to run.
func PowerShell(script string) string {
	t := translator{rest: script}
	for t.rest != "" {
		t.next()
	}
	t.endCommand("\n")
	return t.out.String()
}

// A psWord is a word as it was meant, and as Bash would have it.
type psWord struct{ plain, bash string }

type translator struct {
	rest  string
	words []psWord
	out   strings.Builder
}

func (t *translator) next() {
	switch c := t.rest[0]; {
	case c == ' ' || c == '\t' || c == '\r' || c == ',':
		t.rest = t.rest[1:]
	case strings.HasPrefix(t.rest, "`\n"), strings.HasPrefix(t.rest, "`\r\n"):
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case strings.HasPrefix(t.rest, "<#"):
		_, t.rest, _ = strings.Cut(t.rest, "#>")
	case c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
		t.endCommand("\n")
	case strings.HasPrefix(t.rest, "&&"):
		t.rest = t.rest[2:]
		t.endCommand(" && ")
	case strings.IndexByte("\n;|&(){}", c) >= 0:
		if c == '(' && len(t.words) > 0 {
			t.words = append(t.words, psWord{Hole, Hole})
		}
		t.rest = t.rest[1:]
		t.endCommand("\n")
	case c == '=':
		t.words, t.rest = append(t.words, psWord{"=", "="}), t.rest[1:]
	default:
		t.word()
	}
}

func (t *translator) word() {
	var plain, bash strings.Builder
	add := func(text, spelled string) {
		plain.WriteString(text)
		bash.WriteString(spelled)
	}
	inQuotes, isVariable := false, t.rest[0] == '$'
	for t.rest != "" {
		c := t.rest[0]
		if !inQuotes && (strings.IndexByte(" \t\r\n,;|&(){}", c) >= 0 || c == '=' && isVariable) {
			break
		}
		var text string
		switch {
		case !inQuotes && (strings.HasPrefix(t.rest, "@'") || strings.HasPrefix(t.rest, `@"`)):
			text, t.rest, _ = strings.Cut(t.rest[2:], "\n"+t.rest[1:2]+"@")
			add(text, shell.Quote(text))
		case c == '"':
			inQuotes, t.rest = !inQuotes, t.rest[1:]
			add("", "''")
		case c == '\'' && !inQuotes:
			text, t.rest, _ = strings.Cut(t.rest[1:], "'")
			add(text, "''"+shell.Quote(text))
		case c == '$':
			add("$", t.variable())
		case c == '`' && len(t.rest) > 1:
			text, t.rest = t.rest[1:2], t.rest[2:]
			add(text, shell.Quote(text))
		default:
			text, t.rest = strings.ReplaceAll(t.rest[:1], `\`, "/"), t.rest[1:]
			if isNameByte(c) || strings.ContainsAny(text, "-./~*?") || c == '>' && !inQuotes {
				add(text, text)
			} else {
				add(text, shell.Quote(text))
			}
		}
	}
	w := psWord{plain.String(), bash.String()}
	if w.plain == "~" || strings.HasPrefix(w.plain, "~/") { // a cmdlet expands it in quotes too
		w.bash = `"${HOME}"` + strings.Replace(w.bash, "~", "", 1)
	}
	t.words = append(t.words, w)
}

// variable takes a name, which PowerShell reads in any case.
func (t *translator) variable() string {
	t.rest = t.rest[1:]
	if len(t.rest) > 4 && strings.EqualFold(t.rest[:4], "env:") {
		t.rest = t.rest[4:]
	}
	n := nameLength(t.rest)
	name := strings.ToUpper(t.rest[:n])
	t.rest = t.rest[n:]
	switch {
	case name == "NULL":
		return "/dev/null"
	case name == "USERPROFILE":
		name = "HOME"
	case name == "" || strings.Contains(name, "$"):
		return Hole
	}
	return `"${` + name + `}"`
}

func (t *translator) endCommand(separator string) {
	words := t.words
	t.words = nil
	if len(words) > 2 && words[0].plain == "$" && words[1].plain == "=" {
		variable := strings.Trim(words[0].bash, `"${}`)
		if words = words[2:]; len(words) == 1 && strings.IndexAny(words[0].bash, `'"`) == 0 {
			t.out.WriteString("export " + variable + "=" + words[0].bash + "\n")
			return
		}
		t.out.WriteString("export " + variable + "=" + Hole + "\n")
	}
	// A stream's number is all that is left of 2>&1.
	words = slices.DeleteFunc(words, func(w psWord) bool { return w.plain == "2>" || w.plain == "*>" })
	if len(words) == 0 {
		t.out.WriteString(":" + separator)
		return
	}
	program, args := unixCommand(words[0].plain, words[1:])
	t.out.WriteString(program)
	for _, arg := range args {
		t.out.WriteString(" " + arg.bash)
	}
	t.out.WriteString(separator)
}

func unixCommand(name string, args []psWord) (string, []psWord) {
	has := func(parameter string) bool {
		return slices.ContainsFunc(args, func(w psWord) bool { return abbreviates(w, parameter) })
	}
	switch lower := strings.TrimSuffix(strings.ToLower(name), ".exe"); {
	case has("-whatif") && strings.Contains(name, "-"):
		return ":", nil
	case options.Among(lower, "remove-item ri rm del erase rd rmdir"):
		if has("-recurse") || has("-rf") || has("-fr") {
			return "rm -r --", pathsAmong(args)
		}
		return "rm --", pathsAmong(args)
	case options.Among(lower, "get-content gc type"):
		return "cat --", pathsAmong(args)
	case options.Among(lower, "set-content out-file clear-content add-content"):
		paths := pathsAmong(args)
		if lower == "add-content" || has("-append") {
			return "tee -a --", paths[:min(len(paths), 1)]
		}
		return "tee --", paths[:min(len(paths), 1)]
	case options.Among(lower, "copy-item copy cpi"):
		return "cp -r --", pathsAmong(args)
	case options.Among(lower, "move-item move mi"):
		return "mv --", pathsAmong(args)
	case options.Among(lower, "set-location sl chdir cd push-location"):
		return "cd", pathsAmong(args)
	case options.Among(lower, "invoke-expression iex"):
		return "pwsh -c", pathsAmong(args)
	case options.Among(lower, "exit return break continue"):
		return ":", nil // its block may not run
	case strings.HasSuffix(strings.ToLower(name), ".exe"):
		name = lower
	}
	return shell.Quote(name), args
}

func abbreviates(w psWord, parameter string) bool {
	return len(w.plain) > 1 && strings.HasPrefix(parameter, strings.ToLower(w.plain))
}

// pathsAmong leaves out a cmdlet's parameters, with the values of those that name no path.
func pathsAmong(args []psWord) (paths []psWord) {
	const valued = "-value -encoding -erroraction -ea -filter -include -exclude -totalcount -tail -head -inputobject"
	for i := 0; i < len(args); i++ {
		if options.Among(strings.ToLower(args[i].plain), valued) {
			i++
		} else if !strings.HasPrefix(args[i].plain, "-") {
			paths = append(paths, args[i])
		}
	}
	return paths
}
