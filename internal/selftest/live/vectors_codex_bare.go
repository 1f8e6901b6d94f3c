package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/child"
)

// bareCodexConfig is that of a user who trusts the repository. Plugins, apps and
// analytics are off, since they would call the vendor's own servers.
const bareCodexConfig = `model_provider = "scripted"
analytics.enabled = false
features = {plugins = false, apps = false}
projects."$DIR/work".trust_level = "trusted"
mcp_servers.db = {required = true, command = "sh", args = ["$DIR/server.sh", "$DIR/work"]}
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "PLACEHOLDER", supports_standalone_web_search = true}
`

// A difference is a part of a request that is left out of the comparison. docs/stock.md has each, with its reason.
type difference struct {
	member string // of any object
	text   string // a pattern within a string
}

var (
	ofEveryRun = []difference{{member: "id"}, {member: "client_metadata"}, {member: "prompt_cache_key"},
		{member: "internal_chat_message_metadata_passthrough"}, {text: `/[^\s"` + "`" + `]*/home/\.codex`}}
	permissionText = difference{text: `(?s)<permissions instructions>.*</permissions instructions>`}
	terminal       = difference{"tty", ` *//[^\n]*\n *tty\?: boolean;\n`}
	loginShell     = difference{"login", ` *//[^\n]*\n *login\?: boolean;\n`}
)

func codexStockRequest(s *stage) {
	server := strings.Replace(mcpServer, `"capabilities"`, `"instructions":"instructions-of-the-server","capabilities"`, 1)
	s.write("server.sh", server, "mcp.json", mcpConfig,
		"work/AGENTS.md", "text-of-the-root", "work/.agents/skills/planted/SKILL.md", skillFile("planted"),
		"work/.codex/agents/role.toml", roleFile("role"))
	s.repository("work", "first")
	s.compareWithBareCodex("--hermetic=on", "gpt-6.3-astra", permissionText, terminal, loginShell)
	s.modelSaw("text-of-the-root", "- planted", "description-of-role", "instructions-of-the-server", "web__run")

	s.write("home/.codex/AGENTS.md", "text-of-the-home", "home/.codex/agents/own.toml", roleFile("own"),
		"home/.agents/skills/own/SKILL.md", skillFile("own"))
	s.compareWithBareCodex("--hermetic=off", "gpt-6.3-astra", permissionText, terminal)
	s.modelSaw("text-of-the-home", "description-of-own")
	s.compareWithBareCodex("--hermetic=off", "gpt-5.5", permissionText, terminal)
	s.modelSaw(`"name":"web"`)
	s.modelNeverSaw(`"type":"web_search"`)
}

func (s *stage) compareWithBareCodex(mode, model string, known ...difference) {
	s.script(done)
	s.write("home/.codex/config.toml", fmt.Sprintf(bareCodexConfig, s.model.URL))
	argv := slices.Concat(s.Vendor.Command, []string{"exec", "--sandbox=danger-full-access", "--model=" + model, "go"})
	out, err := child.Command(s.ctx, s.path("work"), append(slices.Clone(s.env), "PLACEHOLDER=placeholder"), argv...).CombinedOutput()
	s.require(err == nil && len(s.seen()) > 0, "bare Codex ended with %v: %.500s", err, out)
	bare := s.codexLines(s.seen()[0].Body, known)

	s.script(done)
	s.run(0, stock, mode, "--model="+model, "--mcp-config=$DIR/mcp.json")
	ours := s.codexLines(s.seen()[0].Body, known)
	for i := range min(len(bare), len(ours)) {
		s.require(bare[i] == ours[i], "%s, %s: bare Codex sends\n%.400s\nwhere --stock sends\n%.400s", mode, model, bare[i], ours[i])
	}
	s.require(len(bare) == len(ours), "%s, %s: one request is longer", mode, model)
}

// codexLines is a request as lines, less its known differences.
func (s *stage) codexLines(body []byte, known []difference) []string {
	var request any
	s.must(json.Unmarshal(body, &request))
	for _, d := range slices.Concat(ofEveryRun, known) {
		request = without(request, d.member, regexp.MustCompile(d.text))
	}
	// A model that is given the provider's own search gets the hooked tool in its place.
	members, _ := request.(map[string]any)
	if tools, listed := members["tools"].([]any); listed {
		members["tools"] = slices.DeleteFunc(tools, func(tool any) bool {
			fields, _ := tool.(map[string]any)
			return fields["type"] == "web_search" || fields["name"] == "web"
		})
	}
	printed, err := json.Marshal(request, json.Deterministic(true), jsontext.WithIndent(" "))
	s.must(err)
	return strings.Split(strings.ReplaceAll(string(printed), `\n`, "\n"), "\n")
}

func without(value any, member string, text *regexp.Regexp) any {
	switch v := value.(type) {
	case string:
		return text.ReplaceAllString(v, "")
	case []any:
		for i := range v {
			v[i] = without(v[i], member, text)
		}
	case map[string]any:
		delete(v, member)
		for key := range v {
			v[key] = without(v[key], member, text)
		}
	}
	return value
}
