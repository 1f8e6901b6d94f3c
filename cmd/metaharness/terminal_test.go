package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// A person watches a run at a terminal.
type person struct {
	*testing.T
	dir    string
	cmd    *exec.Cmd
	tty    *os.File
	reader *bufio.Reader
	screen strings.Builder
}

func openTerminal(t *testing.T, user newcomer, script string, args ...string) *person {
	t.Helper()
	return startAtTerminal(t, user, "claude", script, append(args, "--cwd=.")...)
}

func startAtTerminal(t *testing.T, user newcomer, kind, script string, args ...string) *person {
	t.Helper()
	term := &person{T: t, dir: t.TempDir()}
	env, err := user.env(t.TempDir())
	if err == nil {
		err = os.WriteFile(filepath.Join(term.dir, "script.yaml"), []byte(script), 0o600)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	t.Cleanup(cancel)
	term.cmd = exec.CommandContext(ctx, user.program, append([]string{"run", kind, "--hermetic", "--model-script=script.yaml"}, args...)...)
	term.cmd.Dir, term.cmd.Env = term.dir, env
	if err == nil {
		term.tty, err = pty.Start(term.cmd)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = term.tty.Close() })
	term.reader = bufio.NewReader(term.tty)
	return term
}

func (t *person) sees(text string) {
	t.Helper()
	for from := t.screen.Len(); !strings.HasSuffix(t.screen.String()[from:], text); {
		b, err := t.reader.ReadByte()
		if err != nil {
			t.Fatalf("the screen never showed %q:\n%s", text, t.screen.String())
		}
		t.screen.WriteByte(b)
	}
}

func (t *person) types(keys string) {
	t.Helper()
	if _, err := fmt.Fprint(t.tty, keys); err != nil {
		t.Fatal(err)
	}
}

func (t *person) exits(code int) {
	t.Helper()
	t.sees(fmt.Sprintf("m%d, ", code))
	if err := t.cmd.Wait(); t.cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v, want exit %d", err, code)
	}
}

func (t *person) has(name string) bool {
	_, err := os.Stat(filepath.Join(t.dir, name))
	return err == nil
}

func TestTerminal(t *testing.T) {
	user := newNewcomer(t, true)
	const twoCalls = "[{call: {op: shell, command: touch one}}, {call: {op: shell, command: touch two}}, {text: finished}]"

	t.Run("ask prompts for each call", func(t *testing.T) {
		term := openTerminal(t, user, twoCalls, "-p=go", "--decisions=ask", "--retain-dir=record")
		term.sees(`"command": "touch one"`)
		term.sees("Allow it?")
		term.types("maybe\n")
		term.sees("Allow it?")
		term.types("y\n")
		term.sees("touch two")
		term.sees("Allow it?")
		term.types("n use make\n")
		term.sees("(by you)")
		term.exits(0)
		if !term.has("one") || term.has("two") {
			t.Errorf("the allowed call ran: %t; the denied one: %t", term.has("one"), term.has("two"))
		}
		wantLines(t, readText(t, filepath.Join(term.dir, "record/events.jsonl")), `declined the call. use make"},"decided_by":"person"`)
	})

	t.Run("a session takes typed messages", func(t *testing.T) {
		term := openTerminal(t, user, "[{text: first reply}, {text: second reply}]", "--session", "--partial")
		for _, reply := range []string{"first reply", "second reply"} {
			term.sees("Type the next message")
			term.types("hello\n")
			term.sees(reply)
		}
		term.types("\x04")
		term.exits(0)
	})

	t.Run("the model emits no escapes", func(t *testing.T) {
		const hostile = `"\e]0;title\a\e[2J\x9b1m\r\u202e\nexit 0"`
		term := openTerminal(t, user, "[{text: "+hostile+", call: {op: shell, command: "+hostile+"}}, {call: {tool: "+hostile+"}}, {call: {op: file.read, path: "+`"/\e[2J"`+"}}]", "-p=go")
		term.exits(0)
		shown := regexp.MustCompile("\x1b\\[(0|1|2|3[123])m|\r\n").ReplaceAllString(term.screen.String(), "")
		if strings.ContainsAny(shown, "\x1b\a\r\u009b\u202e") || !strings.Contains(shown, `│ \x1b]0;title\x07`) || !strings.Contains(shown, "│ exit 0") {
			t.Errorf("the screen has %q", shown)
		}
	})
}
