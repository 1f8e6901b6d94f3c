// Package shell reads shell commands. It runs nothing.
package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxNesting keeps the recursive parser's stack small on hostile input.
const maxNesting = 20_000

// Programs lists the programs that a script names in command position, each
// once. It describes a call and decides nothing: a name that is computed, and
// a script that doesn't parse, yield none.
func Programs(script string) []string {
	if strings.Count(script, "(")+strings.Count(script, "{") > maxNesting {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var programs []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if name := literal(call.Args[0].Parts, unquotedEscape); name != "" && !slices.Contains(programs, name) {
				programs = append(programs, name)
			}
		}
		return true
	})
	return programs
}

// What a backslash escapes, outside double quotes and within them.
var (
	unquotedEscape = regexp.MustCompile(`\\(.)`)
	quotedEscape   = regexp.MustCompile("\\\\([$`\"\\\\])")
)

// literal is a word without its quoting, or empty if a part is computed.
func literal(parts []syntax.WordPart, escape *regexp.Regexp) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			if part.Dollar {
				return ""
			}
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			quoted := literal(part.Parts, quotedEscape)
			if quoted == "" && len(part.Parts) > 0 {
				return ""
			}
			word.WriteString(quoted)
		default:
			return ""
		}
	}
	return word.String()
}
