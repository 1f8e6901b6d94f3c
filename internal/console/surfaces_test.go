package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func hookEvent(dir, command string) string {
	quoted, _ := loosejson.Encode(command) // any string encodes
	return fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"c","cwd":%q,"tool_name":"Bash","tool_input":{"command":%s}}`, dir, quoted)
}

func (s *stage) exec(line string) (end func() (string, int)) {
	return s.start(s.command(s.program, "exec", "--enforce", "--policy", "policy.yaml", "--", "sh", "-c", "echo "+line+" >> ran"))
}

func (s *stage) hook(flags ...string) string {
	cmd := s.command(s.program, append([]string{"hook", "claude", "--enforce", "--policy", "policy.yaml"}, flags...)...)
	cmd.Stdin = strings.NewReader(hookEvent(s.work, "echo held"))
	out, _ := s.start(cmd)()
	return out
}

// converse starts a verb, and returns its stdin and a wait for a line of its stdout.
func (s *stage) converse(args ...string) (say io.Writer, hear func(words string) string) {
	cmd := s.command(s.program, args...)
	in, err := cmd.StdinPipe()
	testkit.Must(s, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(s, err)
	testkit.Must(s, cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 1<<20)
	return in, func(words string) string {
		s.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), words) {
				return lines.Text()
			}
		}
		s.Fatalf("no line has %q", words)
		return ""
	}
}

func TestOnlyTheConsoleAnswersExec(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	admin := s.enrolled()
	end := s.exec("allowed")
	testkit.Eventually(s, "it was held", func() bool { return strings.Contains(s.verb("log"), "requested") })
	s.holds(s.verb("approve"), "No call waits")
	s.answerNext(admin, true, "")
	out, _ := end()
	s.holds(out, "for approval at "+s.served.URL+"/#approval=")
	s.wantFile("ran", "allowed\n")

	// A console that refuses has been reached, so nobody is asked in its place.
	s.write("policy.yaml", holdsEcho+"on_approval_unavailable: local\n")
	testkit.Must(s, admin.Post(t.Context(), "/api/machines/1/withdraw", nil))
	out, _ = s.exec("withdrawn")()
	s.holds(out, "Blocked by metaharness", "access was withdrawn")
	s.wantFile("ran", "allowed\n")
}

// The console never had a checkpoint of the first segment, so only its alarm can tell of that.
func TestAnOpenAlarmFailsVerify(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	admin := s.enrolled()
	s.verb("exec", "--", "true")
	_, err := journal.Rotate(s.env)
	testkit.Must(s, err)
	_, err = journal.Prune(s.env, time.Now())
	testkit.Must(s, err)
	for _, args := range [][]string{{"console", "push"}, {"verify", "--witness", "console"}} {
		if out, exit := s.start(s.command(s.program, args...))(); exit != 1 || !strings.Contains(out, "pruned or lost before they were pushed") {
			t.Errorf("%q: exit %d: %s", args, exit, out)
		}
	}
	testkit.Must(s, admin.Post(t.Context(), "/api/alarms/1/acknowledge", nil))
	s.holds(s.verb("verify", "--witness", "console"), "It had raised an alarm")
}

func TestTheProxyAsksTheConsoleAndNotItsClient(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	admin := s.enrolled()
	s.write("policy.yaml", "approvers: console\ntools: [{match: mcp:db/drop, verdict: REQUIRE_APPROVAL}]\n")
	const server = `while read -r line; do printf '%s\n' "$line" >> reached; id=${line#*'"id":'}; echo '{"jsonrpc":"2.0","id":'${id%%,*}',"result":{"protocolVersion":"2025-06-18"}}'; done`
	say, hear := s.converse("proxy", "mcp", "--enforce", "--policy", "policy.yaml", "--name", "db", "--", "sh", "-c", server)
	fmt.Fprintln(say, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}}}}`)
	hear(`"id":1`)
	for id, allow := range []bool{false, true} {
		fmt.Fprintf(say, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"drop","arguments":{"table":"t%[1]d"}}}`+"\n", id+2)
		hear("for approval at " + s.served.URL)
		s.answerNext(admin, allow, "Keep that one.")
		s.holds(hear(fmt.Sprint(`"id":`, id+2)), map[bool]string{true: `"result"`, false: "Keep that one."}[allow])
	}
	if reached := s.read("reached"); strings.Contains(reached, "t2") || strings.Count(reached, "t3") != 1 {
		t.Errorf("the server got:\n%s", reached)
	}
	s.holds(s.verb("log"), "declined by admin", "consumed by admin")
}

func (s *stage) approveLocally() {
	var listed []string
	testkit.Eventually(s, "`approve` listed a call", func() bool {
		listed = strings.Fields(s.verb("approve"))
		return slices.Contains(listed, "left")
	})
	s.verb("approve", listed[0])
}

func TestWhenTheConsoleIsUnavailable(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	s := newStage(t)
	s.holds(s.hook("--approval-timeout", "1m"), `"deny"`, "this machine is not enrolled")
	s.enrolled()
	s.holds(s.hook(), `"deny"`, "no time to wait for the console")
	s.served.Kill()
	if out, exit := s.exec("blocked")(); exit != 20 || !strings.Contains(out, "the console is unavailable") {
		t.Errorf("exit %d: %s", exit, out)
	}

	s.write("policy.yaml", holdsEcho+"on_approval_unavailable: local\n")
	end := s.exec("local")
	s.holds(s.hook("--approval-timeout", "1m"), `"ask"`)
	s.approveLocally()
	out, _ := end()
	s.holds(out, "asking at this machine instead")
	s.wantFile("ran", "local\n")
}

func TestAnEmbedderCannotAllowForTheConsole(t *testing.T) {
	t.Parallel()
	pin := vendortest.Binary(t, claude.Adapter{}, claude.Adapter{}.Capabilities(false).VersionsPinned[0])
	s := newStage(t)
	admin := s.enrolled()
	s.write("policy.yaml", holdsEcho+"on_approval_unavailable: local\n")
	s.write("script.yaml", shellCalls("echo team >> ran", "echo local >> ran"))
	say, hear := s.converse("run", "claude", "--hermetic", "--vendor-cmd", pin, "--model-script", "script.yaml", "--cwd", s.work,
		"--decisions", "ask", "--enforce", "--policy", "policy.yaml", "-p", "go")
	var requested struct {
		CallID string `json:"call_id"`
	}
	testkit.Must(s, loosejson.Decode([]byte(hear(`"decision_required":true`)), &requested))
	hear("APPROVAL_WAITING")
	fmt.Fprintf(say, `{"format":"metaharness.command/1","id":"mine","command":"tool.decide","call_id":%q,"decision":{"decision":"allow"}}`+"\n", requested.CallID)
	s.holds(hear(`"mine"`), "leaves this call to the console")
	s.wantFile("ran", "")

	// The next call finds the machine with no console.
	testkit.Must(s, os.RemoveAll(filepath.Join(s.home, ".local/state/metaharness/console")))
	s.answerNext(admin, true, "")
	hear("CONSOLE_UNAVAILABLE")
	s.approveLocally()
	hear("stream.closed")
	s.wantFile("ran", "team\nlocal\n")
}
