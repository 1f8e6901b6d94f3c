package console

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// Each call that these tests hold is harmless, and leaves a line in a file.
const holdsEcho = "approvers: console\ncommands: [{match: echo, verdict: REQUIRE_APPROVAL, code: NEEDS_EYES}]\n"

// A stage is a console's process, and a machine with an empty home.
type stage struct {
	*testing.T
	program, data string
	served        *team.Served
	home, work    string
	env           []string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	s := &stage{T: t, program: vendortest.Metaharness(t), data: t.TempDir(), home: t.TempDir(), work: t.TempDir()}
	s.env = []string{"HOME=" + s.home, "TMPDIR=" + t.TempDir(), "PATH=/usr/bin:/bin", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	s.serve("")
	s.write("policy.yaml", holdsEcho)
	return s
}

func (s *stage) serve(address string) {
	s.Helper()
	served, err := team.Serve(s.program, s.data, address)
	testkit.Must(s, err)
	s.served = served
	s.Cleanup(served.Kill)
}

// enrolled skips the pages, and returns the admin.
func (s *stage) enrolled() team.Person {
	s.Helper()
	admin, err := team.Join(s.Context(), s.served.FirstLink)
	testkit.Must(s, err)
	s.verb("console", "enroll", s.verb("console", "invite", "--data", s.data, "--machine", "laptop", "admin"))
	return admin
}

func (s *stage) write(name, content string) {
	s.Helper()
	testkit.Must(s, os.WriteFile(filepath.Join(s.work, name), []byte(content), 0o600))
}

// read takes a file that is not there for an empty one.
func (s *stage) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.work, name))
	return string(content)
}

func (s *stage) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env = s.work, s.env
	return cmd
}

// verb must succeed.
func (s *stage) verb(args ...string) string {
	s.Helper()
	out, err := s.command(s.program, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("metaharness %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// start returns the wait for the command's end, which gives all that it printed.
func (s *stage) start(cmd *exec.Cmd) (end func() (output string, exit int)) {
	s.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	testkit.Must(s, cmd.Start())
	return func() (string, int) {
		_ = cmd.Wait() // the exit code says
		return out.String(), cmd.ProcessState.ExitCode()
	}
}

func (s *stage) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func (s *stage) wantFile(name, content string) {
	s.Helper()
	if got := s.read(name); got != content {
		s.Errorf("%s holds %q, want %q", name, got, content)
	}
}

// answerNext waits for a call, and answers it.
func (s *stage) answerNext(p team.Person, allow bool, reason string) {
	s.Helper()
	var waiting []team.Card
	testkit.Eventually(s, "a call waited", func() bool {
		waiting, _ = p.Waiting(s.Context()) // it is asked again
		return len(waiting) > 0
	})
	testkit.Must(s, p.Answer(s.Context(), waiting[0].ID, allow, reason))
}
