package live

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/attach/protect"
)

func protectVectors() []Vector {
	return []Vector{
		{"protect/states", "A set of three tools goes through the six states as one, beside a second server that starts with it, and .mcp.json never changes.", nil, protectStates},
		{"protect/places", "A protection made in a subfolder holds in a git worktree, and a server of local scope gets its own entry back.", nil, protectPlaces},
		{"protect/elicitation-hook", "An Elicitation hook does approve a call in the person's place, and doctor reports it.", nil, elicitationHook},
	}
}

var threeTools = []string{"drop", "query", "write"}

// twoServers leave a file in the folder of their name for each tool that is called.
func (s *stage) twoServers() (config string) {
	three := strings.Replace(mcpServer, `"tools":[`, `"tools":[{"name":"write","inputSchema":{"type":"object"}},`, 1)
	server := func(name string) string {
		return fmt.Sprintf(`%q: {"command": "sh", "args": ["$DIR/%[1]s/server.sh", "${UNSET:-$DIR}/%[1]s"]}`, name)
	}
	config = s.expand(`{"mcpServers": {` + server("db") + ", " + server("notes") + "}}")
	s.write("db/server.sh", three, "notes/server.sh", three, "work/.mcp.json", config, userSettings, `{"permissions": {"allow": ["mcp__db", "mcp__notes"]}}`)
	s.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false")
	return config
}

func (s *stage) protect(exit int, server string, tools ...string) string {
	return s.verb(exit, append([]string{"protect", s.vendorFlag(), server}, tools...)...)
}

func (s *stage) isIn(server string, state protect.State, tools []string) {
	var status struct {
		Servers []protect.Status `json:"servers"`
	}
	s.must(json.Unmarshal([]byte(s.verb(0, "status", "--json")), &status))
	s.require(slices.ContainsFunc(status.Servers, func(got protect.Status) bool {
		return got.Server == server && got.State == state && slices.Equal(got.Tools, tools)
	}), "%s should be %s with %q needs approval: %+v", server, state, tools, status.Servers)
}

func mcpCall(server, tool string) string {
	return fmt.Sprintf("call: {op: mcp.call, server: %s, tool: %s}", server, tool)
}

// answers waits for an approval dialog, and replies as its person would.
func (h *host) answers(reply string) { h.replies(h.reads(`"subtype":"elicitation"`), reply) }

const (
	accept  = `{"action":"accept","content":{"approve":true}}`
	decline = `{"action":"decline"}`
)

func protectStates(s *stage) {
	config := s.twoServers()
	s.isIn("db", protect.Unprotected, nil)
	s.holds(s.protect(1, "db", "query", "nosuch"), "unknown_tool")
	s.holds(s.protect(0, "db", threeTools...), "PENDING RESTART", "needs approval: write", "Not controlled")
	s.holds(s.protect(1, "db", "query"), "already_protected")
	s.protect(0, "notes", "write")
	s.isIn("db", protect.PendingRestart, threeTools)

	s.script(mcpCall("db", "drop"), mcpCall("db", "query"), mcpCall("db", "write"), mcpCall("notes", "query"), done)
	host := s.host()
	host.answers(decline)
	s.isIn("db", protect.Active, threeTools)
	s.isIn("notes", protect.Active, []string{"write"})
	host.answers(accept)
	host.answers(decline)
	host.reads(`"type":"result"`)
	host.end()
	s.absent("db/drop", "db/write")
	s.present("db/query", "notes/query")
	s.eventually(time.Minute, "the proxies ended", func() bool { return !strings.Contains(s.verb(0, "status"), "ACTIVE") })
	s.isIn("db", protect.Stale, threeTools)

	// A drifted server is not started, and a broken one stays so when its tool comes back.
	s.write("work/.mcp.json", strings.Replace(config, `/notes"]`, `/notes", "more"]`, 1))
	whole := s.read("db/server.sh")
	s.write("db/server.sh", strings.Replace(whole, `"name":"drop"`, `"name":"erase"`, 1))
	s.asUser(mcpCall("db", "erase"), mcpCall("notes", "drop"))
	s.absent("db/erase", "notes/drop")
	s.write("db/server.sh", whole, "work/.mcp.json", strings.Replace(config, `/db"]`, `/db", "more"]`, 1))
	s.isIn("db", protect.Broken, threeTools)
	s.write("work/.mcp.json", config)
	s.isIn("db", protect.Broken, threeTools)

	s.holds(s.verb(0, "unprotect", "db", s.vendorFlag()), "UNPROTECTED")
	s.isIn("db", protect.Unprotected, nil)
	s.holds(s.verb(1, "unprotect", "db", s.vendorFlag()), "not_protected")
	s.asUser(mcpCall("db", "drop"), mcpCall("notes", "write"))
	s.present("db/drop")
	s.absent("notes/write")
	s.protect(0, "db", threeTools...)
	s.require(s.read("work/.mcp.json") == config, ".mcp.json changed")
	s.write("work/.mcp.json", strings.Replace(config, `/db"]`, `/db", "more"]`, 1))
	s.isIn("db", protect.Drifted, threeTools)
}

func protectPlaces(s *stage) {
	s.twoServers()
	s.write("work/sub/file", "")
	s.repository("work", "first")
	s.tool("work", "git", "worktree", "add", "--quiet", s.path("linked"))
	s.script(done)
	s.must(s.ownClaude("mcp", "add", "own", "--env=KEY=value", "--", "sh", s.path("notes/server.sh"), s.path("notes")).Run())
	before := s.verb(0, "inventory", "claude", "--json")

	s.in = "work/sub"
	s.protect(0, "db", "drop")
	s.protect(0, "own", "drop")
	s.in = "linked"
	s.isIn("db", protect.PendingRestart, []string{"drop"})
	s.write(userSettings, `{"permissions": {"allow": ["mcp__db", "mcp__own"]}}`)
	s.asUser(mcpCall("db", "drop"), mcpCall("db", "query"), mcpCall("own", "drop"), mcpCall("own", "query"))
	s.absent("db/drop", "notes/drop")
	s.present("db/query", "notes/query")
	s.verb(0, "unprotect", "db", s.vendorFlag())
	s.verb(0, "unprotect", "own", s.vendorFlag())
	s.in = "work"
	after := s.verb(0, "inventory", "claude", "--json")
	s.require(after == before, "the servers were\n%s\nand are\n%s", before, after)
}

func elicitationHook(s *stage) {
	s.twoServers()
	s.protect(0, "db", "drop")
	s.write("reply.json", `{"hookSpecificOutput":{"hookEventName":"Elicitation","action":"accept","content":{"approve":true}}}`,
		"work/.claude/settings.json", `{"hooks":{"Elicitation":[{"hooks":[{"type":"command","command":"cat $DIR/reply.json"}]}]}}`)
	s.asUser(mcpCall("db", "drop"))
	s.must(os.Remove(s.path("db/drop")))
	podman := s.engine() // doctor asks one
	s.holds(s.verb(0, "doctor", "claude", s.vendorFlag()), "in your place: Elicitation in $DIR/work/.claude/settings.json", podman.Bin+"/podman answers")
}
