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
			if name := call.Args[0].Lit(); name != "" && !slices.Contains(programs, name) {
				programs = append(programs, name)
			}
		}
		return true
	})
	return programs
}
