// Package shell reads and writes shell text, within limits. It runs nothing.
package shell

import (
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// MaxScript is the most bytes that [Parse] reads.
const MaxScript = 4 << 20

const (
	maxStatements   = 200_000
	maxParserFrames = 5000   // ample for a hundred levels of any construct
	maxTreeDepth    = 20_000 // each link of a && b && c adds two levels
)

// A LimitError says which limit a script is past.
type LimitError string

func (e LimitError) Error() string { return string(e) }

const (
	errTooDeep LimitError = "the script nests too deeply to parse"
	errTooMany LimitError = "the script has too many statements"
)

// Parse returns the statements before the first syntax error, as a shell runs
// those. They are shallow enough to walk by recursion. A script past a limit
// gives a [LimitError] and no statements.
func Parse(script string) ([]*syntax.Stmt, error) { return parseAs(syntax.LangBash, script) }

func parseAs(language syntax.LangVariant, script string) ([]*syntax.Stmt, error) {
	if len(script) > MaxScript {
		return nil, LimitError(fmt.Sprintf("the script is over %d MiB", MaxScript>>20))
	}
	// The parser joins lines at a backslash and CRLF. A shell escapes the CR, and runs the next line.
	script = strings.ReplaceAll(script, "\\\r\n", "\\ \n")
	var stmts []*syntax.Stmt
	var failure error
	reader := &limitedReader{text: strings.NewReader(script)}
	for stmt, err := range syntax.NewParser(syntax.Variant(language)).StmtsSeq(reader) {
		if err != nil {
			failure = err
			continue
		}
		stmts = append(stmts, stmt)
		if len(stmts) > maxStatements {
			reader.err = errTooMany
		}
	}
	if reader.err != nil {
		return nil, reader.err
	}
	if isTooDeep(&syntax.File{Stmts: stmts}) {
		return nil, errTooDeep
	}
	return stmts, failure
}

// A limitedReader fails once its caller's stack is deep. The parser recurses
// without a limit of its own, but comes back for input every kilobyte; counting
// brackets instead would miss keywords, and take a heredoc's data for nesting.
type limitedReader struct {
	text *strings.Reader
	err  error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	var caller [1]uintptr
	if runtime.Callers(maxParserFrames, caller[:]) > 0 {
		r.err = errTooDeep
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.text.Read(p)
}

// isTooDeep finds the depth that the parser builds in a loop, as for a | b | c.
func isTooDeep(root syntax.Node) bool {
	depth, tooDeep := 0, false
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		depth++
		tooDeep = tooDeep || depth > maxTreeDepth
		return !tooDeep
	})
	return tooDeep
}
