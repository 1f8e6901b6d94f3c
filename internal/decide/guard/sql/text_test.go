package sql

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

func judgeText(text string) string {
	var s guard.Scan
	Text(&s, text)
	return codes(&s)
}

// statements are written as cases are.
var statements = map[string]string{
	"": `SELECT 'DROP TABLE t' -- ; DELETE FROM t
		SELECT $x$; DROP TABLE t$x$ /* a /* nested */ comment */
		DELETE FROM t WHERE id = $1
		DELETE FROM t WHERE id = ? AND b = :b
		DELETE FROM t WHERE 1=1 AND id = 7
		DELETE FROM t WHERE false
		DELETE FROM t WHERE 1 = 0
		DELETE FROM t WHERE a = 1 OR a <> 2
		DELETE FROM t WHERE name LIKE 'a%'
		DELETE FROM t WHERE random() < 0.1
		DELETE FROM t WHERE CURRENT OF c
		DELETE FROM t USING u WHERE t.id = u.id
		DELETE FROM t WHERE id IN (SELECT id FROM u)
		DELETE FROM t WHERE id IN (SELECT id FROM t LIMIT 10)
		DELETE FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE u.id = t.id)
		DELETE FROM ´t´ WHERE a LIMIT 5
		UPDATE t SET data = data #- '{a}' WHERE id = 1
		INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET a = 1
		INSERT INTO t VALUES ('it\'s')
		MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE
		EXPLAIN DELETE FROM t
		EXPLAIN (ANALYZE false) DELETE FROM t
		SELECT * FROM t FOR UPDATE
		GRANT DELETE, TRUNCATE ON t TO r
		ALTER TABLE t ALTER a DROP NOT NULL, DROP CONSTRAINT c
		CREATE TEMP TABLE x (a int); UPDATE x SET a = 1; TRUNCATE x; DROP TABLE x
		CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'DELETE FROM t'
		CREATE PROCEDURE p() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; DELETE FROM t; END
		CREATE FUNCTION f(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN n := 1; DELETE FROM t WHERE id = n; RETURN n; END $$; SELECT f(1)
		DO $$ BEGIN CREATE TYPE k AS ENUM ('a'); EXCEPTION WHEN duplicate_object THEN RAISE NOTICE 'drop table t'; END $$
		DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM t LOOP EXECUTE format('GRANT ALL ON %I TO x', r.a); END LOOP; END $$
		DO $$ DECLARE u users; BEGIN u.name := 'x'; DELETE FROM t WHERE id = u.id; END $$
		SHOW CREATE TABLE t
		PRAGMA foreign_keys = ON`,
	"SQL_UNBOUNDED_WRITE": `delete/**/from t
		DELETE FROM t -- WHERE id = 1
		DELETE FROM t WHERE true
		DELETE FROM t WHERE 1=1
		DELETE FROM t WHERE 't'::bool
		DELETE FROM t WHERE 2 > 1 AND 'a' = 'a'
		DELETE FROM t WHERE 1 + 1 = 2
		DELETE FROM t WHERE id = id
		DELETE FROM t WHERE id IN (1, id)
		DELETE FROM t WHERE x OR true
		DELETE FROM t WHERE NOT (x AND false)
		DELETE FROM t WHERE (1 = 1) IS TRUE
		DELETE FROM t WHERE a IS NULL OR a IS NOT NULL
		DELETE FROM t WHERE a = 1 OR a != 1
		DELETE FROM t WHERE name LIKE '%'
		DELETE FROM t WHERE EXISTS (SELECT * FROM t)
		DELETE FROM t WHERE id IN (SELECT id FROM t)
		DELETE FROM ´t´
		UPDATE t SET a = (SELECT 1 FROM u WHERE b)
		WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone
		EXPLAIN ANALYZE DELETE FROM t
		PREPARE p AS DELETE FROM t
		COPY (DELETE FROM t RETURNING *) TO STDOUT
		MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE
		SELECT dblink_exec('db', 'DELETE FROM t')
		DO $$ DECLARE u users; BEGIN u.name := 'x'; DELETE FROM t; END $$
		DO $$ BEGIN IF true THEN DELETE FROM t; END IF; END $$
		DO $$ BEGIN EXECUTE 'DELETE FROM ' || quote_ident('t'); END $$
		CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN DELETE FROM t; RETURN 1; END $$; SELECT f()
		CREATE PROCEDURE p() BEGIN ATOMIC DELETE FROM t; END; CALL p()`,
	"SQL_DROP": `DROP SCHEMA public CASCADE
		SELECT 1; drop table if exists a, b
		DROP DATABASE app WITH (FORCE)
		DROP OWNED BY r
		DROP TABLE ´t´
		DROP TABLE [dbo].[t]
		SELECT 'a\'; DROP TABLE t; -- '
		SELECT 'a\''; DROP TABLE t; -- '
		/*! DROP TABLE t */
		# it's a comment⏎DROP TABLE t
		CREATE TEMP TABLE t (); DROP TABLE t; DROP TABLE t
		DO $$ DECLARE q text; BEGIN q := 'DROP TABLE t'; EXECUTE q; END $$`,
	"SQL_TRUNCATE":      `TRUNCATE a, b RESTART IDENTITY`,
	"SQL_DROP_COLUMN":   `ALTER TABLE t DROP COLUMN a`,
	"SQL_DROP_CASCADE":  `DROP TYPE mood CASCADE`,
	"SQL_DROP_OBJECT":   `DROP INDEX CONCURRENTLY i; DROP VIEW v CASCADE`,
	"SQL_RUNS_PROGRAM":  `COPY t FROM PROGRAM 'date'`,
	"SQL_SERVER_CHANGE": `ALTER SYSTEM SET fsync = off`,
	"SQL_UNPARSED": `SELEC 1
		SELECT * FROM WHERE
		DO $$ BEGIN DELETE FORM t; END $$`,
	"SQL_UNRESOLVED": `DO $$ DECLARE q text; BEGIN SELECT a INTO q FROM t; EXECUTE q; END $$
		DO LANGUAGE plpython3u 'pass'`,
}

