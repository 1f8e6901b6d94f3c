package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParserFrames is ample for maxDepth levels of any construct.
const maxParserFrames = 5000

var errTooDeep = errors.New("the script nests too deeply to parse")

// A shallowReader fails once its caller's stack is deep. The parser recurses
// without a limit of its own, but comes back for input every kilobyte; counting
// brackets instead would mistake a heredoc's data for nesting.
type shallowReader struct {
	text    *strings.Reader
	tripped bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var caller [1]uintptr
	if r.tripped = r.tripped || runtime.Callers(maxParserFrames, caller[:]) > 0; r.tripped {
		return 0, errTooDeep
	}
	return r.text.Read(p)
}

// parse returns the statements before the first error, as a shell runs those.
func (w *walker) parse(text string) []*syntax.Stmt {
	if len(text) > maxScript {
		w.giveUp(fmt.Sprintf("the script is over %d MiB", maxScript>>20))
	}
	if !w.spend(1, len(text)) {
		return nil
	}
	var stmts []*syntax.Stmt
	var failure error
	reader := &shallowReader{text: strings.NewReader(text)}
	for stmt, err := range syntax.NewParser().StmtsSeq(reader) {
		if err != nil {
			failure = err
			continue
		}
		if stmts = append(stmts, stmt); len(stmts) > w.steps {
			// The rest reads as the end of input.
			reader.text.Reset("")
		}
	}
	switch {
	case reader.tripped:
		w.giveUp(errTooDeep.Error())
	case len(stmts) > w.steps:
		w.giveUp("the script has too many statements")
	case failure != nil:
		w.doubt(Unparsed, "the script doesn't parse: "+failure.Error())
	}
	return stmts
}

// spelling returns a node as it was written.
func (w *walker) spelling(node syntax.Node) string { return w.between(node.Pos(), node.End()) }

func (w *walker) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(w.text))
	return w.text[min(int(from.Offset()), end):end]
}
