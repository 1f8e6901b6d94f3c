// Package mcpname is the one spelling of an MCP tool's name.
//
// A server and its tools may have any name. A vendor gives the model one word for
// both, mcp__SERVER__TOOL, with an underscore for each character that an API would
// refuse. So a hook can't tell prod.db from prod_db, and whatever has to give one
// verdict everywhere compares names as [Spell] writes them.
package mcpname

import (
	"strings"
	"unicode/utf16"
)

const (
	prefix    = "mcp__"
	separator = "__"
)

// Spell writes a server's or a tool's name as Claude Code does (live: surfaces/mcp-names).
func Spell(name string) string {
	var spelled strings.Builder
	for _, r := range name {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			spelled.WriteRune(r)
		} else {
			spelled.WriteString(strings.Repeat("_", utf16.RuneLen(r)))
		}
	}
	return spelled.String()
}

// SpellPlain keeps no hyphen either, as Codex does (live: codex/operations).
func SpellPlain(name string) string { return strings.ReplaceAll(Spell(name), "-", "_") }

// Namespace is the start of the names of a server's tools. It respells nothing.
func Namespace(server string) string { return prefix + server }

// InNamespace is the name of a tool in a namespace.
func InNamespace(namespace, tool string) string { return namespace + separator + tool }

// Join is the one word for a tool of a server.
func Join(server, tool string) string { return InNamespace(Namespace(Spell(server)), Spell(tool)) }

// Is reports whether a word names an MCP tool or namespace.
func Is(word string) bool { return strings.HasPrefix(word, prefix) }

// ToolOf returns the tool that a word names, if it is one of this server's.
func ToolOf(word, server string) (tool string, ok bool) {
	for _, spelled := range []string{Spell(server), SpellPlain(server)} {
		if tool, ok := strings.CutPrefix(word, Namespace(spelled)+separator); ok {
			return tool, tool != ""
		}
	}
	return "", false
}

// Split parts a word whose server is not known for sure, and may itself hold the
// separator. It takes the longest of the likely servers that fits, and else ends
// the server at the first separator.
func Split(word string, likely ...string) (server, tool string) {
	for _, candidate := range likely {
		rest, fits := strings.CutPrefix(word, Join(candidate, ""))
		if fits && len(candidate) > len(server) {
			server, tool = candidate, rest
		}
	}
	if server == "" {
		server, tool, _ = strings.Cut(strings.TrimPrefix(word, prefix), separator)
	}
	return server, tool
}
