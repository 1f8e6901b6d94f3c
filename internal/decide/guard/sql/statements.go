package sql

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// judge looks at every statement in a tree, so it finds those within WITH,
// PREPARE, COPY and EXPLAIN ANALYZE too.
func (s *session) judge(tree *node) {
	tree.walk(func(n *node) bool {
		switch n.key {
		case "DeleteStmt":
			s.write("deletes", n)
		case "UpdateStmt":
			s.write("updates", n)
		case "MergeStmt":
			s.merge(n)
		case "TruncateStmt":
			for _, table := range n.get("relations").list() {
				s.empties(table.name())
			}
		case "DropStmt":
			s.drop(n)
		case "DropdbStmt":
			s.report(drop, "drops the database "+n.str("dbname"))
		case "DropOwnedStmt":
			s.report(drop, "drops all that a role owns")
		case "DropRoleStmt", "DropTableSpaceStmt", "DropSubscriptionStmt":
			s.report(dropObject, "drops a role, tablespace or subscription")
		case "AlterTableCmd":
			if n.str("subtype") == "AT_DropColumn" {
				s.report(dropColumn, "drops the column "+n.str("name")+" with its data")
			}
		case "AlterSystemStmt":
			s.report(serverChange, "changes the server's configuration")
		case "CopyStmt":
			if n.str("is_program") == "true" {
				s.report(runsProgram, "runs `"+n.str("filename")+"` on the database's server")
			}
		case "ExplainStmt":
			analyze := n.get("options").option("analyze")
			return analyze != nil && !isOff(analyze.get("arg"))
		case "CreateStmt":
			s.create(n.get("relation"))
		case "CreateTableAsStmt":
			s.create(n.get("into", "rel"))
		case "CreateFunctionStmt":
			s.routines[n.get("funcname").lastName()] = n
			return false
		case "RuleStmt", "CreateTrigStmt": // they define what a later statement does
			return false
		case "DoStmt":
			s.runBody(n.get("args"), "DO")
		case "FuncCall", "funccall":
			s.call(n)
		}
		return true
	})
}

func isOff(arg *node) bool {
	return options.Among(strings.ToLower(arg.name()), "false off") || arg.get("Integer") != nil && arg.get("Integer", "ival") == nil
}

func (s *session) create(table *node) {
	if table.str("relpersistence") == "t" {
		s.temporary[table.name()] = true
	}
}

func (s *session) empties(table string) {
	if !s.temporary[table] {
		s.report(truncate, "deletes every row of "+table)
	}
}

func (s *session) dropsTable(table string) {
	if !s.temporary[table] && !strings.HasPrefix(table, "pg_temp.") {
		s.report(drop, "drops the table "+table)
	}
	delete(s.temporary, table) // the name is now that of any real table behind it
}

func (s *session) drop(n *node) {
	kind := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(n.str("removeType"), "OBJECT_"), "_", " "))
	for _, object := range n.get("objects").list() {
		switch name := object.name(); {
		case kind == "table":
			s.dropsTable(name)
		case kind == "schema":
			s.report(drop, "drops the schema "+name)
		case n.str("behavior") == "DROP_CASCADE" && options.Among(kind, "type domain extension collation"):
			s.report(dropCascade, "drops the "+kind+" "+name+", and every column that uses it")
		default:
			s.report(dropObject, "drops the "+kind+" "+name)
		}
	}
}

func (s *session) write(verb string, n *node) {
	table, where := n.get("relation"), n.get("whereClause")
	switch {
	case where != nil:
		s.bounds(verb, table.name(), condition{table}.truth(where))
	case table.get("alias").hasHole(): // DELETE FROM t $WHERE
		s.bounds(verb, table.name(), unknowable)
	default:
		s.bounds(verb, table.name(), always)
	}
}

// bounds reports a write by the truth of its condition.
func (s *session) bounds(verb, table string, t truth) {
	switch {
	case s.temporary[table]:
	case t == always:
		s.report(unboundedWrite, verb+" every row of "+table)
	case t == unknowable:
		s.report(unresolved, verb+" rows of "+table+" by a condition that can't be resolved")
	}
}

func (s *session) merge(n *node) {
	c := condition{n.get("relation")}
	join := c.truth(n.get("joinCondition"))
	for _, item := range n.get("mergeWhenClauses").list() {
		clause, verb := item.get("MergeWhenClause"), "updates"
		if command := clause.str("commandType"); command == "CMD_DELETE" {
			verb = "deletes"
		} else if command != "CMD_UPDATE" {
			continue
		}
		rows := join
		if clause.str("matchKind") == "MERGE_WHEN_NOT_MATCHED_BY_SOURCE" {
			rows = join.not()
		}
		if extra := clause.get("condition"); extra != nil {
			rows = min(rows, c.truth(extra))
		}
		s.bounds(verb, c.table.name(), rows)
	}
}

func (s *session) call(n *node) {
	name, args := n.get("funcname").lastName(), n.get("args").list()
	switch name {
	case "pg_drop_replication_slot", "pg_promote":
		s.report(serverChange, "changes the server's replication with "+name)
	case "dblink", "dblink_exec", "dblink_send_query":
		// The SQL is last, but for a final boolean.
		if last := len(args) - 1; last > 0 && args[last].get("A_Const", "boolval") != nil {
			s.runDynamic(args[last-1])
		} else if last >= 0 {
			s.runDynamic(args[last])
		}
	}
	if routine := s.routines[name]; routine != nil {
		delete(s.routines, name)
		s.judge(routine.get("sql_body"))
		if routine.get("sql_body") == nil {
			s.runBody(routine.get("options"), name)
		}
	}
}
