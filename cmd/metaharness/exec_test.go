package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/dev/testkit"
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
	ctx, cancel := context.WithTimeout(u.Context(), testkit.Patience)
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
	t.Parallel()
	// Under nohup, or in a script's background, each child would inherit that these are ignored.
	for _, inherited := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if ossignal.Ignored(inherited) {
			ossignal.Notify(make(chan os.Signal, 1), inherited)
		}
	}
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

	t.Run("lets Ctrl-C stop a shell's loop", func(t *testing.T) {
		for command, prints := range map[string]string{
			`sh -c "echo ready; exec sleep 100"`: "ready",
			`--enforce terraform state rm x`:     "Waiting", // there is no such program
		} {
			cmd := newShellUser(t, user).command(`exec bash -c 'for i in 1 2; do metaharness exec ` + command + `; done'`)
			tty, err := pty.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			p := &person{T: t, tty: tty, reader: bufio.NewReader(tty)}
			p.sees(prints)
			p.types("\x03")
			if err := cmd.Wait(); err == nil || err.Error() != "signal: interrupt" {
				t.Errorf("%s: the loop ended with %v", command, err)
			}
			_ = tty.Close()
		}
	})

	t.Run("leaves an ignored signal ignored", func(t *testing.T) {
		newShellUser(t, user).types(`trap '' INT; metaharness exec -- sh -c 'kill -INT $$; echo alive'`, 0, "alive")
	})

	t.Run("fails when its output is lost", func(t *testing.T) {
		if _, err := os.Stat("/dev/full"); err != nil {
			t.Skip(err)
		}
		u := newShellUser(t, user)
		for _, bytes := range []string{"1", "30000", "30000000"} {
			u.types("metaharness exec -- head -c "+bytes+" /dev/zero > /dev/full", 1, "no space left on device")
		}
		u.types("metaharness exec -- sh -c 'echo a >&2' 2> /dev/full", 1, "")
		u.types("metaharness exec -- sh -c 'echo a; exit 7' > /dev/full", 7, "was lost")
		u.types(`metaharness log --json | grep -c 'failed":true.*no space left'`, 0, "5")
	})

	t.Run("ends on a signal though its reader has stalled", func(t *testing.T) {
		for script, exit := range map[string]int{
			"exec cat /dev/zero": 143,
			"trap 'kill $!; exit 9' TERM; cat /dev/zero & wait": 9,
			"exec head -c 100000 /dev/zero":                     1, // it has ended, and we hold the rest
		} {
			u := newShellUser(t, user)
			cmd := u.command(`exec metaharness exec -- sh -c "$0"`)
			cmd.Args = append(cmd.Args, script)
			stalled, ours, _ := os.Pipe()
			cmd.Stdout = ours
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			for writable := 1; writable != 0 && u.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				writable, _ = unix.Poll([]unix.PollFd{{Fd: int32(ours.Fd()), Events: unix.POLLOUT}}, 0)
			}
			_ = cmd.Process.Signal(syscall.SIGTERM)
			// The last may not have ended yet, and then dies of the signal.
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exit && (exit != 1 || cmd.ProcessState.ExitCode() != 143) {
				t.Errorf("%s: %v", script, cmd.ProcessState)
			}
			u.types("metaharness log --json", 0, `"kind":"outcome"`)
			_, _ = stalled.Close(), ours.Close()
		}
	})

	t.Run("reads a real OpenTofu's plan with the same binary", func(t *testing.T) {
		u := newShellUser(t, user, "tofu")
		u.env = append(u.env, "CHECKPOINT_DISABLE=1")
		u.types(`echo 'resource "terraform_data" "db" {}' > main.tf && tofu init && tofu plan -out create`, 0, "")
		u.types("metaharness exec --enforce --approval-timeout 1ms -- tofu apply -auto-approve", 20, "TF_HCL_UNANALYZED")
		u.types("metaharness exec --enforce -- tofu apply create", 0, "1 added")
		u.types(": > main.tf && tofu plan -out delete && tofu show -json delete | metaharness check --plan -", 1, "terraform_data.db")
		u.types("metaharness exec --enforce --approval-timeout 1ms -- tofu apply delete", 20, "terraform_data.db")
		u.types(`metaharness exec --enforce -- tofu apply delete &
			until id=$(metaharness approve | sed -n 's/  .* left$//p') && [ "$id" ]; do sleep 0.05; done
			tofu plan -destroy -out delete > /dev/null; metaharness approve "$id"; wait $!`, 20, "not what was approved")
		if state := readText(t, filepath.Join(u.dir, "terraform.tfstate")); !strings.Contains(state, `"db"`) {
			t.Errorf("the resource is gone: %s", state)
		}
	})
}
