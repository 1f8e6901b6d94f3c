//go:build cgo

package sql

// Only the parser package is imported: its parent registers protobuf types
// whenever the program starts.
import "github.com/pganalyze/pg_query_go/v6/parser"

func parseSQL(text string) (string, error)     { return parser.ParseToJSON(text) }
func parsePLpgSQL(text string) (string, error) { return parser.ParsePlPgSqlToJSON(text) }
