package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
)

// whyNoMatch knows the spellings that other tools' rules have.
func (r commandRule) whyNoMatch() string {
	program := r.words[0]
	_, inner, _ := strings.Cut(r.Match, "(")
	switch {
	case strings.Contains(program, "("):
		return fmt.Sprintf("%q never matches; write the command alone: %s", r.Match, strings.TrimRight(inner, ":*) "))
	case r.isPrefixRule():
		return fmt.Sprintf("%q never matches; write the command alone: %s", r.Match, strings.TrimSuffix(r.Match, ":*"))
	case strings.HasPrefix(program, "^") || strings.ContainsAny(program, "|[") || slices.ContainsFunc(r.words[1:], looksLikeRegexp):
		return fmt.Sprintf("%q is read as words, where only * is special, and not as a regular expression; write the words alone, as in kubectl delete", r.Match)
	case slices.ContainsFunc(r.words, listsChoices):
		return fmt.Sprintf("%q is read as words, where only * is special; write one rule for each choice", r.Match)
	case strings.Contains(program, "="):
		return fmt.Sprintf("%q never matches, since a variable is no part of a command; begin with the program, and name a profile or context under targets", r.Match)
	case slices.ContainsFunc(r.words[1:], isFilledIn):
		return fmt.Sprintf("%q misses, since a command's ~ and variables are filled in before a rule is tried; write the value, or a * in its place", r.Match)
	case mcpname.Is(program) || strings.HasPrefix(program, "mcp:") || isKnownTool(program):
		return fmt.Sprintf("%s is a tool and not a program; move the rule under tools", program)
	case options.Among(program, "DROP TRUNCATE DELETE UPDATE ALTER"):
		return fmt.Sprintf("%q is SQL and not a command; bind a code under resources, as in `\"*\": {SQL_DROP: BLOCK}`", r.Match)
	case shell.IsUnshown(program):
		return fmt.Sprintf("%q never matches, since %s is the shell's own and starts no program; write a rule for the command that comes after it", r.Match, program)
	}
	return ""
}

// isPrefixRule finds Claude Code's `git push:*`, and leaves alone the tasks that have a colon, as in `rake db:*`.
func (r commandRule) isPrefixRule() bool {
	program, last := r.words[0], r.words[len(r.words)-1]
	switch {
	case !strings.HasSuffix(last, ":*"):
		return false
	case len(r.words) == 1 || strings.HasPrefix(last, "-") && !strings.Contains(last, "="):
		return true
	case len(r.words) == 2 && options.Among(program, "git docker podman npm go pip aws"):
		return true
	}
	return options.Among(program, "kubectl helm terraform tofu pulumi gh gcloud az cargo")
}

// looksLikeRegexp leaves a file's name alone, such as .env.* or dist/app.*.
func looksLikeRegexp(word string) bool {
	stem, isOpen := strings.CutSuffix(word, ".*")
	return isOpen && !strings.ContainsAny(stem, "./") || strings.HasPrefix(word, "(") && strings.Contains(word, "|") || strings.Contains(word, `\s`)
}

var (
	choices  = text.Pattern(`^[\w-]+(\|[\w-]+)+$|\{[\w-]+(,[\w-]+)+\}`)
	variable = text.Pattern(`\$\{?[A-Z_]`)
)

func listsChoices(word string) bool {
	return strings.ContainsAny(word, "|{") && choices().MatchString(word)
}

func isFilledIn(word string) bool {
	return word == "~" || strings.HasPrefix(word, "~/") || strings.Contains(word, "$") && variable().MatchString(word)
}

func isKnownTool(name string) bool {
	return slices.Contains(guardedTools, "tool:"+name) || slices.Contains(webTools, "tool:"+name)
}

// whyNoTool says why no call has what a tool rule names. An MCP server's name may hold nearly anything.
func whyNoTool(match string) string {
	kind, name, hasKind := strings.Cut(match, ":")
	isJoined := mcpname.Is(match)
	switch server := strings.TrimPrefix(match, "mcp__"); {
	case strings.ContainsAny(match, "()"):
		return "a match has no brackets; write a tool's name, web:HOST for a fetch, or for a shell command a rule under commands"
	case strings.ContainsAny(match, "|,{[^$") || (isJoined || kind == "mcp") && strings.HasSuffix(match, ".*"):
		return "a match is one name, where only * is special; write one rule for each tool, and * for any text"
	case isJoined && !strings.Contains(server, "__") && !strings.Contains(server, "*"):
		return fmt.Sprintf("%s names no tool; for all of that server's, write mcp:%s", match, server)
	case isJoined:
	case !hasKind && strings.Contains(match, " "):
		return "a tool's name has no space; for a shell command, write a rule under commands"
	case !hasKind && strings.Contains(match, "/"):
		return "for a tool of an MCP server, write mcp:" + match
	case !hasKind && strings.Contains(match, "."):
		return fmt.Sprintf("for a host, write web:%s, and for a tool of that name, tool:%[1]s", match)
	case !hasKind:
	case strings.HasPrefix(name, "//") || isKnownTool(kind):
		return "write a tool's name alone, or web:HOST for a fetch, as in web:*.example.com"
	case kind != strings.ToLower(kind) && options.Among(strings.ToLower(kind), "mcp web tool exec"):
		return fmt.Sprintf("write %s: in small letters", strings.ToLower(kind))
	case kind+":" == targetPrefix:
		return "a target regrades findings, and no tool has one; bind it under resources"
	case kind == "mcp" && strings.HasSuffix(name, "/"):
		return "for all of a server's tools, write " + strings.TrimSuffix(match, "/")
	case kind == "mcp" && strings.Count(name, ":") == 1 && !strings.Contains(name, "/") && !strings.HasPrefix(name, "plugin:"):
		return fmt.Sprintf("for a tool, write mcp:%s, and for a server of that name, %s/*", strings.Replace(name, ":", "/", 1), match)
	}
	return ""
}
