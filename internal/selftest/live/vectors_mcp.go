package live

import (
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

const variablesClaim = "An MCP server gets the operator's value for ${NAME}, or the default; the shell's environment and the record don't, and a variable with no value is refused by name."

func mcpVectors() []Vector {
	return []Vector{
		{"mcp/variables", variablesClaim + " The filled-in file is gone before the first call.", nil, claudeMCPVariables},
		{"mcp/silent", "A declared MCP server that never answers ends the run with exit 2, and one that is only slow is waited for.", nil, silentServer},
	}
}

var codexMCPVector = Vector{"codex/mcp-variables", variablesClaim, nil, func(s *stage) { mcpVariables(s, "env") }}

func claudeMCPVariables(s *stage) { mcpVariables(s, "env; cat ~/../mcp-*.json") }

// mcpVariables has the agent's shell look for the secret with a command.
func mcpVariables(s *stage, search string) {
	const secret = `placeholder-"db"-token`
	s.write("server.sh", `printf '%s %s' "$TOKEN" "$2" > $DIR/got`+"\n"+mcpServer, "mcp.json",
		`{"mcpServers":{"db":{"command":"sh","args":["${SERVERS}/server.sh","$DIR/work","${MODE:-read-only}"],"env":{"TOKEN":"${DB_TOKEN}"}}}}`)
	s.setenv("SERVERS=$DIR")
	s.script(bash("{ "+search+"; } > found 2>&1; true"), mcpCall("db", "query"), "text: it is "+secret)
	args := []string{"--mcp-config=$DIR/mcp.json", "--allow=shell,mcp.call:db"}
	s.holds(s.run(protocol.ExitRefused, args...).lastWords(), "${DB_TOKEN}, which is not set")

	s.setenv("DB_TOKEN=" + secret)
	r := s.run(0, args...)
	s.require(s.read("got") == secret+" read-only", "the server got %q", s.read("got"))
	s.present("work/query")
	s.require(!strings.Contains(s.read("work/found"), "-token"), "the shell found the server's token")
	r.saw(`"event":"text","text":"it is [masked]"`)
	r.recordLacks(`db\"-token`)
}

func silentServer(s *stage) {
	s.write("server.sh", "sleep 6\n"+mcpServer, "never.json", `{"mcpServers":{"db":{"command":"sleep","args":["200"]}}}`,
		"slow.json", mcpConfig)
	s.script(mcpCall("db", "query"), done)
	slow := s.start("--mcp-config=$DIR/slow.json", "--allow=mcp.call:db")
	s.run(protocol.ExitRefused, "--mcp-config=$DIR/never.json", "--env=MCP_TIMEOUT=2000").closed(protocol.Errored, "the server")
	slow.finish(0)
	s.present("work/query")
}
