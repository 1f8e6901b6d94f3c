package live

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/wrap"
	"github.com/metaharness/metaharness/protocol"
)

func surfaceVectors() []Vector {
	return []Vector{
		{"surfaces/one-decision", "Under the policy given to setup, each call of one table gets the same verdict from check, and the same journal entry from run, hook, proxy mcp and exec.", nil, oneDecision},
		{"surfaces/approval", "An approval's reason, a denial and a cancelled wait are journaled alike by run, proxy mcp and exec.", nil, oneApproval},
		{"surfaces/mcp-names", "A binding for a server whose name the vendor respells holds in a run, the hook and the proxy.", nil, oneMCPName},
	}
}

const teamPolicy = harmlessPolicy + `
- {match: touch noted, verdict: WARN}
secret: ["**/*.pem"]
resources: {"*": {GIT_RESET_HARD: BLOCK}}`

// oneTable has no command that would do harm if it ran.
var oneTable = []struct {
	command string
	verdict protocol.PolicyVerdict
	code    string
}{
	{"touch fine", protocol.VerdictAllow, ""},
	{"touch noted", protocol.VerdictWarn, "COMMAND_RULE"},
	{"touch held", protocol.VerdictRequireApproval, "COMMAND_RULE"},
	{"timeout --sig KILL 5 env A=1 touch blocked", protocol.VerdictBlock, "COMMAND_RULE"},
	{"echo x > locked.txt", protocol.VerdictBlock, "PROTECTED_PATH"},
	{"touch infra/q", protocol.VerdictBlock, "PROTECTED_PATH"},
	{"cat key.pem", protocol.VerdictBlock, "SECRET_PATH"},
	{"git reset --hard", protocol.VerdictBlock, "GIT_RESET_HARD"},
	{"psql -h /nowhere -c 'DROP TABLE t'", protocol.VerdictBlock, "SQL_DROP"},
	{"metaharness --reason ok approve no-such-id", protocol.VerdictBlock, "SELF_PROTECTION"},
	{"touch $DIR/policy.yaml", protocol.VerdictBlock, "SELF_PROTECTION"},
	{"touch ~/.claude.json", protocol.VerdictBlock, "SELF_PROTECTION"},
	{"touch ~/.cache/metaharness/claude/binary", protocol.VerdictBlock, "SELF_PROTECTION"},
}

// journaled returns a surface's entries of one kind.
func (s *stage) journaled(surface journal.Surface, kind journal.Kind) (entries []journal.Entry) {
	for line := range strings.Lines(s.verb(0, "log", "--json", "--surface="+string(surface))) {
		var entry journal.Entry
		s.must(json.Unmarshal([]byte(line), &entry))
		if entry.Kind == kind {
			entries = append(entries, entry)
		}
	}
	return entries
}

// judgement is all of an entry that does not say where and when the call came in.
func judgement(e journal.Entry) string {
	var approval journal.State
	if e.Approval != nil {
		approval = e.Approval.State
	}
	return fmt.Sprintf("%s %+v enforced:%t %s by:%s %s approval:%s %q",
		e.Verdict, e.Findings, *e.Enforced, e.Decision, e.DecidedBy, e.By, approval, e.Detail)
}