func TestStatements(t *testing.T) {
	for want, lines := range statements {
		for line := range strings.Lines(lines) {
			text := spelled.Replace(strings.TrimSpace(line))
			if got := judgeText(text); got != want {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
			if want != "" && want != unparsed.Code && !Resembles(text) {
				t.Errorf("%s: doesn't resemble SQL", text)
			}
		}
	}
	for _, rule := range Rules {
		if statements[rule.Code]+cases[rule.Code] == "" {
			t.Errorf("%s has no cases", rule.Code)
		}
	}
}

func TestANULHidesNothing(t *testing.T) {
	if got := judgeText("SELECT 1;\x00DROP TABLE t"); got != "SQL_DROP SQL_UNPARSED" {
		t.Errorf("got %q", got)
	}
}

func TestLimits(t *testing.T) {
	const n = 50_000
	repeat := strings.Repeat
	for name, text := range map[string]string{
		"sum":       "SELECT 1" + repeat("+1", n),
		"brackets":  "SELECT " + repeat("(", n) + "1" + repeat(")", n),
		"negations": "SELECT " + repeat("NOT ", n) + "a",
		"unions":    "SELECT 1,2" + repeat(" UNION SELECT 1,2", n),
		"joins":     "SELECT FROM t" + repeat(" JOIN t ON a AND b", n),
		"casts":     "SELECT 1" + repeat("::int", n),
		"cases":     "SELECT " + repeat("CASE WHEN a AND ", n),
		"blocks":    "DO $$" + repeat("BEGIN ", n/5) + repeat("END;", n/5) + "$$",
		"dynamic":   "DO $$ BEGIN EXECUTE 'a'" + repeat("||'a'", n) + "; END $$",
		"doubling":  "DO $$ DECLARE q text; BEGIN q := '" + repeat("a", n) + "'; q := q" + repeat("||q", 300) + "; END $$",
		"variables": "\\set a :a\n\\set a ':a :a'\n:a",
		"length":    "SELECT '" + repeat("a", maxSQL) + "'",
		"input":     repeat(" ", maxInput+1),
	} {
		if got := judgeText(text); !strings.Contains(got, guard.TooLarge.Code) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for name, text := range map[string]string{
		"rows":         "INSERT INTO t VALUES (0, 'a')" + repeat(", (-1, 'a')", 5000),
		"alternatives": "DELETE FROM t WHERE id = 0" + repeat(" OR id = 1", 5000),
		"deepest":      "SELECT 1" + repeat("+1", maxDepth-2),
		"data":         "COPY t FROM stdin;\n" + repeat("a\n", maxSQL) + "\\.\n",
	} {
		if got := judgeText(text); got != "" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestResembles(t *testing.T) {
	for want, texts := range map[bool]string{
		false: `delete old users
			delete users from database
			drop table docs example
			DROP TABLE syntax in postgres
			how to delete from a table; best practice
			update react to version 19
			select a good laptop for work
			truncate long strings in go
			what's new
			query { users { id } }
			mutation { delete(id: 1) { id } }
			{"delete": "users"}
			repo:a/b is:open drop
			C:\Users\me
			`,
		true: `select 1
			truncate logs
			(SELECT 1) UNION (SELECT 2)
			-- a note⏎delete from t
			SELECT * FORM t FROM
			DELETE FROM ´t´ WHERE a REGEXP 'x'
			DELETE t WHERE 1 = 1
			oops; DROP TABLE t`,
	} {
		for text := range strings.SplitSeq(texts, "\n") {
			if Resembles(spelled.Replace(text)) != want {
				t.Errorf("%s: want %v", strings.TrimSpace(text), want)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, lines := range statements {
		for line := range strings.Lines(lines) {
			f.Add(spelled.Replace(line))
		}
	}
	for _, text := range files {
		f.Add(text)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		Resembles(text)
		for _, d := range []dialect{postgres, mysql, sqlite, maybePostgres} {
			newSession(&guard.Scan{}, guard.Command{}, d).read(text, viaClient)
		}
		newSession(&guard.Scan{}, guard.Command{}, postgres).plpgsql(strings.ReplaceAll(text, "\x00", ""), false)
	})
}
