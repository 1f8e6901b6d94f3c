//go:build !cgo

package sql

import (
	"fmt"

	"github.com/wasilibs/go-pgquery/parser"
)

func parseSQL(text string) (string, error)     { return trapped(parser.ParseToJSON, text) }
func parsePLpgSQL(text string) (string, error) { return trapped(parser.ParsePlPgSqlToJSON, text) }

// trapped turns a WebAssembly trap, which the parser panics with, into an error.
func trapped(parse func(string) (string, error), text string) (tree string, err error) {
	defer func() {
		if trap := recover(); trap != nil {
			err = fmt.Errorf("the parser failed: %v", trap)
		}
	}()
	return parse(text)
}
