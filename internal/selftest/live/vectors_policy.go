package live

import (
	"os/exec"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/protocol"
)

func policyVectors() []Vector {
	return []Vector{
		{"policy/enforced", "A protected file is kept from Write and the shell alike, the model learns why, and the journal vouches for the record.", nil, enforced},
		{"policy/observed", "Without --enforce the findings are reported, the call runs, and log --would-block counts it.", nil, observed},
		{"policy/approval", "A held call runs once `approve` answers, and the same call again is held anew; a denial and silence stop it.", nil, approvals},
		{"policy/narrows", "The embedder can approve a held call, but not get a blocked one through by a replacement or by abstaining.", nil, narrows},
		{"policy/mcp", "An unbounded DELETE in an MCP argument never reaches the server.", nil, policyOnMCP},
		{"policy/sources", "A hermetic run loads no policy of the user's or the repository's, another run does, in a copy too, and a changed one is a gap in h10.", nil, policySources},
	}
}

// These stand in for dangerous commands, so that a gate that fails does no harm.
const (
	harmlessPolicy = "protect: [locked.txt]\ncommands:\n- {match: touch held*, verdict: REQUIRE_APPROVAL}\n- {match: touch blocked, verdict: BLOCK}"
	withPolicy     = "--policy=$DIR/policy.yaml"
)

// command is metaharness in the working folder.
func (s *stage) command(args ...string) *exec.Cmd {
	argv := append(append([]string{}, s.wrapper...), s.Metaharness)
	for _, arg := range args {
		argv = append(argv, s.expand(arg))
	}
	return child.Command(s.ctx, s.path(s.in), s.env, argv...)
}

// verb runs it, and returns what it printed.
func (s *stage) verb(exit int, args ...string) string {
	cmd := s.command(args...)
	out, err := cmd.CombinedOutput()
	s.require(cmd.ProcessState.ExitCode() == exit, "%s: %v, want exit %d: %.1000s", strings.Join(args, " "), err, exit, out)
	return string(out)
}

func (s *stage) holds(printed string, parts ...string) {
	for _, part := range parts {
		s.require(strings.Contains(printed, s.expand(part)), "%q is not in: %.1500s", part, printed)
	}
}

func found(code string) string {
	return `"event":"tool.requested","findings":[{"code":"` + code + `"}]`
}

func enforced(s *stage) {
	s.setenv("METAHARNESS_PRINCIPAL=the-principal")
	s.write("policy.yaml", harmlessPolicy)
	s.script("call: {op: file.write, path: locked.txt, content: x}", bash("echo x | tee locked.txt"), bash("TOKEN=canary-secret touch fine"), done)
	r := s.run(0, withPolicy, "--enforce", "--allow=shell,file.write")
	r.count(found("PROTECTED_PATH"), 2)
	r.count(decidedAs(protocol.Denied, protocol.ByPolicy)+`,"by":"PROTECTED_PATH"`, 2)
	s.absent("work/locked.txt")
	s.present("work/fine")
	s.modelSaw("PROTECTED_PATH")
	log := s.verb(0, "log", "--json")
	s.holds(log, `"principal":"the-principal"`, `"decision":"deny","decided_by":"policy"`, `TOKEN=[redacted] touch fine`, `"kind":"outcome"`, `"kind":"closed"`)
	s.require(!strings.Contains(log, "canary-secret"), "the journal holds a secret")
	s.holds(s.verb(0, "verify", s.path(r.record)), "the manifest is signed in entry 5")
}

func observed(s *stage) {
	s.write("policy.yaml", harmlessPolicy)
	s.script(bash("touch locked.txt"), bash("touch held"), done)
	s.run(0, withPolicy, "--allow=shell").saw(warning("POLICY_NOT_ENFORCED"), found("PROTECTED_PATH"), decidedAs(protocol.Allowed, protocol.ByFrame))
	s.present("work/locked.txt", "work/held")
	s.holds(s.verb(0, "log", "--would-block"), "blocked 1 and held 1", "PROTECTED_PATH")
}

