package fakevendor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestScripts(t *testing.T) {
	for _, c := range []struct{ name, script, arg, stdin, stdout, complaint string }{
		{name: "a reply names its request", script: "# ask\n> {\"n\":1}\n< re $ID\neof", stdin: `{"n":1,"request_id":"r1"}` + "\n", stdout: "re r1\n"},
		{name: "repeat counts", script: "repeat 2\n< line $N\nend\n<< fragment", stdout: "line 1\nline 2\nfragment"},
		{name: "--version plays nothing", script: "version 1.2.3\n< line", arg: "--version", stdout: "1.2.3\n"},
		{name: "another line", script: "> {\"n\":1}\n< unreached", stdin: `{"n":2}` + "\n", complaint: "n is 2, want 1"},
		{name: "no line", script: "> {}", complaint: "stdin ended"},
		{name: "a line too many", script: "eof", stdin: "{}\n", complaint: "want the end of stdin"},
		{name: "an open repeat", script: "repeat 2\n< line", complaint: `needs a count and an "end"`},
		{name: "an unknown step", script: "dance", complaint: `unknown step "dance"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			script := filepath.Join(t.TempDir(), "script")
			if err := os.WriteFile(script, []byte(c.script), 0o600); err != nil {
				t.Fatal(err)
			}
			argv, err := Command(script)
			if err != nil {
				t.Fatal(err)
			}
			var stdout, stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), argv[0], append(argv[1:], c.arg)...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
			err = cmd.Run()
			if (err != nil) != (c.complaint != "") || !strings.Contains(stderr.String(), c.complaint) {
				t.Errorf("it ended with %v and said %q; want the complaint %q", err, stderr.String(), c.complaint)
			}
			if stdout.String() != c.stdout {
				t.Errorf("it wrote %q, want %q", stdout.String(), c.stdout)
			}
		})
	}
}
