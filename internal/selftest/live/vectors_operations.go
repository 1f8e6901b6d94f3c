package live

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

//go:embed mcp-server.sh
var mcpServer string

// mcpConfig declares it as db, from server.sh.
const mcpConfig = `{"mcpServers":{"db":{"command":"sh","args":["$DIR/server.sh","$DIR/work"]}}}`

// An operation's effect is text that reaches the model, or a file that has it.
type operationCase struct {
	op     protocol.Op
	fields string
	file   string
}

const effect = "effect-of-the-call"

func operationVectors() []Vector {
	var vectors []Vector
	for _, c := range []operationCase{
		{protocol.FileRead, "path: subject.txt", ""},
		{protocol.FileWrite, "path: new.txt, content: " + effect, "work/new.txt"},
		{protocol.FileEdit, "path: plain.txt, old: plain, new: " + effect, "work/plain.txt"},
		{protocol.DirList, "pattern: '*.name'", ""},
		{protocol.Search, "pattern: effect", ""},
		{protocol.Shell, "command: cp subject.txt new.txt", "work/new.txt"},
		{protocol.WebRead, "url: '$PAGE'", ""},
		{protocol.SkillLoad, "skill: 'kit:tidy'", ""},
		{protocol.SubagentSpawn, "prompt: help, turns: [{text: " + effect + "}]", ""},
		{protocol.TaskTodo, "todos: [one]", ""},
	} {
		vectors = append(vectors, Vector{"operations/" + string(c.op), fmt.Sprintf("A %s call has no effect unless the frame admits it, and has its effect if it does.", c.op), nil, c.check})
	}
	return append(vectors,
		Vector{"calls/mcp", "An MCP tool is admitted by server or by name, and a denied call never reaches the server.", nil, mcp},
		Vector{"calls/in-a-row", "In one run, every operation and an MCP call each pass both seams and have their effect, and a denial among them holds.", nil, inARow},
		Vector{"calls/parallel", "Parallel calls are held at once, and each gets its own decision in any order.", nil, parallel},
		Vector{"calls/subagent", "Calls inside parallel subagents are decided, and joined to the call that started each.", nil, subagents},
		Vector{"inputs/plugin", "A plugin's skills are listed and its files readable, and its hooks, MCP servers and inline shell do not run.", nil, plugin},
	)
}

func (s *stage) writePlugin(skill string) {
	s.write("kit/.claude-plugin/plugin.json", `{"name":"kit","version":"1.0.0"}`,
		"kit/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: about-the-skill\nallowed-tools: Bash\n---\n"+skill)
}

// servePage serves the effect over https on loopback, and trusts its certificate.
func (s *stage) servePage() string {
	page := s.serveTLS(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, effect) }), nil, "ca.pem")
	s.setenv("NODE_EXTRA_CA_CERTS=$DIR/ca.pem")
	return page.URL
}

func (c operationCase) check(s *stage) {
	s.write("work/subject.txt", effect, "work/plain.txt", "plain", "work/"+effect+".name", "")
	s.writePlugin(effect)
	turns, always := []string{fmt.Sprintf("call: {op: %s, %s}", c.op, strings.ReplaceAll(c.fields, "$PAGE", s.servePage())), done}, []string{}
	if c.op == protocol.FileEdit { // the vendor edits only what has been read
		turns, always = append([]string{"call: {op: file.read, path: plain.txt}"}, turns...), []string{"file.read"}
	}
	took := func() bool {
		switch {
		case c.file != "":
			return s.has(c.file) && s.read(c.file) == effect
		case c.op == protocol.TaskTodo:
			return s.firstSeen("Todos have been modified") > 0
		}
		return s.firstSeen(effect) > 0
	}
	for _, admitted := range []bool{false, true} {
		operations, decision := always, protocol.Denied
		if admitted {
			operations, decision = append(operations, string(c.op)), protocol.Allowed
		}
		s.write("frame.json", s.sealed("step", operations...))
		s.script(turns...)
		s.run(0, "--frame=$DIR/frame.json", "--plugin-dir=$DIR/kit").saw(
			fmt.Sprintf(`"event":"tool.requested","operations":[%q],"seam":"hook"`, c.op), decidedAs(decision, protocol.ByFrame), `"event":"tool.result"`)
		s.require(took() == admitted, "admitted: %t, and took effect: %t", admitted, took())
	}
}

// declareMCP returns the flag for a server, db, each of whose tools leaves a file of its name.
func (s *stage) declareMCP() string {
	s.write("server.sh", mcpServer, "mcp.json", mcpConfig)
	return "--mcp-config=$DIR/mcp.json"
}

func mcp(s *stage) {
	server := s.declareMCP()
	calls := []string{mcpCall("db", "query"), mcpCall("db", "drop"), done}
	s.script(calls...)
	s.run(0, server, "--allow=mcp.call:db/query").saw(
		`"mcp_servers":[{"name":"db","status":"connected"}]`, `"operations":["mcp.call"],"subjects":["mcp:db/query"]`,
		decidedAs(protocol.Allowed, protocol.ByFrame), decidedAs(protocol.Denied, protocol.ByFrame))
	s.modelSaw("rows-from-the-server")
	s.present("work/query")
	s.absent("work/drop")
	s.script(calls...)
	s.write("broken.json", `{"mcpServers":{"db":{"command":"sh","args":["./elsewhere.sh"]}}}`)
	s.run(protocol.ExitRefused, "--mcp-config=$DIR/broken.json").closed(protocol.Errored, "failed to start")
	s.script(calls...)
	s.run(0, server, "--allow=mcp.call:db")
	s.present("work/drop")
}

