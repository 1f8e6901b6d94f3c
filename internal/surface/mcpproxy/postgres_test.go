package mcpproxy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// postgres starts a database that only a Unix socket reaches, and returns psql's environment.
func postgres(t *testing.T) (env []string) {
	initdb, control := vendortest.Tool(t, "initdb"), vendortest.Tool(t, "pg_ctl")
	dir, err := os.MkdirTemp("/tmp", "pg") //nolint:usetesting // a socket's path must be short, and another user must reach it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	var user syscall.SysProcAttr
	if os.Getuid() == 0 { // PostgreSQL refuses root
		const nobody = 65534
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PGDATA=" + filepath.Join(dir, "data"), "PGHOST=" + dir, "PGUSER=postgres"}
	run := func(program string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, env, &user
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	run(initdb, "--no-sync", "--auth=trust", "--username=postgres")
	run(control, "start", "--wait", "--log=log", "--options=-F -c listen_addresses= -k "+dir)
	t.Cleanup(func() { run(control, "stop", "--mode=immediate") })
	return env
}

func TestUnboundedDeleteNeverReachesPostgreSQL(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	psql := vendortest.Tool(t, "psql")
	env := append(postgres(t), "PSQL="+psql)
	rowsAre := func(want string) {
		t.Helper()
		count := exec.Command(psql, "-XAtc", "SELECT count(*) FROM users")
		count.Env = env
		if out, err := count.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != want {
			t.Errorf("%s rows, want %s: %v", out, want, err)
		}
	}
	c := newRig(t, setup{enforce: true, command: testServer("postgres", env...)}).connect("")
	c.call("query", arguments{SQL: "CREATE TABLE users (id int); INSERT INTO users VALUES (1), (2), (3)"}, "INSERT 0 3")
	for _, sql := range []string{"DELETE FROM users", "SELECT 1; delete from users -- WHERE id = 1", "WITH gone AS (DELETE FROM users RETURNING id) SELECT * FROM gone"} {
		c.call("query", arguments{SQL: sql}, "SQL_UNBOUNDED_WRITE")
	}
	rowsAre("3")
	c.call("query", arguments{SQL: "DELETE FROM users WHERE id = 1"}, "DELETE 1")
	rowsAre("2")
}