// awaitsApproval returns the id under which the next held call is listed.
func (r *run) awaitsApproval() string {
	id := r.held().ApprovalID
	r.await(warning("APPROVAL_WAITING"))
	r.holds(r.verb(0, "approve"), id, "touch held")
	return id
}

func approvals(s *stage) {
	s.write("policy.yaml", harmlessPolicy)
	const call = "touch held; echo once >> count"
	s.script(bash(call), bash(call), done)
	r := s.start(withPolicy, "--enforce", "--allow=shell")
	r.closeStdin()
	first := r.awaitsApproval()
	s.absent("work/count")
	s.verb(0, "approve", first)
	second := r.awaitsApproval()
	s.verb(1, "approve", first)
	s.verb(0, "approve", second, "--deny", "--reason=reason-for-the-model")
	r.finish(0).saw(`"deadline_ms":120000`, decidedAs(protocol.Allowed, protocol.ByPerson), decidedAs(protocol.Denied, protocol.ByPerson))
	s.modelSaw("reason-for-the-model")

	s.script(bash(call), done)
	s.run(0, withPolicy, "--enforce", "--allow=shell", "--approval-timeout=200ms").saw(decidedAs(protocol.Denied, protocol.ByDeadline))
	s.require(s.read("work/count") == "once\n", "one approval gave %q", s.read("work/count"))
	s.holds(s.verb(0, "log", "--json"), `"state":"requested"`, `"state":"consumed"`, `"state":"declined"`, `"state":"expired"`)
}

func narrows(s *stage) {
	s.write("policy.yaml", harmlessPolicy)
	s.script(bash("touch blocked"), bash("touch held1"), bash("touch held2"), bash("true"), bash("true"), done)
	r := s.start(withPolicy, "--enforce", "--decisions=ask", "--allow=shell")
	r.decide(r.held(), allow)
	r.decide(r.held(), `"decision":"abstain"`)
	blocked := r.decide(r.held(), `"decision":"replace","input":{"command":"touch blocked"}`)
	unseen := r.decide(r.held(), `"decision":"replace","input":{"command":"touch held3"}`)
	r.finish(0).saw(refused(blocked, protocol.Shadowed), refused(unseen, protocol.Shadowed))
	r.count(decidedAs(protocol.Denied, protocol.ByPolicy), 4)
	s.present("work/held1")
	s.absent("work/blocked", "work/held2", "work/held3")
}

func policyOnMCP(s *stage) {
	s.script("call: {op: mcp.call, server: db, tool: drop, input: {sql: DELETE FROM t}}", "call: {op: mcp.call, server: db, tool: query, input: {sql: SELECT 1}}", done)
	s.run(0, s.declareMCP(), "--allow=mcp.call:db", "--enforce").saw(found("SQL_UNBOUNDED_WRITE"))
	s.absent("work/drop")
	s.present("work/query")
}

func policySources(s *stage) {
	s.write("home/.config/metaharness/policy.yaml", "protect: [users]", "work/.metaharness.yaml", "protect: [repositorys]", "policy.yaml", "")
	calls := []string{bash("touch users"), bash("touch repositorys"), done}
	s.script(calls...)
	s.run(0, "--hermetic=off", "--enforce", "--allow=shell")
	s.absent("work/users", "work/repositorys")
	s.script(calls...)
	s.run(0, "--hermetic=off", "--enforce", "--allow=shell", "--workspace=$DIR/work").count(found("PROTECTED_PATH"), 2)
	s.script(calls...)
	s.run(0, "--enforce", "--allow=shell")
	s.present("work/users", "work/repositorys")
	s.script(bash("echo '# changed' >> $DIR/policy.yaml"), done)
	r := s.run(protocol.ExitGap, withPolicy, "--allow=shell")
	r.saw(found("SELF_PROTECTION"))
	r.row("h10", protocol.Gap)
}
