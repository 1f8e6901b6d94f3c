package sql

import "github.com/metaharness/metaharness/internal/guard"

// Check judges a command, if it is a database's client or a migration tool.
func Check(s *guard.Scan, c guard.Command) {}

// Text judges SQL of an unknown dialect.
func Text(s *guard.Scan, sql string) { s.Report(unparsed, sql, "the SQL was not read") }

// Resembles reports whether text looks like SQL.
func Resembles(text string) bool { return false }
