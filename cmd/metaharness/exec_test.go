package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// A shellUser types commands in a folder of their own.
type shellUser struct {
	*testing.T
	dir string
	env []string
}

func newShellUser(t *testing.T, user newcomer, tools ...string) shellUser {
	home := t.TempDir()
	env, err := user.env(home)
	for _, tool := range tools {
		if err == nil {
			err = os.Symlink(vendortest.Tool(t, tool), filepath.Join(home, ".bin", tool))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return shellUser{t, t.TempDir(), env}
}

func (u shellUser) command(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// types wants the exit code, and the lines in what is printed.
func (u shellUser) types(script string, exit int, lines string) {
	u.Helper()
	cmd := u.command(script)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exit {
		u.Fatalf("%s: %v, want exit %d:\n%s", script, err, exit, out)
	}
	wantLines(u.T, string(out), lines)
}

func TestExec(t *testing.T) {
	user := newNewcomer(t, false)
	const waits = `exec metaharness exec -- sh -c 'trap "echo got; exit 9" TERM INT HUP; echo ready; while :; do sleep 0.05; done'`

	for signal, exit := range map[syscall.Signal]int{syscall.SIGTERM: 9, syscall.SIGINT: 9, syscall.SIGHUP: 9, syscall.SIGKILL: -1} {
		t.Run("passes on "+signal.String(), func(t *testing.T) {
			cmd := newShellUser(t, user).command(waits + " 3>&1")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			pipe, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			out := bufio.NewReader(pipe)
			_, _ = out.ReadString('\n')
			_ = cmd.Process.Signal(signal)
			rest, _ := io.ReadAll(out) // it ends only when the command has, which holds descriptor 3
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exit || (string(rest) == "got\n") != (exit == 9) {
				t.Errorf("%v, and %q", cmd.ProcessState, rest)
			}
		})
	}

	t.Run("hands over a terminal, whose Ctrl-C comes once", func(t *testing.T) {
		u := newShellUser(t, user)
		cmd := u.command(`exec metaharness exec -- node -e 'let n = 0; process.on("SIGINT", () => n++ || setTimeout(() => { console.log("count", n); process.exit() }, 300)); setInterval(() => {}, 1000); console.log(process.stdout.isTTY ? "terminal" : "pipe")'`)
		tty, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		p := &person{T: t, tty: tty, reader: bufio.NewReader(tty)}
		defer tty.Close()
		p.sees("terminal")
		p.types("\x03")
		p.sees("count")
		p.sees("1")
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
		u.types("metaharness log --json | grep -c sha256", 1, "0")
	})

	t.Run("reads a real OpenTofu's plan with the same binary", func(t *testing.T) {
		u := newShellUser(t, user, "tofu")
		u.env = append(u.env, "CHECKPOINT_DISABLE=1")
		u.types(`echo 'resource "terraform_data" "db" {}' > main.tf && tofu init && tofu plan -out create`, 0, "")
		u.types("metaharness exec --enforce --approval-timeout 1ms -- tofu apply -auto-approve", 20, "TF_HCL_UNANALYZED")
		u.types("metaharness exec --enforce -- tofu apply create", 0, "1 added")
		u.types(": > main.tf && tofu plan -out delete && tofu show -json delete | metaharness check --plan -", 1, "terraform_data.db")
		u.types("metaharness exec --enforce --approval-timeout 1ms -- tofu apply delete", 20, "terraform_data.db")
		if state := readText(t, filepath.Join(u.dir, "terraform.tfstate")); !strings.Contains(state, `"db"`) {
			t.Errorf("the resource is gone: %s", state)
		}
	})
}