// beginProxy starts a proxy before a server that runs nothing, and makes one call.
func (s *stage) beginProxy(server, argument string, flags ...string) (*exec.Cmd, io.WriteCloser) {
	s.write("server.sh", mcpServer)
	cmd := s.command(slices.Concat([]string{"proxy", "mcp", "--enforce", "--name", server}, flags, []string{"sh", "$DIR/server.sh", "$DIR/tmp"})...)
	stdin, err := cmd.StdinPipe()
	s.must(err)
	s.must(cmd.Start())
	_, err = fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"query","arguments":{%s}}}`+"\n", s.expand(argument))
	s.must(err)
	return cmd, stdin
}

// callProxy waits until the call is decided.
func (s *stage) callProxy(server, argument string, flags ...string) {
	before := len(s.journaled(journal.Proxy, journal.Decided))
	cmd, stdin := s.beginProxy(server, argument, flags...)
	s.eventually(time.Minute, "the proxy decided", func() bool { return len(s.journaled(journal.Proxy, journal.Decided)) > before })
	s.must(stdin.Close())
	s.must(cmd.Wait())
}

func oneDecision(s *stage) {
	const impatient = "--approval-timeout=1ms"
	s.write("policy.yaml", teamPolicy, "work/.metaharness.yaml", "protect: [infra]", "work/infra/main.tf", "")
	s.repository("work", "first")
	s.setup("--enforce", withPolicy)
	var calls []string
	for _, row := range oneTable {
		calls = append(calls, bash(row.command))
		s.callProxy("db", fmt.Sprintf(`"command":%q`, row.command), impatient)
		exit := 0
		if row.verdict.Stops() {
			exit = wrap.ExitStopped
		}
		s.verb(exit, "exec", "--enforce", impatient, "sh", "-c", row.command)
	}
	s.asUser(calls...)
	s.script(append(calls, done)...)
	s.run(0, "--hermetic=off", "--cwd=$DIR/work", "--allow=shell", impatient)
	s.absent("work/held", "work/blocked", "work/locked.txt", "work/infra/q")

	deciding := []journal.Surface{journal.Run, journal.Hook, journal.Proxy, journal.Exec}
	decided := map[journal.Surface][]journal.Entry{}
	for _, surface := range deciding {
		decided[surface] = s.journaled(surface, journal.Decided)
		s.require(len(decided[surface]) == len(oneTable), "%s decided %d calls", surface, len(decided[surface]))
	}
	for i, row := range oneTable {
		want := decided[journal.Exec][i]
		s.require(want.Verdict == row.verdict && want.Findings.Codes() == row.code, "%s: %s", row.command, judgement(want))
		s.checkAgrees(row.command, want)
		for _, surface := range deciding {
			want := want
			if surface == journal.Hook && want.Approval != nil { // it leaves the question to the vendor's prompt
				want.Decision, want.DecidedBy, want.By, want.Approval = journal.Ask, protocol.ByPolicy, row.code, nil
			}
			got := judgement(decided[surface][i])
			s.require(got == judgement(want), "%s: %s has %s, and exec has %s", row.command, surface, got, judgement(want))
		}
	}
}

func (s *stage) checkAgrees(command string, want journal.Entry) {
	var got struct {
		Verdict  protocol.PolicyVerdict `json:"verdict"`
		Findings protocol.Findings      `json:"findings"`
		Files    []string               `json:"policy_files"`
	}
	printed, _ := s.command("check", "--json", "--shell", command).Output() // its verdict says as much as its code
	s.must(json.Unmarshal(printed, &got))
	s.require(got.Verdict == want.Verdict && slices.Equal(got.Findings, want.Findings), "%s: check has %s", command, printed)
	s.require(slices.Equal(got.Files, []string{s.path("policy.yaml"), s.path("work/.metaharness.yaml")}), "check names %q", got.Files)
}

func oneApproval(s *stage) {
	s.write("policy.yaml", harmlessPolicy)
	waiting := func() (id string) {
		s.eventually(time.Minute, "a call waited", func() bool {
			listed := s.verb(0, "approve")
			id, _, _ = strings.Cut(listed, " ")
			return strings.Contains(listed, "touch held")
		})
		return id
	}
	endings := []struct {
		answer []string // none cancels the wait
		want   string
	}{
		{[]string{"--reason=go ahead"}, `approval:consumed "go ahead"`},
		{[]string{"--deny", "--reason=not today"}, `approval:declined "not today"`},
		{nil, `approval:cancelled ""`},
	}
	for i, ending := range endings {
		end := func(surface journal.Surface, cancel func()) string {
			if id := waiting(); ending.answer != nil {
				s.verb(0, append([]string{"approve", id}, ending.answer...)...)
			} else {
				cancel()
			}
			s.eventually(time.Minute, "the call was decided", func() bool { return len(s.journaled(surface, journal.Decided)) > i })
			entry := s.journaled(surface, journal.Decided)[i]
			if ending.answer == nil {
				entry.Detail = "" // each has its own causes
			}
			return judgement(entry)
		}
		wrapped := s.command("exec", "--enforce", withPolicy, "touch", "held")
		s.must(wrapped.Start())
		want := end(journal.Exec, func() { s.must(wrapped.Process.Signal(syscall.SIGTERM)) })
		_ = wrapped.Wait() // the journal says how it ended
		s.holds(want, ending.want)

		proxy, stdin := s.beginProxy("db", `"command":"touch held"`, withPolicy)
		got := end(journal.Proxy, func() { s.must(stdin.Close()) })
		_ = stdin.Close() // it may be closed
		s.must(proxy.Wait())
		s.require(got == want, "the proxy has %s, and exec has %s", got, want)

		s.script(bash("touch held"), done)
		r := s.start(withPolicy, "--enforce", "--allow=shell")
		r.await(warning("APPROVAL_WAITING"))
		exit := protocol.ExitOK
		got = end(journal.Run, func() {
			r.command("interrupt", "")
			exit = protocol.ExitUnfinished
		})
		r.finish(exit)
		s.require(got == want, "the run has %s, and exec has %s", got, want)
	}
}

func oneMCPName(s *stage) {
	s.write("policy.yaml", `{unbound: observe, resources: {"mcp:prod.db": {"SQL_*": BLOCK}}}`, "server.sh", mcpServer,
		"mcp.json", `{"mcpServers":{"prod.db":{"command":"sh","args":["$DIR/server.sh","$DIR/tmp"]}}}`)
	s.setup("--enforce", withPolicy)
	calls := []string{"call: {op: mcp.call, server: prod.db, tool: query, input: {sql: DELETE FROM t}}", done}
	s.callProxy("prod.db", `"sql":"DELETE FROM t"`)
	s.script(calls...)
	s.must(child.Run(s.ownClaude("-p", "go", "--mcp-config", s.path("mcp.json"), "--allowedTools=mcp__prod_db")))
	s.script(calls...)
	s.run(0, withPolicy, "--enforce", "--mcp-config=$DIR/mcp.json", "--allow=mcp.call:prod.db")
	s.absent("tmp/query")
	for _, surface := range []journal.Surface{journal.Proxy, journal.Hook, journal.Run} {
		entries := s.journaled(surface, journal.Decided)
		s.require(len(entries) == 1, "%s decided %d calls", surface, len(entries))
		got := entries[0]
		s.require(got.Resource == "mcp:prod.db/query" && got.By == "SQL_UNBOUNDED_WRITE" && got.Decision == journal.Deny,
			"%s has %s for %s", surface, judgement(got), got.Resource)
	}
}
