package sql

import (
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A reset is a way in which a migration tool wipes a database.
type reset struct {
	programs string
	// words follow one another among the operands. A bar separates
	// alternatives, and "$" is the end.
	words string
	with  string // one of these arguments is needed too
}

var resets = [...]reset{
	{"prisma", "migrate reset", ""},
	{"prisma", "db push", "--force-reset --accept-data-loss"},
	{"rails rake", "db:drop|db:reset|db:purge|db:setup|db:truncate_all|db:schema:load|db:structure:load|db:migrate:reset|db:seed:replant", ""},
	{"rails rake", "db:migrate", "version=0"},
	{"manage.py django-admin django", "flush|reset_db|reset_schema", ""},
	{"manage.py django-admin django", "zero $", "migrate"},
	{"alembic flask", "downgrade base", ""},
	{"flyway", "clean", ""},
	{"liquibase", "drop-all|dropall", ""},
	{"mvn mvnw gradle gradlew", "flyway:clean|flywayclean|liquibase:dropall|dropall", ""},
	{"knex", "migrate:rollback", "--all"},
	{"sequelize sequelize-cli", "db:drop|db:migrate:undo:all|db:seed:undo:all", ""},
	{"typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", "schema:drop", ""},
	{"mikro-orm", "migration:fresh", ""},
	{"mikro-orm", "schema:drop|schema:fresh", "--run -r"},
	{"drizzle-kit", "push|push:pg|push:mysql|push:sqlite", "--force"},
	{"drizzle-kit", "drop", ""},
	{"artisan sail ace", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe|migration:fresh|migration:reset|migration:refresh|db:truncate", ""},
	{"console symfony", "doctrine:database:drop|doctrine:schema:drop|d:d:d|d:s:d", "--force -f"},
	{"console symfony", "doctrine:fixtures:load|d:f:l", ""},
	{"mix", "ecto.drop|ecto.reset", ""},
	{"mix", "ecto.rollback", "--all"},
	{"diesel sqlx", "database|db reset|drop", ""},
	{"diesel", "migration revert|redo", "--all -a"},
	{"sqlx", "migrate revert 0", ""},
	{"sea-orm-cli", "migrate fresh|reset|refresh", ""},
	{"goose", "reset", ""},
	{"goose", "down-to 0", ""},
	{"migrate", "drop", ""},
	{"migrate", "down $", ""},
	{"dbmate", "drop", ""},
	{"supabase", "db reset", ""},
	{"supabase", "stop", "--no-backup"},
	{"atlas", "schema clean", ""},
	{"atlas", "schema apply", "--auto-approve"},
	{"dotnet dotnet-ef", "database drop", ""},
	{"dotnet dotnet-ef", "database update 0", ""},
	{"heroku", "pg:reset", ""},
	{"wp", "db reset|drop|clean", ""},
}

// With one of these a tool only prints, or writes a file.
const onlyPrints = "-h --help -help help --dry-run --pretend --sql --append --tasks --describe generate g new create"

// specOf lists a tool's options with a value, which may stand among the words of a reset.
func specOf(program string) options.Spec {
	switch program {
	case "manage.py", "django-admin", "django":
		return options.Getopt("settings= pythonpath= database= v,verbosity=")
	case "prisma":
		return options.Exact("file= schema= config= url=")
	case "sqlx", "diesel":
		return options.Exact("D,database-url= source= target-version= config-file= migration-dir=")
	}
	return options.SingleDash("")
}

func migrationTool(s *guard.Scan, c guard.Command) {
	program, args := script(c)
	if !slices.ContainsFunc(resets[:], func(r reset) bool { return options.Among(program, r.programs) }) {
		return
	}
	var all, operands []string
	for _, arg := range args {
		all = append(all, strings.TrimSuffix(strings.ToLower(arg.Text), "=true"))
	}
	line := specOf(program).Parse(args)
	for _, operand := range slices.Concat(line.Operands, line.Values("target-version")) {
		operands = append(operands, strings.ToLower(operand.Text))
	}
	has := func(list string) bool {
		return slices.ContainsFunc(all, func(arg string) bool { return options.Among(arg, list) })
	}
	if has(onlyPrints) || inTests(c, program, has) {
		return
	}
	for _, r := range resets {
		if options.Among(program, r.programs) && follows(operands, strings.Fields(r.words)) && (r.with == "" || has(r.with)) {
			s.Report(migrationReset, c.Source, "lets "+program+" drop, empty or roll back the database")
			return
		}
	}
	switch {
	case len(args) > 0 && args[0].Unknown && !options.Among(program, "mvn mvnw gradle gradlew dotnet console flask mix heroku wp"):
		s.Report(unresolved, c.Source, "runs a task of "+program+" that can't be resolved")
	case has("dbshell dbconsole"), program == "prisma" && has("--stdin"):
		newSession(s, c, maybePostgres).readStdin()
	case program == "prisma" && has("execute"):
		for _, file := range line.Values("file") {
			newSession(s, c, maybePostgres).readFile(file)
		}
	}
}

// script sees through an interpreter, as in `php artisan`, to the tool that it runs.
func script(c guard.Command) (program string, args []guard.Word) {
	if language := strings.TrimRight(c.Name, "0123456789."); options.Among(language, "python php ruby node cargo") {
		if operands := options.Of(language).Leading().Parse(c.Args).Operands; len(operands) > 0 {
			return path.Base(operands[0].Text), operands[1:]
		}
	}
	return c.Name, c.Args
}

// inTests reports whether the tool is pointed at its test database, which every
// test run wipes anyway.
func inTests(c guard.Command, program string, has func(string) bool) bool {
	variable := "RAILS_ENV"
	if program == "mix" {
		variable = "MIX_ENV"
	} else if program != "rails" && program != "rake" {
		return false
	}
	environment, _ := c.Getenv(variable)
	url, _ := c.Getenv("DATABASE_URL")
	return (environment.Text == "test" || has("rails_env=test")) && url.Text == ""
}

func follows(operands, words []string) bool {
	operands = append(slices.Clip(operands), "$")
	fits := func(operand, alternatives string) bool {
		for alternative := range strings.SplitSeq(alternatives, "|") {
			// Rails adds the name of a database, as in db:drop:all.
			if operand == alternative || strings.HasPrefix(alternative, "db:") && strings.HasPrefix(operand, alternative+":") {
				return true
			}
		}
		return false
	}
	for start := 0; start+len(words) <= len(operands); start++ {
		if slices.EqualFunc(operands[start:start+len(words)], words, fits) {
			return true
		}
	}
	return false
}
