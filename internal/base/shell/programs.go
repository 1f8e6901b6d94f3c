// Package shell reads shell commands. It runs nothing.
package shell

import (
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
			if name := literal(call.Args[0].Parts, ""); name != "" && !slices.Contains(programs, name) {
				programs = append(programs, name)
			}
		}
		return true
	})
	return programs
}

// FirstCommand returns the words of the first command in a script. One that is
// computed is empty.
func FirstCommand(script string) (words []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script[:min(len(script), maxNesting)]), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok {
			for _, arg := range call.Args {
				words = append(words, literal(arg.Parts, ""))
			}
			break
		}
	}
	return words
}

// escapedInQuotes is what a backslash escapes within double quotes. Outside them
// it escapes anything.
const escapedInQuotes = "$`\"\\"

func unescape(text, escapable string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// literal is a word without its quoting, or empty if a part is computed.
func literal(parts []syntax.WordPart, escapable string) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(unescape(part.Value, escapable))
		case *syntax.SglQuoted:
			if part.Dollar {
				return ""
			}
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			quoted := literal(part.Parts, escapedInQuotes)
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
