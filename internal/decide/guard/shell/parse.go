package shell

import (
	"errors"

	"mvdan.cc/sh/v3/syntax"

	shelltext "github.com/metaharness/metaharness/internal/base/shell"
)

// parse returns the statements before the first error, as a shell runs those.
func (w *walker) parse(text string) []*syntax.Stmt {
	if !w.spend(1, len(text)) {
		return nil
	}
	if w.zsh {
		text = shelltext.WithoutGlobQualifiers(text)
	}
	stmts, err := shelltext.Parse(text)
	if limit, ok := errors.AsType[shelltext.LimitError](err); ok {
		w.giveUp(string(limit))
	} else if err != nil {
		w.doubt(Unparsed, "the script doesn't parse: "+err.Error())
	}
	return stmts
}

// spelling returns a node as it was written.
func (w *walker) spelling(node syntax.Node) string { return w.between(node.Pos(), node.End()) }

func (w *walker) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(w.text))
	return w.text[min(int(from.Offset()), end):end]
}
