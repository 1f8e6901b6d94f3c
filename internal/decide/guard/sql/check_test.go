package sql

import (
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/guardtest"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
)

// judge gives the codes that this guard finds in a script, sorted.
func judge(site guard.Site, script string) string {
	s := &guard.Scan{Site: site}
	shell.Script(s, script, func(c guard.Command) { Check(s, c) })
	return codes(s)
}

func codes(s *guard.Scan) string {
	var found []string
	for _, f := range s.Findings {
		if strings.HasPrefix(f.Code, "SQL_") || f.Code == guard.TooLarge.Code {
			found = append(found, f.Code)
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

var files = map[string]string{
	"m.sql":        "BEGIN;\nDROP TABLE users;\nCOMMIT;\n",
	"safe.sql":     "\\set ON_ERROR_STOP on\nCREATE TABLE t (id int);\n\\echo drop table t;\n\\dt\n",
	"db/all.sql":   "\\ir inner.sql\n",
	"db/inner.sql": "TRUNCATE t",
	"self.sql":     "\\i self.sql\n\\i self.sql\n",
	"where.sql":    "DELETE FROM t WHERE :cond;",
	"dump.sql":     "\\restrict k\nCOPY t (a) FROM stdin;\nit's\tDROP TABLE t;\n\\N\n\\.\nSELECT 1;\n",
	"dump2.sql":    "COPY t (a) FROM stdin;\nit's\n\\.\nDROP TABLE t;\n",
	"mysql.sql": "/*M!999999\\- enable the sandbox mode */\n/*!40101 SET NAMES utf8 */;\n# it's a comment\nuse app\n" +
		"CREATE TABLE `t` (`id` int unsigned AUTO_INCREMENT) ENGINE=InnoDB;\nINSERT INTO t VALUES ('it\\'s; drop table t');\n" +
		"DELIMITER $$\nCREATE PROCEDURE p() BEGIN IF 1 THEN DELETE FROM t; END IF; DELETE FROM u; END$$\nDELIMITER ;\n",
}

// cases are scripts, a line each, by the codes that they earn. ⏎ is a newline
// within a script, and ´ a backquote.
var cases = map[string]string{
	"": `psql -c "DELETE FROM t WHERE id = 7"
		psql "$DATABASE_URL" -c "DELETE FROM t WHERE id = $id"
		psql -c "UPDATE t SET a = '$a', b = $b WHERE id IN ($(cat ids)) AND $x = $y"
		psql -c "SELECT * FROM ${schema}.t_$n LIMIT $n"
		psql -c "ALTER ROLE r PASSWORD $password"
		psql $PSQL_OPTS -Atc 'SELECT 1'
		psql <<EOF⏎DELETE FROM t WHERE id = $id;⏎EOF
		psql
		psql -l
		psql -c '\dt+ public.*' -c '\d users'
		psql -f safe.sql -f dump.sql
		psql -v cond='id = 7' -f where.sql
		psql -c 'COPY t FROM STDIN' < m.sql
		psql -c "\copy (SELECT * FROM t) TO 'out.csv' CSV"
		psql <<< "SELECT a[1:n], b::text FROM t WHERE id = :id AND c = :'c'"
		psql <<< "SELECT 'CREATE DATABASE app' WHERE NOT EXISTS (SELECT FROM pg_database)\gexec"
		psql <<< 'DELETE FROM t \r'
		rg "DROP TABLE" src
		wc -l truncate x
		mysql -uroot -psecret app -e 'SELECT * FROM ´order´ LIMIT 1, 2\G'
		mysql -e 'DELETE FROM t WHERE done ORDER BY id LIMIT 100'
		sqlite3 :memory: 'create table t(a); delete from t; drop table t'
		mysql -e 'DELETE FROM t WHERE at < NOW() - INTERVAL 1 DAY'
		mysql -e 'DELETE a FROM a JOIN b ON a.id = b.id'
		mysql -e 'UPDATE ´t´ SET a = "x" WHERE id >= 1.5 && b != @b'
		mysql -e "UPDATE t SET a = 1 WHERE id = $id"
		mysql -e 'SHOW TABLES; DESCRIBE t; ALTER TABLE t DROP INDEX i, MODIFY a int'
		mysql -e 'SET @s = IF(@n = 0, "ALTER TABLE t ADD a int", "SELECT 1"); PREPARE p FROM @s; EXECUTE p'
		mysql app < mysql.sql
		sqlite3 app.db .tables '.schema t' 'PRAGMA table_info(t)'
		sqlite3 -separator 'drop table t' app.db 'INSERT OR REPLACE INTO [t] VALUES (1)'
		sqlite3 app.db 'CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; DELETE FROM u; END;'
		sqlite3 "$DB" "DELETE FROM t WHERE a || b == 'x'"
		dropdb --help
		pg_restore -d app dump
		pg_restore --clean -f out.sql dump
		mysqladmin -u drop status
		npx prisma migrate dev --name reset
		prisma db push
		prisma migrate reset --help
		bin/rails db:migrate db:rollback
		RAILS_ENV=test bin/rails db:reset
		python manage.py migrate
		alembic downgrade -1
		goose create reset sql
		migrate -path m -database "$URL" down 1
		php artisan migrate
		mvn clean install
		dotnet ef database update`,
	"SQL_LIMIT_ONLY": `mysql -e 'update t set a=1 limit 1000'
		mysql -e 'DELETE FROM t ORDER BY id LIMIT 100'`,
	"SQL_UNBOUNDED_WRITE": `psql -c 'DELETE FROM t'
		psql --comm='DELETE FROM t WHERE true'
		psql app -qc'UPDATE t SET a = 1'
		psql -c "DELETE FROM $table"
		psql -c "DELETE FROM t WHERE id = $id OR 1=1"
		echo 'DELETE FROM t' | psql
		docker exec -i db psql -U app <<< 'DELETE FROM t'
		psql -v cond=true -f where.sql
		psql <<'EOF'⏎\set verb 'DELETE FROM'⏎:verb t;⏎EOF
		psql <<< 'DELETE FROM t \g WHERE id = 1'
		psql <<< '\x \\ DELETE FROM t'
		psql -c '\copy (DELETE FROM t RETURNING *) TO out.csv'
		mysql -e 'DELETE LOW_PRIORITY FROM ´t´ WHERE 1'
		mysql -e 'DELETE FROM t # WHERE id = 1'
		mysql -e 'DELETE FROM t WHERE a REGEXP "x" || 1 <=> 1'
		mysql -e 'DELETE a FROM a LEFT JOIN b ON a.id = b.id'
		mariadb --execute='UPDATE IGNORE t SET a = (SELECT 1 FROM u WHERE b LIMIT 1)'
		sqlite3 app.db 'UPDATE OR REPLACE [t] SET a = 1 WHERE 1 == 1'
		sqlite3 app.db 'WITH x AS (SELECT 1) DELETE FROM t LIMIT -1'`,
	"SQL_DROP": `heroku pg:psql -a app -c 'drop table t'
		sqlite3 :memory: "attach 'a.db' as a; drop table a.t"
		sqlite3 -cmd '.open a.db' :memory: 'drop table t'
		psql -f m.sql
		psql < m.sql
		cat m.sql | psql -f -
		psql -c '\i m.sql'
		psql -f dump2.sql
		echo 'DROP TABLE t' > new.sql && psql -f new.sql
		psql -c "DROP DATABASE $name"
		psql -c '\! dropdb app'
		psql <<< '\set x ´dropdb app´'
		psql -c "\copy t FROM PROGRAM 'dropdb app'"
		psql <<< "SELECT format('DROP TABLE %I', tablename) FROM pg_tables \gexec"
		mysql -e 'DROP TABLES ´a´, b'
		mysql -e '/*!50000 DROP DATABASE app */'
		mysql -e 'use app; source m.sql'
		mysql -e '\W DROP TABLE t'
		mysql -e 'SELECT 1--1; DROP TABLE t'
		mysql -e 'SET @s = CONCAT("DROP TABLE ", @t); PREPARE p FROM @s'
		mysql -e 'ALTER TABLE t DROP PARTITION p0'
		cat mysql.sql m.sql | mysql
		sqlite3 app.db '.read m.sql'
		sqlite3 -cmd 'DROP TABLE "t"' app.db
		sqlite3 -init m.sql app.db
		sqlite3 app.db '.sh dropdb app'
		dropdb -h db --if-exists app
		mysqladmin -f drop app
		prisma db execute --file m.sql`,
	"SQL_TRUNCATE": `psql -f db/all.sql
		mysql -e 'TRUNCATE ´app´.´t´'`,
	"SQL_DROP_COLUMN":   `mysql -e 'ALTER TABLE t ADD a int, DROP ´b´'`,
	"SQL_SERVER_CHANGE": `mysql -e 'RESET MASTER'`,
	"SQL_RESTORE_OVERWRITE": `pg_restore -cd app dump
		sqlite3 app.db '.restore old.db'`,
	"SQL_MIGRATION_RESET": `prisma db push --force-reset
		npx prisma migrate reset --force
		bundle exec rake db:drop:all
		bin/rails db:migrate VERSION=0
		python3 manage.py flush --noinput
		./manage.py migrate app zero
		python -m alembic -c a.ini downgrade base
		flyway -url=x clean
		./gradlew flywayClean
		liquibase dropAll
		knex migrate:rollback --all
		npx sequelize-cli db:migrate:undo:all
		typeorm schema:drop
		drizzle-kit push --force
		php artisan migrate:fresh --seed
		php bin/console doctrine:database:drop --force
		mix ecto.reset
		diesel database reset
		cargo sqlx db drop
		goose postgres "$URL" down-to 0
		migrate -path m -database "$URL" down -all
		dbmate drop
		supabase db reset
		atlas schema clean -u x
		dotnet ef database update 0`,
	"SQL_UNPARSED": `psql -c 'DELETE FORM t'
		psql -c "SELECT 'open"
		mysql -e 'DELET FROM t'`,
	"SQL_UNRESOLVED": `psql -c "$SQL"
		psql -c "DELETE FROM t WHERE $condition"
		psql -c "DELETE FROM t $where"
		psql -c "SELECT 1; $(curl x)"
		psql -f missing.sql
		psql -f "$file"
		psql -f where.sql
		psql $ARGS
		curl x | psql
		{ cat safe.sql; curl x; } | psql
		{ echo 'PREPARE p AS SELECT $1;'; curl x; } | psql
		psql <<< 'SELECT command FROM jobs \gexec'
		mysql -e "$SQL"
		mysql -e "DELETE FROM t WHERE $condition"
		sqlite3 app.db "$SQL"
		rails "$TASK"`,
	"INPUT_TOO_LARGE": `psql -f self.sql`,
}

var spelled = strings.NewReplacer("⏎", "\n", "´", "`")

func TestScripts(t *testing.T) {
	site := guardtest.NewSite(t, files)
	for want, scripts := range cases {
		for script := range strings.Lines(scripts) {
			if got := judge(site, spelled.Replace(script)); got != want {
				t.Errorf("%s: got %q, want %q", strings.TrimSpace(script), got, want)
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	site := guardtest.NewSite(f, files)
	for _, scripts := range cases {
		for script := range strings.Lines(scripts) {
			f.Add(spelled.Replace(script))
		}
	}
	f.Fuzz(func(_ *testing.T, script string) { judge(site, script) })
}