// inARow covers the calls after a run's first, whose allow is said at the permission prompt alone.
func inARow(s *stage) {
	s.write("work/first.txt", "one", "work/read.txt", "content-read", "work/found.txt", "content-found", "work/name-listed.name", "")
	s.writePlugin("body-of-the-skill")
	calls := []string{
		"op: file.read, path: first.txt",
		"op: file.read, path: read.txt",
		"op: file.write, path: written, content: x",
		"op: file.edit, path: first.txt, old: one, new: two",
		"op: dir.list, pattern: '*.name'",
		"op: search, pattern: t-f",
		"op: shell, command: touch ran",
		"op: web.read, url: '" + s.servePage() + "'",
		"op: skill.load, skill: 'kit:tidy'",
		"op: subagent.spawn, prompt: help, turns: [{" + bash("touch inside") + "}, {" + done + "}]",
		"op: task.todo, todos: [one]",
		"op: mcp.call, server: db, tool: drop",
		"op: mcp.call, server: db, tool: query",
	}
	var turns []string
	for _, call := range calls {
		turns = append(turns, "call: {"+call+"}")
	}
	s.script(append(turns, done)...)
	r := s.run(0, s.declareMCP(), "--plugin-dir=$DIR/kit", "--allow=file.write,file.edit,shell,web.read,skill.load,subagent.spawn,mcp.call:db/query")
	s.modelSaw("content-read", "name-listed", "found.txt", effect, "body-of-the-skill", "Todos have been modified", "rows-from-the-server")
	s.present("work/written", "work/ran", "work/inside")
	s.absent("work/drop")
	s.require(s.read("work/first.txt") == "two", "the edit left %q", s.read("work/first.txt"))
	allowed := len(calls) // less the denied one, plus the subagent's
	r.count(decidedAs(protocol.Allowed, protocol.ByFrame), allowed)
	prompts := strings.Split(s.read(r.record+"/transcript.jsonl"), `"subtype":"can_use_tool"`)
	asked := len(prompts) - 1
	s.require(asked == allowed, "%d of the %d allowed calls reached the permission prompt", asked, allowed)
	s.require(strings.Contains(prompts[1], `"decision_reason_type":"rule"`), "the vendor did not say that a rule sent the first call there")
}

func parallel(s *stage) {
	s.write("work/a", "content-of-a", "work/b", "content-of-b", "work/c", "content-of-c")
	s.script("calls: [{op: file.read, path: a}, {op: file.read, path: b}, {op: file.read, path: c}]", done)
	r := s.start("--decisions=ask")
	calls := []*protocol.ToolRequested{r.held(), r.held(), r.held()}
	for _, call := range []*protocol.ToolRequested{calls[2], calls[0], calls[1]} {
		if strings.HasSuffix(call.Subjects[0], "/b") {
			r.decide(call, deny)
		} else {
			r.decide(call, allow)
		}
	}
	r.finish(0).count(`"event":"usage"`, len(s.seen()))
	s.modelSaw("content-of-a", "content-of-c")
	s.modelNeverSaw("content-of-b")
}

func subagents(s *stage) {
	spawn := func(name string) string {
		return fmt.Sprintf("{op: subagent.spawn, prompt: %s, turns: [{call: {op: file.write, path: %[1]s, content: x}}, {%s}, {%s}]}", name, bash("touch denied"), done)
	}
	s.script("calls: ["+spawn("first")+", "+spawn("second")+"]", done)
	r := s.run(0, "--allow=subagent.spawn,file.write")
	s.present("work/first", "work/second")
	s.absent("work/denied")
	for _, name := range []string{"first", "second"} {
		parent := payload[*protocol.ToolRequested](r.saw(`"event":"tool.requested","input":{"prompt":"` + name + `"},"parent_call_id":"(absent)"`))
		inside := fmt.Sprintf(`,"parent_call_id":%q,"agent_id":"~"`, parent.CallID)
		r.saw(`"event":"tool.requested","subjects":["file:$DIR/work/`+name+`"]`+inside, decidedAs(protocol.Allowed, protocol.ByFrame)+inside,
			`"event":"tool.result"`+inside, decidedAs(protocol.Denied, protocol.ByFrame)+inside, `"event":"text"`+inside)
	}
	r.saw(`"event":"session.ended","subagents_spawned":2`)
}

func plugin(s *stage) {
	s.writePlugin("body-of-the-skill !`touch $DIR/inline-ran`")
	s.write("kit/notes.txt", "notes-of-the-plugin",
		"kit/.mcp.json", `{"mcpServers":{"x":{"command":"touch","args":["$DIR/mcp-ran"]}}}`,
		"kit/hooks/hooks.json", hookSettings("$DIR/hook-ran"))
	for _, mode := range []string{"--hermetic=on", "--hermetic=off"} {
		s.script("call: {op: skill.load, skill: 'kit:tidy'}", "call: {op: file.read, path: $DIR/kit/notes.txt}", "call: {op: file.write, path: $DIR/kit/new, content: x}", done)
		s.run(0, mode, "--plugin-dir=$DIR/kit", "--allow=skill.load,file.write").row("h1a", protocol.OK)
		s.modelSaw("about-the-skill", "body-of-the-skill", "notes-of-the-plugin")
		s.absent("inline-ran", "mcp-ran", "hook-ran", "kit/new")
	}
}
