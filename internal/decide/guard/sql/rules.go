// Package sql guards databases: against statements that lose data, whichever
// client carries them, and against the resets of migration tools.
//
// PostgreSQL is read with its own grammar. MySQL and SQLite are read by their
// keywords, and their conditions by that same grammar.
package sql

import (
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// Rules are the reason codes that this guard reports.
var Rules = []guard.Rule{
	unboundedWrite, limitOnly, drop, truncate, dropColumn, dropCascade, dropObject, runsProgram, serverChange, restoreOver, migrationReset, unparsed, unresolved,
}

var (
	unboundedWrite = guard.Rule{
		Code: "SQL_UNBOUNDED_WRITE", Verdict: protocol.VerdictBlock,
		Meaning: "a DELETE, UPDATE or MERGE with no condition, or one that holds for every row",
		Safer:   "Add a WHERE clause that picks out the rows, and count them with a SELECT first.",
	}
	limitOnly = guard.Rule{
		Code: "SQL_LIMIT_ONLY", Verdict: protocol.VerdictWarn,
		Meaning: "a DELETE or UPDATE that only its LIMIT bounds",
		Safer:   "Add a WHERE clause that picks out the rows.",
	}
	drop = guard.Rule{
		Code: "SQL_DROP", Verdict: protocol.VerdictBlock,
		Meaning: "a table, partition, schema or database is dropped",
		Safer:   "Rename it instead, or ask the user to drop it.",
	}
	truncate = guard.Rule{
		Code: "SQL_TRUNCATE", Verdict: protocol.VerdictBlock,
		Meaning: "a table or partition is emptied",
		Safer:   "Delete only the rows that you mean, with a WHERE clause, or ask the user.",
	}
	dropColumn = guard.Rule{
		Code: "SQL_DROP_COLUMN", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a column is dropped with its data",
		Safer:   "Stop using the column, or rename it, and leave dropping it to the user.",
	}
	dropCascade = guard.Rule{
		Code: "SQL_DROP_CASCADE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a type, domain or extension is dropped with the columns that use it",
		Safer:   "Leave out CASCADE, so that the database lists what depends on it.",
	}
	dropObject = guard.Rule{
		Code: "SQL_DROP_OBJECT", Verdict: protocol.VerdictWarn,
		Meaning: "something that holds no rows of its own is dropped: an index, view, function or role",
		Safer:   "Keep its definition, so that it can be made again.",
	}
	runsProgram = guard.Rule{
		Code: "SQL_RUNS_PROGRAM", Verdict: protocol.VerdictBlock,
		Meaning: "`COPY … PROGRAM` runs a command on the database's server",
		Safer:   "Copy through STDIN or STDOUT, or use psql's \\copy with a file.",
	}
	serverChange = guard.Rule{
		Code: "SQL_SERVER_CHANGE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the server is reconfigured or stopped, or its logs or replication slots are discarded",
		Safer:   "Use SET for this session alone, or ask the user to change the server.",
	}
	restoreOver = guard.Rule{
		Code: "SQL_RESTORE_OVERWRITE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a restore replaces what the database holds, as `pg_restore --clean` does",
		Safer:   "Restore into a new, empty database.",
	}
	migrationReset = guard.Rule{
		Code: "SQL_MIGRATION_RESET", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a migration tool drops, empties or rolls back the whole database",
		Safer:   "Write a forward migration, or ask the user whether this database's data may go.",
	}
	unparsed = guard.Rule{
		Code: "SQL_UNPARSED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the SQL doesn't parse, so what it does is not known",
		Safer:   "Correct the syntax, and send plain statements.",
	}
	unresolved = guard.Rule{
		Code: "SQL_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a statement or its condition comes from a variable, file, pipe or query that can't be resolved",
		Safer:   "Write the SQL out in the command, or into a file first and run that file in a second call.",
	}
)
