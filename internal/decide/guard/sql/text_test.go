package sql

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func judgeText(text string) string {
	var s guard.Scan
	Text(&s, text)
	return tested.Codes(&s)
}

func TestStatements(t *testing.T) {
	statements := guardtest.Cases(t, "testdata/statements.txtar")
	for _, c := range statements {
		c.Want(t, judgeText(c.Text))
		if c.Codes != "" && c.Codes != unparsed.Code && !Resembles(c.Text) {
			t.Errorf("%s: doesn't resemble SQL", c.Text)
		}
	}
	guardtest.Cover(t, Rules, append(statements, guardtest.Cases(t, "testdata/scripts.txtar")...))
}

func TestANULHidesNothing(t *testing.T) {
	if got := judgeText("SELECT 1;\x00DROP TABLE t"); got != "SQL_DROP SQL_UNPARSED" {
		t.Errorf("got %q", got)
	}
}

func TestLimits(t *testing.T) {
	testkit.Slow(t)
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
	spelled := strings.NewReplacer("⏎", "\n", "´", "`")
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
	guardtest.Seed(f, guardtest.Cases(f, "testdata/statements.txtar"))
	for _, text := range guardtest.Files(f, "testdata/site.txtar") {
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
